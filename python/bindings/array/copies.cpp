// copy and copy_async.
#include "array/copies.hpp"

#include "array/arguments.hpp"
#include "array/cast_arguments.hpp"
#include "array/chunked.hpp"
#include "array/contiguous_operand.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/copy.hpp"
#include "interop/graph_capture.hpp"
#include "order/reaper.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"
#include "support/signature.hpp"

namespace usm::py {
namespace {

bool try_small_strided_copy(nb::handle dst, nb::handle src) {
  const NdArray* to = as_exact_ndarray(dst);
  const NdArray* from = to ? as_exact_ndarray(src) : nullptr;
  if (from == nullptr || to->is_readonly()) return false;
  const std::optional<DType> to_dtype = builtin_dtype(*to->type);
  const std::optional<DType> from_dtype = builtin_dtype(*from->type);
  const auto pointer = [](const NdArray& array, DType dtype) {
    const auto rank = static_cast<size_t>(array.rank);
    return StridedPointer{array.data, {array.shape, rank}, {array.strides, rank}, dtype};
  };
  return to_dtype && from_dtype &&
         try_copy_at_once(pointer(*to, *to_dtype), pointer(*from, *from_dtype));
}

bool try_small_copy(nb::handle dst, nb::handle src, Queue* queue) {
  constexpr size_t largest = size_t{64} << 10;
  ContiguousOperand to(dst);
  ContiguousOperand from(src);
  if (!to.can_receive(from)) return queue == nullptr && try_small_strided_copy(dst, src);
  const size_t nbytes = to.nbytes();
  if (nbytes == 0 || nbytes > largest) return false;
  std::optional<FollowsCapture> follows_capture;
  if (to.is_on_shared_queue() || from.is_on_shared_queue()) follows_capture.emplace();
  try {
    copy_bytes(to.bytes(nbytes), from.bytes(nbytes), nbytes, queue);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
    return false;  // A graph must keep its operands, which takes a view of each.
  }
  return true;
}

Array source_given_view(nb::handle object, std::optional<Array>& view, DType dtype,
                        CastOptions& options) {
  if (view && (view->dtype.scalar == dtype.scalar || !is_chunked_column(object))) {
    return std::move(*view);
  }
  if (options.scale || options.bias || optional_attribute(object, "dtype").is_valid()) {
    return numbers_from(object);
  }
  // Numbers that are to be clamped need not fit.
  Array values =
      options.saturate ? numbers_from(object) : values_for(object, dtype, options.casting);
  if (values.dtype.scalar != dtype.scalar) {
    const Scalar given = PyLong_CheckExact(object.ptr()) ? Scalar::int64 : values.dtype.scalar;
    if (options.saturate) refuse_loss(given, dtype.scalar, options.casting);
    options.casting = Casting::unsafe;
  }
  return values;
}

}  // namespace

Array destination_from(nb::handle object) {
  if (auto view = try_view(object)) return std::move(*view);
  if (as_file_array(object) != nullptr) {
    fail(USMEM_ERROR_INVALID_TYPE, "a FileArray can only be read; write a file with usmem.save");
  }
  fail(USMEM_ERROR_INVALID_TYPE, "cannot copy into a ", class_name(object),
       ": 'dst' must be an array, or a buffer that can be written in place");
}

Array source_from(nb::handle object, DType dtype, CastOptions& options) {
  std::optional<Array> view = try_source(object);
  return source_given_view(object, view, dtype, options);
}

namespace {

Signature<2, 7> copy_signature;
Signature<2, 8> copy_async_signature;

nb::object copy_objects(const decltype(copy_signature)::Arguments& given) {
  const auto& [dst, src, queue_argument, casting, scale, bias, saturate] = given;
  const Ref<Queue> queue = queue_argument ? optional_queue_from(queue_argument) : nullptr;
  if (!casting && !scale && !bias && !saturate && try_small_copy(dst, src, queue.get())) {
    return nb::none();
  }
  const FollowsCapture follows_capture;
  const CastArguments cast(casting, scale, bias, saturate);
  CastOptions options = cast.options();
  const Array to = destination_from(dst);
  std::optional<Array> view = try_source(src);
  if (const auto chunked = view ? std::nullopt : ChunkedSource::of(src)) {
    chunked->copy_to(to, options, queue.get());
    return nb::none();
  }
  Array from = source_given_view(src, view, to.dtype, options);
  fix_if_captured(src, from, to, queue.get());
  usm::convert(to, from, options, queue.get());
  run_deferred_releases();
  return nb::none();
}

nb::object copy_objects_async(const decltype(copy_async_signature)::Arguments& given) {
  const auto& [dst, src, queue_argument, depends, casting, scale, bias, saturate] = given;
  const FollowsCapture follows_capture;
  const Ref<Queue> queue = optional_queue_from(queue_argument);
  std::vector<Event> events = events_from(depends);
  const CastArguments cast(casting, scale, bias, saturate);
  CastOptions options = cast.options();
  const Array to = destination_from(dst);
  Array from = source_from(src, to.dtype, options);
  fix_if_captured(src, from, to, queue.get());
  Event event = convert_async(to, from, options, queue.get(), events);
  // The views of earlier calls are quicker to drop here, while they are few and in the cache, than
  // by the thousand in the background.
  release_completed(event.ticket().timeline.get());
  const Array& on_device = to.queue().device().traits().runs_on_host ? from : to;
  return to_python(std::move(event), queue ? queue.get() : &on_device.queue(), std::move(events));
}

template <auto& Parameters, auto Function>
PyObject* call_copy(PyObject* /*module*/, PyObject* const* args, Py_ssize_t count,
                    PyObject* keywords) {
  return guarded<PyObject*>(
      nullptr, [=] { return Function(Parameters.read(args, count, keywords)).release().ptr(); });
}

}  // namespace

void bind_array_copies(nb::module_& module) {
  copy_signature.name("copy", {"dst", "src", "queue", "casting", "scale", "bias", "saturate"});
  copy_async_signature.name(
      "copy_async", {"dst", "src", "queue", "depends", "casting", "scale", "bias", "saturate"});
  const auto method = [](const char* name, auto* function, const char* doc) {
    return PyMethodDef{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)),
                       METH_FASTCALL | METH_KEYWORDS, doc};
  };
  static const std::string docs[]{signed_doc("copy"), signed_doc("copy_async")};
  static PyMethodDef methods[] = {
      method("copy", call_copy<copy_signature, copy_objects>, docs[0].c_str()),
      method("copy_async", call_copy<copy_async_signature, copy_objects_async>, docs[1].c_str()),
      {}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) nb::raise_python_error();
}

}  // namespace usm::py

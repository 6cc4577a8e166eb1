// copy_many, copy_many_async, stack and concat.
#include <vector>

#include "array/arguments.hpp"
#include "array/cast_arguments.hpp"
#include "array/contiguous_operand.hpp"
#include "array/copies.hpp"
#include "array/ndarray.hpp"
#include "array/results.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/copy.hpp"
#include "copy/joining.hpp"
#include "device/discovery.hpp"
#include "interop/graph_capture.hpp"
#include "order/reaper.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// Gives another library's error the item's position, if its class takes a message alone.
[[noreturn]] void raise_at_position(nb::python_error& error, const char* noun, size_t position) {
  for (PyObject* type : {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError, PyExc_BufferError,
                         PyExc_RuntimeError}) {
    if (error.type().ptr() != type) continue;
    const nb::str message(error.value());
    nb::raise_from(error, type, "%s %zu: %U", noun, position, message.ptr());
  }
  throw;
}

// The arrays of one argument. Ours are read in place, and the list may change once it is made.
class ArrayList {
 public:
  ArrayList(nb::handle argument, const char* name) {
    PyObject* given = argument.ptr();
    const bool is_iterable =
        USM_TYPE_SLOT(Py_TYPE(given), tp_iter) != nullptr || PySequence_Check(given);
    const bool has_keys = is_mapping(given);
    if (!is_iterable || has_keys || PyAnySet_Check(given) || PyUnicode_Check(given)) {
      fail(USMEM_ERROR_INVALID_TYPE, name, " must be a sequence of arrays, not ",
           class_name(argument), has_keys ? "; pass its values()" : "");
    }
    objects_ = checked(PySequence_Tuple(given));
  }

  size_t size() const { return static_cast<size_t>(tuple_size(objects_.ptr())); }
  nb::handle operator[](size_t position) const { return tuple_item(objects_.ptr(), position); }

  // Once at most for each position.
  const Array* keep(Array view) {
    views_.reserve(size());  // so that none moves
    return &views_.emplace_back(std::move(view));
  }

 private:
  nb::object objects_;
  std::vector<Array> views_;
};

template <class Read>
void read_each(size_t count, const char* noun, const Read& read) {
  size_t position = 0;
  try {
    for (; position < count; ++position) read(position);
  } catch (const FileError&) {
    throw;  // Its path says more than a position.
  } catch (const Error& error) {
    throw ItemError(noun, position, error);
  } catch (nb::python_error& error) {
    raise_at_position(error, noun, position);
  }
}

// One casting stands for the whole batch, so numbers that need a wider one are cast here.
Array source_in_batch(nb::handle object, DType dtype, const CastOptions& options) {
  CastOptions own = options;
  Array source = source_from(object, dtype, own);
  if (own.casting == options.casting) return source;
  return clone_as(source, dtype, own, default_queue_of(host_device()), USMEM_KIND_HOST);
}

class PairArguments {
 public:
  PairArguments(nb::handle dsts, nb::handle srcs) : dsts_(dsts, "'dsts'"), srcs_(srcs, "'srcs'") {
    check_pair_counts(dsts_.size(), srcs_.size());
  }

  // Views of thousands of tiny arrays would cost far more than their bytes.
  bool try_copy_as_host_runs(const CastOptions& options) const {
    HostRuns runs(dsts_.size());
    for (size_t position = 0; position < dsts_.size(); ++position) {
      const ContiguousOperand dst(dsts_[position]);
      const ContiguousOperand src(srcs_[position]);
      if (!dst.can_receive(src) || options.saturate ||
          (dst.dtype().scalar == Scalar::boolean && !options.asks_nothing()) ||
          !runs.try_add(dst.start(), src.start(), static_cast<int64_t>(dst.nbytes()))) {
        return false;
      }
    }
    return runs.try_copy();
  }

  // Once at most.
  std::span<const ArrayPair> view(const CastOptions& options) {
    pairs_.reserve(dsts_.size());
    read_each(dsts_.size(), "pair", [&](size_t position) {
      const Array* dst = as_array(dsts_[position]);
      const Array* src = as_array(srcs_[position]);
      if (!dst) dst = dsts_.keep(destination_from(dsts_[position]));
      if (!src) src = srcs_.keep(source_in_batch(srcs_[position], dst->dtype, options));
      pairs_.push_back({dst, src});
    });
    return pairs_;
  }

 private:
  ArrayList dsts_;
  ArrayList srcs_;
  std::vector<ArrayPair> pairs_;
};

void copy_many_objects(nb::handle dsts, nb::handle srcs, nb::handle queue_argument,
                       nb::handle casting, nb::handle saturate) {
  const FollowsCapture follows_capture;
  const Ref<Queue> queue = optional_queue_from(queue_argument);
  const CastOptions options = CastArguments(casting, {}, {}, saturate).options();
  if (PairArguments arguments(dsts, srcs); queue || !arguments.try_copy_as_host_runs(options)) {
    copy_many(arguments.view(options), options, queue.get());
  }
  run_deferred_releases();
}

nb::object copy_many_objects_async(nb::handle dsts, nb::handle srcs, nb::handle queue_argument,
                                   nb::handle depends, nb::handle casting, nb::handle saturate) {
  const FollowsCapture follows_capture;
  Ref<Queue> queue = optional_queue_from(queue_argument);
  std::vector<Event> events = events_from(depends);
  const CastOptions options = CastArguments(casting, {}, {}, saturate).options();
  PairArguments arguments(dsts, srcs);
  const std::span<const ArrayPair> pairs = arguments.view(options);
  Event event = copy_many_async(pairs, options, queue.get(), events);
  release_completed(event.ticket().timeline.get());
  if (!queue && !pairs.empty()) {
    const auto [dst, src] = pairs[0];
    queue = (dst->queue().device().traits().runs_on_host ? src : dst)->queue();
  }
  return to_python(std::move(event), queue.get(), std::move(events));
}

Join join_along(Joining how, std::span<const Array* const> arrays, nb::handle axis) {
  if (how == Joining::concat && axis.is_none()) return {Joining::flattened, arrays, 0};
  try {
    return {how, arrays, integer_from(axis, "'axis'")};
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_BOUNDS) throw;
    raise_axis_error(error);
  }
}

template <Joining How>
nb::object join_objects(nb::handle objects, nb::handle axis, nb::handle out, nb::handle dtype,
                        nb::handle queue, nb::handle usm_type, nb::handle library, nb::handle scale,
                        nb::handle bias) {
  const FollowsCapture follows_capture;
  ResultArguments result(out, dtype, queue, usm_type, library);
  const CastArguments cast({}, scale, bias, {});
  ArrayList list(objects, "'arrays'");
  std::vector<const Array*> arrays(list.size());
  read_each(list.size(), "array", [&](size_t position) {
    arrays[position] = as_array(list[position]);
    if (arrays[position]) return;
    std::optional<Array> view = try_source(list[position]);
    arrays[position] = list.keep(view ? std::move(*view) : convert(list[position]));
  });
  const Join join = join_along(How, arrays, axis);
  const DType type = result.dtype() ? *result.dtype() : join.common_dtype();
  if (!result.out()) join.check(type, cast.options());
  const Array& dst = result.prepare(*arrays[0], join.shape(), type);
  // Here a default queue says on which device the result goes, and not that the work runs now.
  Queue* asked = result.queue();
  const Ref<Queue> capturing =
      asked && asked->is_default() ? capturing_queue_for(dst.memory, nullptr) : nullptr;
  join.write(dst, cast.options(), capturing ? capturing.get() : asked,
             result.out() ? Destinations::any : Destinations::fresh);
  run_deferred_releases();
  return result.finish();
}

template <Joining How>
void bind_joining(nb::module_& module, const char* name) {
  const auto optional = [](const char* parameter) { return nb::arg(parameter) = nb::none(); };
  add_function(module, name, join_objects<How>, "arrays"_a.none(), "axis"_a.none() = 0,
               nb::kw_only(), optional("out"), optional("dtype"), optional("queue"),
               optional("usm_type"), optional("library"), optional("scale"), optional("bias"));
}

}  // namespace

void bind_array_batches(nb::module_& module) {
  add_function(module, "copy_many", copy_many_objects, "dsts"_a.none(), "srcs"_a.none(),
               nb::kw_only(), "queue"_a = nb::none(), "casting"_a.none() = "no",
               "saturate"_a.none() = false);
  add_function(module, "copy_many_async", copy_many_objects_async, "dsts"_a.none(), "srcs"_a.none(),
               nb::kw_only(), "queue"_a = nb::none(), "depends"_a.none() = nb::tuple(),
               "casting"_a.none() = "no", "saturate"_a.none() = false);
  bind_joining<Joining::stack>(module, "stack");
  bind_joining<Joining::concat>(module, "concat");
}

}  // namespace usm::py

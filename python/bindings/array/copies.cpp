// copy, copy_async and asnumpy.
#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "copy/copy.hpp"
#include "order/reaper.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// An operand that is one run of bytes, read in place: for a small copy, making a view of it would
// cost more than moving its elements.
class ContiguousOperand {
 public:
  explicit ContiguousOperand(nb::handle object) : array_(as_array(object)) {
    if (array_ != nullptr) {
      if (is_c_contiguous(array_->layout)) dtype_ = array_->dtype;
      shape_ = array_->layout.shape;
    } else if ((ndarray_ = as_exact_ndarray(object)) != nullptr && ndarray_->is_c_contiguous()) {
      dtype_ = builtin_dtype(*ndarray_->type);
      shape_ = {ndarray_->shape, static_cast<size_t>(ndarray_->rank)};
    }
  }

  bool can_receive(const ContiguousOperand& source) const {
    return dtype_ && dtype_ == source.dtype_ && std::ranges::equal(shape_, source.shape_) &&
           !(array_ ? array_->memory.readonly : ndarray_->is_readonly());
  }
  size_t nbytes() const {
    auto product = static_cast<size_t>(dtype_->itemsize());
    for (const int64_t extent : shape_) product *= extent;
    return product;
  }
  Bytes bytes(size_t nbytes) {
    if (array_ == nullptr) return Bytes(ndarray_->data);
    if (array_->offset == 0) return array_->memory;
    return slice_.emplace(array_->memory.slice(array_->offset, nbytes));
  }

 private:
  const Array* array_;
  const NdArray* ndarray_ = nullptr;
  std::optional<DType> dtype_;  // nothing unless the object is such an operand
  std::span<const int64_t> shape_;
  std::optional<Memory> slice_;
};

bool try_small_copy(nb::handle dst, nb::handle src, Queue* queue) {
  constexpr size_t largest = size_t{64} << 10;
  ContiguousOperand to(dst);
  ContiguousOperand from(src);
  if (!to.can_receive(from)) return false;
  const size_t nbytes = to.nbytes();
  if (nbytes == 0 || nbytes > largest) return false;
  copy_bytes(to.bytes(nbytes), from.bytes(nbytes), nbytes, queue);
  return true;
}

Array destination_from(nb::handle object) {
  if (auto view = try_view(object)) return std::move(*view);
  fail(USMEM_ERROR_INVALID_TYPE, "cannot copy into a ", class_name(object),
       ": 'dst' must be an array, or a buffer that can be written in place");
}

// Python's numbers have no element type, so they take the destination's.
Array source_from(nb::handle object, DType dtype) {
  std::optional<Array> view = try_view(object);
  if (view && (view->dtype.scalar == dtype.scalar || !is_chunked_column(object))) {
    return std::move(*view);
  }
  const bool is_typed = optional_attribute(object, "dtype").is_valid();
  return is_typed ? convert(object) : convert(object, dtype, Casting::same_kind);
}

void copy_objects(nb::handle dst, nb::handle src, nb::handle queue_argument) {
  const Ref<Queue> queue = queue_argument.is_none() ? nullptr : queue_from(queue_argument);
  if (try_small_copy(dst, src, queue.get())) return;
  const Array to = destination_from(dst);
  copy(to, source_from(src, to.dtype), queue.get());
  run_deferred_releases();
}

nb::object copy_objects_async(nb::handle dst, nb::handle src, nb::handle queue_argument,
                              nb::handle depends) {
  const Ref<Queue> queue = optional_queue_from(queue_argument);
  std::vector<Event> events = events_from(depends);
  const Array to = destination_from(dst);
  const Array from = source_from(src, to.dtype);
  Event event = copy_async(to, from, queue.get(), events);
  // The views of earlier calls are quicker to drop here, while they are few and in the cache, than
  // by the thousand in the background.
  release_completed(event.ticket().timeline.get());
  const Array& on_device = to.queue().device().traits().runs_on_host ? from : to;
  return to_python(std::move(event), queue ? queue.get() : &on_device.queue(), std::move(events));
}

nb::object as_numpy(nb::handle object) {
  if (const Array* array = as_array(object)) return to_numpy(*array);
  const std::optional<Array> view = try_view(object);
  return to_numpy(view ? *view : convert(object));
}

}  // namespace

void bind_array_copies(nb::module_& module) {
  module.def("copy", copy_objects, "dst"_a.none(), "src"_a.none(), nb::kw_only(),
             "queue"_a = nb::none(),
             "numpy.copyto between arrays of any library, layout and device, without casts.\n\n"
             "Returns when the copy is done.");
  module.def("copy_async", copy_objects_async, "dst"_a.none(), "src"_a.none(), nb::kw_only(),
             "queue"_a = nb::none(), "depends"_a.none() = nb::tuple(),
             "Starts copy() and returns its Event. Both operands live until it completes.");
  module.def("asnumpy", as_numpy, "x"_a.none(),
             "A new C-ordered NumPy array with the same values, in this machine's byte order.");
}

}  // namespace usm::py

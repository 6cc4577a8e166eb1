// What small copies read of an array of ours or of NumPy's.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "array/ndarray.hpp"
#include "copy/copy.hpp"
#include "copy/host_runs.hpp"

namespace usm::py {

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
  bool is_on_shared_queue() const { return array_ != nullptr && array_->queue().is_shared(); }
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
  HostRuns::Start start() const {
    if (array_ == nullptr) return {nullptr, ndarray_->data};
    return {&array_->memory, static_cast<char*>(array_->address().pointer)};
  }
  DType dtype() const { return *dtype_; }

 private:
  const Array* array_;
  const NdArray* ndarray_ = nullptr;
  std::optional<DType> dtype_;  // nothing unless the object is such an operand
  std::span<const int64_t> shape_;
  std::optional<Memory> slice_;
};

}  // namespace usm::py

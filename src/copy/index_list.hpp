// The indices of a take or a put, in a form that engines read, and wherever they are needed.
#pragma once

#include <optional>

#include "memory/array.hpp"

namespace usm {

// The caller's array is read in place if it is dense, aligned and in this machine's byte order.
// Nothing here writes to it.
class IndexList {
 public:
  // `will_be_overwritten` asks for a copy in any case.
  IndexList(const Array& indices, bool will_be_overwritten);

  const Dims& shape() const { return any().layout.shape; }
  Scalar type() const { return any().dtype.scalar; }

  // Throws USMEM_ERROR_OUT_OF_BOUNDS, with the first index that names none of `extent` rows.
  // `axis` is for the message. `stays_on_device` says that the host may never need the indices.
  void check(int64_t extent, size_t axis, bool stays_on_device);
  // After check(). Where a later index names the same row, puts one that names none.
  void keep_last_of_repeats(int64_t extent);

  // `count` entries of that axis, all of whose earlier axes have one.
  IndexList part(size_t axis, int64_t first, int64_t count) const;

  // Each makes a copy if it must. The host's is ready to be read.
  const Array& on_host();
  const Array& on_device_of(Queue& queue);

 private:
  const Array& any() const { return on_host_ ? *on_host_ : *on_device_; }
  bool are_all_inside_on_device(int64_t extent) const;

  std::optional<Array> on_host_;
  std::optional<Array> on_device_;
};

}  // namespace usm

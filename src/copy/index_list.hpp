// The indices of a take or a put, in a form that engines read, and wherever they are needed.
#pragma once

#include <initializer_list>
#include <optional>

#include "base/function_ref.hpp"
#include "memory/array.hpp"

namespace usm {

class IndexScans;

// The caller's array is read in place if it is dense, aligned and in this machine's byte order.
// Nothing here writes to it.
class IndexList {
 public:
  // `will_be_overwritten` asks for a copy in any case.
  IndexList(const Array& indices, bool will_be_overwritten);

  const Dims& shape() const { return any().layout.shape; }
  int64_t count() const { return any().layout.count(); }
  Scalar type() const { return any().dtype.scalar; }

  // Says that the rows will move within this queue's device. The host may then never need a long
  // list, and the two scans below are made there.
  void expect_use_on(Queue& queue);
  // Throws USMEM_ERROR_OUT_OF_BOUNDS, with the first index that names none of `extent` rows.
  // `axis` is for the message.
  void check(int64_t extent, size_t axis);
  // After check(). Where a later index names the same row, puts one that names none.
  void keep_last_of_repeats(int64_t extent);

  // `count` entries of that axis, all of whose earlier axes have one.
  IndexList part(size_t axis, int64_t first, int64_t count) const;

  // Each makes a copy if it must. The host's is ready to be read.
  const Array& on_host();
  const Array& on_device_of(Queue& queue);

 private:
  const Array& any() const { return on_host_ ? *on_host_ : *on_device_; }
  bool are_all_inside_on_device(int64_t extent);
  void keep_last_on_device(int64_t extent);
  void keep_last_on_host(int64_t extent);
  void scan_on_device(int64_t extent, std::initializer_list<const Memory*> written,
                      FunctionRef<void(const IndexScans&)> scan);

  std::optional<Array> on_host_;
  std::optional<Array> on_device_;
  Queue* scanner_ = nullptr;  // null if the host scans
};

}  // namespace usm

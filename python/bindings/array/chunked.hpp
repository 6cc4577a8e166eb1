// Other libraries' arrays that are read by slicing, such as h5py datasets and Zarr arrays.
#pragma once

#include "copy/cast_options.hpp"
#include "memory/placement.hpp"
#include "support/common.hpp"

namespace usm::py {

// Read through its own library, a few chunks at a time. python/usmem/_files/chunked.py chooses
// them.
class ChunkedSource {
 public:
  // For an object that no protocol can view. Nothing if NumPy should read it whole.
  static std::optional<ChunkedSource> of(nb::handle object);

  // As convert(). The arguments are checked before the first piece is read.
  void copy_to(const Array& dst, const CastOptions& options, Queue* queue) const;
  // As asarray() of the same values in a NumPy array.
  Array placed(std::optional<DType> dtype, const Placement& wanted) const;

 private:
  explicit ChunkedSource(nb::object pieces);

  nb::object pieces_;
  DType dtype_;
  Layout layout_;
};

}  // namespace usm::py

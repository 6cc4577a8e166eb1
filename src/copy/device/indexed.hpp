// A copy with an indexed side, on a device's queue: by a kernel, or by the driver row by row.
#pragma once

#include <optional>

#include "copy/device/copy_kernels.hpp"
#include "layout/converting.hpp"
#include "layout/indexing.hpp"
#include "layout/layout.hpp"

namespace usm {

// What the engines know of an end that has row indices.
struct IndexedEnd {
  Indexing indexing;
  Address table;  // its element zero, from which apparent offsets count
  Extent reach;   // from there
  // The indices. Each is there only if the move's engine may need it.
  const void* on_host = nullptr;
  std::optional<Address> on_device = {};

  int64_t apparent_offset(const Address& address) const {
    return static_cast<int64_t>(address.offset - table.offset);
  }
};

// In both, the addresses are those of the copy's first element, apparent on the indexed side.
// With a conversion, the shape's item size is not used.
void launch_indexed(CopyKernels& kernels, const Backend& backend, Handle queue,
                    const IndexedEnd& rows, const CopyShape& shape, const Conversion* conversion,
                    const CoefficientWalk& walk, const Address& dst, const Address& src);
void copy_indexed_by_rows(const Backend& backend, Handle queue, const IndexedEnd& rows,
                          const CopyShape& shape, const Address& dst, const Address& src);

}  // namespace usm

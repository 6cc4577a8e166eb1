// Reduces a strided copy to its simplest form, and names the way to run it. Pure: no devices.
#pragma once

#include <cstdint>

#include "base/small_vector.hpp"

namespace usm {

struct Axis {
  int64_t extent;
  int64_t dst_stride;
  int64_t src_stride;
};
using Axes = SmallVector<Axis, 8>;

// A copy as the caller has it: axes in any order, strides of any sign, source strides of 0.
// The destination overlaps neither itself nor the source. A change of byte order is one more
// axis, over single bytes, with strides 1 and -1.
struct CopyShape {
  Axes axes;
  int64_t itemsize = 1;  // 1, 2, 4, 8 or 16
};

enum class CopyMethod : uint8_t {
  nothing,     // no elements
  run,         // contiguous on both sides: at most one axis
  rows,        // the last axis is contiguous on both sides
  transpose,   // the last axis is contiguous in the destination, and read_axis in the source
  short_axis,  // a transpose in which one of those two axes is short: pixels, pairs
  broadcast,   // the source does not move along the last axis; a fill if along none
  gather,      // anything else
};

struct CopyPlan {
  CopyMethod method = CopyMethod::nothing;
  int64_t element = 1;  // bytes moved at a time: 1, 2, 4, 8 or 16
  // Extents above 1, merged where possible, by falling destination stride, which is positive.
  Axes axes;
  // From the caller's element zero to the plan's, which differ where an axis was turned round.
  int64_t dst_offset = 0;
  int64_t src_offset = 0;
  int read_axis = -1;  // the axis with the smallest source stride other than 0, if any

  int64_t nbytes() const {
    int64_t bytes = method == CopyMethod::nothing ? 0 : element;
    for (const Axis& axis : axes) bytes *= axis.extent;
    return bytes;
  }
};

// For the host, which reads and writes elements at any alignment.
CopyPlan plan_copy(const CopyShape& shape);
// For devices: `element` divides every stride, and both addresses once the offsets are added.
// Only the low bits of the addresses matter, so an offset into an aligned buffer will do.
// `element` also divides `skew`, by which the real addresses may differ from these.
CopyPlan plan_aligned_copy(const CopyShape& shape, uint64_t dst_address, uint64_t src_address,
                           uint64_t skew = 0);

}  // namespace usm

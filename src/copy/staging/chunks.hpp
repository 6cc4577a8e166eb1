// Cuts a copy into boxes of bounded size, and lays each out densely for staging. Pure.
#pragma once

#include "layout/converting.hpp"
#include "layout/layout.hpp"
#include "layout/plan.hpp"

namespace usm {

// &Axis::dst_stride or &Axis::src_stride.
using Side = int64_t Axis::*;

inline Side other_side(Side side) {
  return side == &Axis::dst_stride ? &Axis::src_stride : &Axis::dst_stride;
}

struct Chunk {
  CopyShape shape;
  int64_t dst_offset;  // from the caller's element zero to the chunk's
  int64_t src_offset;
};

class Chunks {
 public:
  // Each box has runs as long as can be on the `lead` side, and of a few cache lines on the other.
  // With `repeats_are_free`, axes along which the source repeats do not count against the size.
  Chunks(const CopyPlan& plan, Side lead, int64_t most_bytes, bool repeats_are_free = false,
         int64_t minor_run_bytes = usual_minor_bytes);
  static constexpr int64_t usual_minor_bytes = 256;

  int64_t count() const { return count_; }
  // A chunk has the plan's axes, in the plan's order.
  Chunk operator[](int64_t index) const;
  // Where it begins along one of them; 0 for an axis of -1.
  int64_t start_along(int axis, int64_t index) const;
  // The chunk with its share of the coefficients, which the whole plan takes by `walk`.
  ConversionPlan conversion_plan(int64_t index, const CoefficientWalk& walk) const;

 private:
  CopyPlan plan_;
  Dims box_;
  Dims order_;  // the axes, fastest first on the lead side
  int64_t count_ = 1;
};

// A chunk's place in a staging buffer.
struct Packing {
  Dims strides;
  int64_t offset = 0;  // of element zero
  int64_t bytes = 0;
};

// Dense, in the order and direction of `like`. Without `with_repeats`, what the source repeats is
// held once.
Packing pack_like(const CopyShape& shape, Side like, bool with_repeats);
// The same copy with one side in the buffer.
CopyShape with_packed(CopyShape shape, Side side, const Packing& packing);
// Walks once the axes along which `side` does not move.
CopyShape without_repeats(CopyShape shape, Side side);

}  // namespace usm

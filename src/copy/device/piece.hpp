// What the choosers of each kind of kernel share.
#pragma once

#include "copy/device/launch.hpp"
#include "copy/device/tuning.hpp"
#include "layout/axes.hpp"

namespace usm::kernel {

inline constexpr int64_t vector_bytes = 16;

// A part of a plan that one launch can do. It has at least one axis.
struct Piece {
  Axes axes;  // the destination's fastest first
  int64_t element = 1;
  int64_t src_element = 1;  // differs only in a conversion
  KernelMemory dst;
  KernelMemory src;
  KernelLimits limits;
  int varying = -1;  // the axis along which coefficients vary, if any
  CoefficientRange coefficients;
};

// The indices from `first` on along one axis. An axis that is left with one is dropped.
Piece part_of(Piece piece, size_t axis, int64_t first, int64_t extent);
// Kernels count in 31 bits and walk a bounded rank, and their tables are bounded too.
void for_each_small_piece(Piece piece, FunctionRef<void(const Piece&)> visit);
// The piece's axes after `leading`, without the first one and `other`.
Axes with_remaining_axes(Axes leading, const Piece& piece, size_t other);

inline int64_t usual_threads(const Piece& piece) {
  return std::min(piece.limits.threads, tuning::threads);
}

inline Axis tiles_along(const Axis& axis, int64_t side) {
  return {divide_up(axis.extent, side), axis.dst_stride * side, axis.src_stride * side};
}
// Whether every element that `axes` reach is aligned.
bool starts_aligned(KernelMemory memory, const Axes& axes, int64_t Axis::*stride,
                    uint64_t alignment = vector_bytes);
// The axis along which the source moves least, or the first if it stands still.
size_t fastest_in_source(const Axes& axes);

// For the kernels' `times_fraction` and `divide`.
inline u32 fraction_of(int64_t divisor) {
  return static_cast<u32>(divide_up(int64_t{1} << 31, divisor));
}
Step dividing_by(int64_t divisor);

// `axes` are fastest first. `steps` is zeroed and has room for them.
void write_steps(const Axes& axes, Step* steps);

// Fills in what all kernels have: the walk over `items`, the range and most of the variant.
void describe_launch(const Piece& piece, const Axes& items, int64_t items_per_group, Launch& common,
                     Step* steps, KernelLaunch& launch);

// False if no tile suits the piece.
bool choose_tile(const Piece& piece, KernelLaunch& launch);

}  // namespace usm::kernel

// What the choosers of each kind of kernel share.
#pragma once

#include "transfer/kernel_launch.hpp"

namespace usm::kernel {

// A part of a plan that one launch can do. It has at least one axis.
struct Piece {
  Axes axes;  // the destination's fastest first
  int64_t element = 1;
  KernelMemory dst;
  KernelMemory src;
  KernelLimits limits;
};

// From the first element to the ends of all of them.
struct Reach {
  int64_t begin = 0;
  int64_t end = 0;
};
Reach reach_of(const Axes& axes, int64_t Axis::*stride, int64_t element);

inline int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
int64_t count_of(const Axes& axes);
// The axis along which the source moves least, or the first if it stands still.
size_t fastest_in_source(const Axes& axes);

// `axes` are fastest first. `steps` is zeroed and has room for them.
void write_steps(const Axes& axes, Step* steps);

// Fills in what all kernels have: the walk over `items`, the range and most of the variant.
void describe_launch(const Piece& piece, const Axes& items, int64_t items_per_group, Launch& common,
                     Step* steps, KernelLaunch& launch);

// False if no tile suits the piece.
bool choose_tile(const Piece& piece, KernelLaunch& launch);

}  // namespace usm::kernel

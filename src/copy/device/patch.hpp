// What the choosers of the two converting kernels share.
#pragma once

#include "copy/device/piece.hpp"

namespace usm::kernel {

// The elements that a thread's block or a group's tile spans: `inner` of a piece's first axis, and
// `outer` of its axis `outer_axis`, unless that is 0 too.
struct Patch {
  int64_t inner = 1;
  int64_t outer = 1;
  size_t outer_axis = 0;
};

// The whole of a plan that is simplified.
Piece piece_of(const ConversionPlan& plan, const Conversion& conversion, KernelMemory dst,
               KernelMemory src, const KernelLimits& limits);

inline int64_t wider_element(const Piece& piece) {
  return std::max(piece.element, piece.src_element);
}

// The largest access, up to a vector, that is aligned at the side's first element and at every
// multiple of these strides from there.
int64_t widest_access(KernelMemory memory, const Axes& axes, int64_t Axis::*stride);

// Fills in what both kernels have.
void describe_conversion(const Piece& piece, const Conversion& conversion, const Patch& patch,
                         int64_t patches_per_group, KernelLaunch& launch);

// The patches of a piece: along the first axis, along the patch's other one, and along the rest.
Axes patches_of(const Piece& piece, const Patch& patch);

// The block that suits the piece, whose extents it need not divide.
Patch shape_block(const Piece& piece);
// Here it does divide them.
void choose_blocks(const Piece& piece, const Conversion& conversion, const Patch& block,
                   KernelLaunch& launch);
// False if the piece is no transpose, or no tile suits it.
bool choose_converting_transpose(const Piece& piece, const Conversion& conversion,
                                 KernelLaunch& launch);

}  // namespace usm::kernel

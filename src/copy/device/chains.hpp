// Divides a transpose's axes between its two sides, for the kernels that count each side's
// contiguous axes as one.
#pragma once

#include <optional>

#include "copy/device/piece.hpp"

namespace usm::kernel {

struct Chains {
  Piece piece;       // with the axes of `src` running forwards in the source
  int64_t cell = 1;  // the elements that are contiguous on both sides
  Axes dst;          // along which cells are contiguous in the destination, fastest first
  Axes src;          // likewise in the source
  Axes others;
};

// Nothing unless each side has a contiguous axis of its own.
std::optional<Chains> find_chains(const Piece& piece);

// Each is false if its kernel does not suit the piece.
bool choose_planes(const Chains& chains, KernelLaunch& launch);
bool choose_staggered(const Chains& chains, KernelLaunch& launch);

}  // namespace usm::kernel

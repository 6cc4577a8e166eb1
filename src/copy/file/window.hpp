// How the elements of a copy lie in a file: the runs of bytes that must be read or written. Pure.
#pragma once

#include "layout/layout.hpp"
#include "layout/plan.hpp"

namespace usm {

// Reading through a gap of up to this touches no page in vain, and costs less than another call.
inline constexpr int64_t widest_read_gap = 4095;
// A system may be set to a window of 16 MiB, and reads up to two of them ahead.
inline constexpr int64_t furthest_read_ahead = int64_t{32} << 20;

// Runs of equal length. The first `inner` axes of `order` stay within one, and the rest go from run
// to run.
struct FileWindow {
  // Takes in gaps of up to `most_gap` bytes. With 0, a run holds nothing but elements.
  FileWindow(const Axes& axes, int64_t Axis::*file_side, int64_t element, int64_t most_gap);

  int64_t bytes() const { return runs * run_bytes; }

  Dims order;  // the axes that move in the file, shortest stride first
  size_t inner = 0;
  int64_t run_bytes;
  int64_t runs = 1;
  int64_t widest_gap = 0;
};

// The time that the window takes, as the bytes of one long run that would take as long.
int64_t cost_of(const FileWindow& window);

}  // namespace usm

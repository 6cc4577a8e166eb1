// Whether strided sets of bytes, which interleave, also meet. Pure.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "layout/plan.hpp"

namespace usm {

// Runs of bytes that begin at `begin` plus any sum of steps.
struct Footprint {
  struct Step {
    int64_t stride;
    int64_t count;
  };
  // One side of a copy that has elements, with its lowest byte at `begin`.
  static Footprint of(const Axes& axes, int64_t Axis::*side, int64_t itemsize, int64_t begin);

  int64_t begin;
  int64_t run;
  SmallVector<Step, 3> steps;  // by rising stride
  bool is_written = true;
};

struct Sharing {
  // Two written footprints that share a byte, if any do.
  std::optional<std::pair<size_t, size_t>> writes;
  // All that are read and share a byte with a written one, and perhaps others.
  std::vector<size_t> reads;
};

// No written footprint overlaps itself. Rows, columns and tiles of arrays take n log n steps; any
// other pattern at most log n for each run.
Sharing find_sharing(std::span<const Footprint> footprints);

}  // namespace usm

// The files of one move, as staging and host threads need to know them.
#pragma once

#include <cstdint>

#include "base/open_file.hpp"
#include "layout/plan.hpp"

namespace usm {

// The offset of such an end's address is its position in the file.
struct MoveFiles {
  const OpenFile* sink = nullptr;
  const OpenFile* source = nullptr;
  // The widest gap that the whole move reads through. Wider ones in a piece hold other pieces.
  int64_t most_gap = 0;
  // How many times longer it takes than one run of as many bytes.
  int64_t slowness = 1;
  // From this position of the source on, the kernel would read ahead in vain.
  int64_t exact_from = 0;

  explicit operator bool() const { return sink != nullptr || source != nullptr; }
  // The side on which a part's runs should be long.
  int64_t Axis::*leading_side() const { return source ? &Axis::src_stride : &Axis::dst_stride; }
};

}  // namespace usm

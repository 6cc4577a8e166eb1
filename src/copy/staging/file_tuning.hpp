// How a staged copy with a file at one end differs from others. Chosen on an NVIDIA H100's host.
#pragma once

#include "copy/staging/tuning.hpp"

namespace usm::staging_tuning {

// `cost` is `bytes` times the moves' slowness.
inline Pace pace_with_file(int64_t bytes, int64_t cost, bool writes) {
  // The kernel copies a few GB/s on a core, so reading needs every core, and few pauses.
  const auto threads = static_cast<int>(std::clamp<int64_t>(cost / (128 * kib), 1, 16));
  Pace pace{sizes(bytes), slots, threads, 4 * turn_bytes_per_thread};
  if (writes) {
    // Writes to one file take turns in the kernel, and long ones get larger pages of its cache.
    pace.sizes.part_bytes = mib;
    pace.threads = std::min(pace.threads, 3);
  }
  pace.sizes.part_bytes = std::max(kib, pace.sizes.part_bytes / (cost / bytes));
  return pace;
}

}  // namespace usm::staging_tuning

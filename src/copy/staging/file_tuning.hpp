// How a staged copy with a file at one end differs from others. Chosen on the hosts of an
// NVIDIA H100 and an H200.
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
  } else if (bytes >= 32 * mib) {
    // The kernel leaves its copy in the core's own cache, where a device reads it at half speed.
    // Later reads push it out for nothing, while demoting it takes a quarter of the time.
    pace.slots = 10;
    pace.resting = 5;
  }
  pace.sizes.part_bytes = std::max(kib, pace.sizes.part_bytes / (cost / bytes));
  return pace;
}

}  // namespace usm::staging_tuning

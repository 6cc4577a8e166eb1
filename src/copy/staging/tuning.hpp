// Staging's sizes and thresholds, chosen on the hosts of an NVIDIA H100 and an H200.
#pragma once

#include <algorithm>

#include "copy/staging/buffers.hpp"

namespace usm::staging_tuning {

inline constexpr int64_t kib = 1024;
inline constexpr int64_t mib = 1024 * kib;

// Enough to keep the link busy, and few enough to stay in a small share of the cache.
inline constexpr size_t slots = 4;
// Between two turns, threads are shared out afresh among the copies that run.
inline constexpr int64_t turn_bytes_per_thread = 2 * mib;
// A destination of this size would push everything else out of the cache.
inline constexpr int64_t least_streamed_bytes = 8 * mib;
// From here, an upload reuses its buffers often enough to repay bringing them into the cache.
inline constexpr int64_t least_cached_upload_bytes = 64 * mib;
inline constexpr int64_t most_threads = 14;

struct Pace {
  LoadCutter::Sizes sizes;
  size_t slots;
  int threads;
  int64_t turn_bytes = turn_bytes_per_thread;
  size_t resting = 0;  // of the slots, if all can be leased
};

// A short copy has smaller loads, so that the link starts early. Below 512 KiB, driver calls take
// longer than the moving.
inline LoadCutter::Sizes sizes(int64_t bytes) {
  const int64_t quarter = bytes / mib * 256 * kib;
  return {std::clamp(quarter, 512 * kib, staging_buffer_bytes),
          (bytes <= 4 * mib ? 64 : 128) * kib};
}

// Random rows keep threads waiting for memory, and the link waiting for them. So all work, and they
// pause less often.
inline Pace pace_of_many_rows(int64_t bytes) { return {sizes(bytes), slots, 16, 8 * mib}; }

// A short upload gains little from more threads, and takes their time from a data loader.
inline int threads(int64_t bytes, bool is_plain_upload) {
  const int64_t for_upload = bytes < mib ? 4 : std::max<int64_t>(6, 2 + bytes / (2 * mib));
  const int64_t most = std::min(is_plain_upload ? for_upload : most_threads, most_threads);
  return static_cast<int>(std::clamp<int64_t>(bytes / (128 * kib), 1, most));
}

}  // namespace usm::staging_tuning

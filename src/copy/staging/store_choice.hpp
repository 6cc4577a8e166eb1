// Finds by trial how a large upload should write its staging buffers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "base/lock.hpp"
#include "copy/host/host_copy.hpp"

namespace usm {

// Cached stores let the device read from the shared cache, and spare main memory two passes of
// three. They lose when the buffers do not stay there, which depends on the machine's other work.
class StoreChoice {
 public:
  Stores next() {
    const std::lock_guard guard(lock_);
    // The first upload also makes the buffers, so its kind is tried again.
    if (uploads_ < 3) return uploads_ == 1 ? Stores::streaming : Stores::cached;
    const bool tries_the_slower = uploads_ % trial_period == 0;
    return (cached_rate_ > streaming_rate_) != tries_the_slower ? Stores::cached
                                                                : Stores::streaming;
  }

  void record(Stores stores, double bytes_per_second) {
    const std::lock_guard guard(lock_);
    double& rate = stores == Stores::cached ? cached_rate_ : streaming_rate_;
    // One slow upload says little, since anything can delay it.
    rate = std::max(bytes_per_second, rate * 0.9);
    ++uploads_;
  }

 private:
  static constexpr uint64_t trial_period = 32;

  ShortLock lock_;
  uint64_t uploads_ = 0;
  double cached_rate_ = 0;
  double streaming_rate_ = 0;
};

}  // namespace usm

#include "base/cpu_cache.hpp"

#include <atomic>
#include <fstream>

namespace usm {

int64_t shared_cache_bytes() {
  // Not a guarded static, whose guard a fork could leave taken.
  static constinit std::atomic<int64_t> known{-1};
  if (known < 0) {
    int64_t kibibytes = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
    known = kibibytes << 10;
  }
  return known;
}

}  // namespace usm

#include "base/cpu_cache.hpp"

#include <fstream>

namespace usm {

int64_t shared_cache_bytes() {
  int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return kibibytes << 10;
}

}  // namespace usm

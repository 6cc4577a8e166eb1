#include "base/cpu_cache.hpp"

#include <fstream>

#include "base/process.hpp"

namespace usm {
namespace {

struct SharedCache {
  SharedCache() { std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes; }
  int64_t kibibytes = 0;
};

}  // namespace

int64_t shared_cache_bytes() { return immortal<SharedCache>().kibibytes << 10; }

}  // namespace usm

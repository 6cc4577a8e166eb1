// The size of the processor's caches.
#pragma once

#include <cstdint>

namespace usm {

// One level 3 cache, not the sum of several; 0 if the system does not say.
int64_t shared_cache_bytes();

}  // namespace usm

// Tells AddressSanitizer which pooled bytes may be used. The symbols are weak, so this works in a
// sanitized program whether or not usmem itself was built that way.
#pragma once

#include <cstddef>

extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, size_t size);
}

namespace usm {

inline bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }

// Both do nothing without the sanitizer.
inline void forbid_access(const void* start, size_t size) {
  if (has_address_sanitizer()) __asan_poison_memory_region(start, size);
}
inline void allow_access(const void* start, size_t size) {
  if (has_address_sanitizer()) __asan_unpoison_memory_region(start, size);
}

}  // namespace usm

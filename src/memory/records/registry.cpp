#include "memory/records/registry.hpp"

#include <map>
#include <mutex>

namespace usm {
namespace {

struct Registry {
  struct Entry {
    size_t size;
    AddressRange* range;
  };
  ShortLock lock;
  std::map<uintptr_t, Entry> ranges;
};

}  // namespace

void register_range(const void* start, size_t size, AddressRange& range) {
  auto& registry = immortal<Registry>();
  const std::lock_guard guard(registry.lock);
  registry.ranges[reinterpret_cast<uintptr_t>(start)] = {size, &range};
}

void unregister_range(const void* start) noexcept {
  auto& registry = immortal<Registry>();
  const std::lock_guard guard(registry.lock);
  registry.ranges.erase(reinterpret_cast<uintptr_t>(start));
}

RangeHit find_range(const void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  auto& registry = immortal<Registry>();
  const std::lock_guard guard(registry.lock);
  const auto above = registry.ranges.upper_bound(address);
  if (above == registry.ranges.begin()) return {};
  const auto& [start, entry] = *std::prev(above);
  if (address - start >= entry.size) return {};
  return {true, entry.range->allocation_at(address - start)};
}

}  // namespace usm

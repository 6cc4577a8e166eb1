// What the pools tell the profiler. While nothing watches, they pay one relaxed load.
#pragma once

#include <atomic>
#include <string>

#include "memory/records/allocation.hpp"

namespace usm::trace {

// Profiles come and go. A pool that inspects its blocks sets its bit for good, as does borrowing.
enum : uint32_t { watcher_profile = 1, watcher_inspection = 2, watcher_borrowing = 4 };
extern std::atomic<uint32_t> watchers;

inline bool is_watched() { return watchers.load(std::memory_order_relaxed) != 0; }
inline bool is_recording() { return watchers.load(std::memory_order_acquire) & watcher_profile; }

enum class Action : uint8_t { allocate, free, copy, fill };

// The profiler's side of the functions below. It sets them before it sets its bit.
struct MemoryHooks {
  void (*allocated)(const Allocation& allocation, Queue& queue);
  void (*freed)(const Allocation& allocation, size_t pooled_size);
  void (*reserved)(const void* owner, Device& device, usmem_kind kind, size_t bytes);
  std::string (*largest_owners)(const Device& device);
};
extern std::atomic<const MemoryHooks*> memory_hooks;

// These do nothing unless a profile is recording. Call them with no ShortLock held.
void note_allocation(const Allocation& allocation, Queue& queue) noexcept;
// `pooled_size` is what the allocation adds to its pool's in_use, or 0 if it has no pool.
void note_free(const Allocation& allocation, size_t pooled_size) noexcept;
// All that `owner`, such as a pool, now holds from the driver.
void note_reserved(const void* owner, Device& device, usmem_kind kind, size_t bytes) noexcept;

// For the end of an out-of-memory message. Empty unless a profile is recording.
std::string describe_largest_owners(const Device& device);

}  // namespace usm::trace

#include "memory/records/profile_hooks.hpp"

namespace usm::trace {

std::atomic<uint32_t> watchers{0};
std::atomic<const MemoryHooks*> memory_hooks{nullptr};

void note_allocation(const Allocation& allocation, Queue& queue) noexcept {
  if (!is_recording()) return;
  report_if_fails("recording an allocation",
                  [&] { memory_hooks.load()->allocated(allocation, queue); });
}

void note_free(const Allocation& allocation, size_t pooled_size) noexcept {
  if (!is_recording()) return;
  report_if_fails("recording a free", [&] { memory_hooks.load()->freed(allocation, pooled_size); });
}

void note_reserved(const void* owner, Device& device, usmem_kind kind, size_t bytes) noexcept {
  if (!is_recording()) return;
  report_if_fails("recording reserved memory",
                  [&] { memory_hooks.load()->reserved(owner, device, kind, bytes); });
}

std::string describe_largest_owners(const Device& device) {
  return is_recording() ? memory_hooks.load()->largest_owners(device) : "";
}

}  // namespace usm::trace

#include "memory/raw.hpp"

#include <mutex>

namespace usm {
namespace {

// Open addressing, since a node on the heap would cost as much as the allocation it records.
class RawTable {
 public:
  void insert(void* pointer, Ref<Allocation>& allocation) {
    const std::lock_guard guard(lock_);
    if (2 * (count_ + 1) > slots_.size()) grow();
    slots_[find(pointer)] = {pointer, allocation.leak()};
    ++count_;
  }

  Allocation* remove(void* pointer) noexcept {
    const std::lock_guard guard(lock_);
    size_t hole = find(pointer);
    Allocation* found = slots_[hole].allocation;
    if (found == nullptr) return nullptr;
    // Later entries move up, so that no search for them ends at the hole.
    for (size_t at = wrap(hole + 1); slots_[at].pointer != nullptr; at = wrap(at + 1)) {
      if (wrap(at - home(slots_[at].pointer)) >= wrap(at - hole)) {
        slots_[hole] = slots_[at];
        hole = at;
      }
    }
    slots_[hole] = {};
    --count_;
    return found;
  }

 private:
  struct Slot {
    void* pointer = nullptr;
    Allocation* allocation = nullptr;
  };

  size_t wrap(size_t index) const { return index & (slots_.size() - 1); }
  size_t home(void* pointer) const {
    constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return wrap((reinterpret_cast<uintptr_t>(pointer) >> 6) * golden_ratio >> 32);
  }
  // The pointer's slot, or the empty one where it would go.
  size_t find(void* pointer) const {
    size_t at = home(pointer);
    while (slots_[at].pointer != nullptr && slots_[at].pointer != pointer) at = wrap(at + 1);
    return at;
  }
  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.pointer != nullptr) slots_[find(slot.pointer)] = slot;
    }
  }

  ShortLock lock_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  size_t count_ = 0;
};

}  // namespace

void* required_pointer(const Memory& memory) {
  void* pointer = memory.pointer();
  if (pointer == nullptr) {
    fail(USMEM_ERROR_UNSUPPORTED, kind_name(memory.kind()), " memory on ",
         memory.allocation->device().label(),
         " is a buffer and has no address; use it through a memory handle");
  }
  return pointer;
}

void* keep_raw(Memory&& memory) {
  void* pointer = required_pointer(memory);
  immortal<RawTable>().insert(pointer, memory.allocation);
  return pointer;
}

Ref<Allocation> take_raw(void* pointer) noexcept {
  return Ref<Allocation>::adopt(immortal<RawTable>().remove(pointer));
}

}  // namespace usm

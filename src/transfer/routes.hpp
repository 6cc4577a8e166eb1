// Chooses how a checked copy travels, and orders it against other work.
#pragma once

#include "base/function_ref.hpp"
#include "core/memory.hpp"
#include "layout/plan.hpp"

namespace usm {

// Below this, letting other Python threads run costs more than the work.
inline constexpr int64_t least_blocking_bytes = int64_t{256} << 10;

// One side's element zero. Without `memory` it is host memory borrowed for a call that waits.
struct Operand {
  const Memory* memory;
  Address address;

  // Whether host threads are the best way to reach it.
  bool is_on_host() const {
    if (memory == nullptr || memory->kind() == USMEM_KIND_HOST) return true;
    const Device& device = memory->allocation->device();
    return device.traits().runs_on_host ||
           (memory->kind() == USMEM_KIND_SHARED && device.type() == DeviceType::cpu);
  }
};

struct Schedule {
  Queue* queue;  // null for the operands' own
  std::span<const Event> depends;
  bool wait;
};

// The operands do not overlap. With `wait`, the event that is returned is a complete one.
Event route_copy(const CopyShape& shape, const Operand& dst, const Operand& src,
                 const Schedule& schedule);
Event route_fill(const Memory& dst, uint8_t value, const Schedule& schedule);

// `asked` may be null.
Queue& queue_to_run_on(const Operand& dst, const Operand& src, Queue* asked);

// Waits until host threads may carry out a copy that is to follow the queue's work.
void wait_for_host_copy(const Operand& dst, const Operand& src, Queue* queue);

}  // namespace usm

#include "memory/memory.hpp"

#include <bit>

#include "memory/pool/pool.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

Access exported_access(const Memory& memory) {
  return memory.readonly ? Access::read : Access::write;
}

}  // namespace

Memory Memory::slice(size_t start, size_t length) const {
  if (start > nbytes || length > nbytes - start) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot view ", length, " bytes at offset ", start, " of ",
         nbytes, " bytes of ", kind_name(kind()), " memory");
  }
  return {allocation, queue, offset + start, length, readonly};
}

size_t checked_alignment(int64_t alignment) {
  const auto boundary = static_cast<size_t>(std::max<int64_t>(alignment, 0));
  if (boundary != 0 && (!std::has_single_bit(boundary) || alignment > max_alignment)) {
    fail(USMEM_ERROR_INVALID_VALUE, "an alignment must be a power of two up to ", max_alignment,
         ", or 0 for the default; got ", alignment);
  }
  return boundary;
}

Memory allocate(Queue& queue, usmem_kind kind, size_t nbytes, int64_t alignment) {
  const size_t boundary = checked_alignment(alignment);
  return {queue.pool(kind).allocate(queue, nbytes, boundary), queue, 0, nbytes};
}

void wait_for_access(const Memory& memory, Access access, const Timeline* except) {
  Allocation& allocation = *memory.allocation;
  allocation.context().backend().check_usable();
  if (!allocation.may_be_pending()) return;
  for (const Ticket& ticket : allocation.pending(access, except)) {
    ticket.timeline->wait(ticket.count);
    release_completed(ticket.timeline.get());
  }
}

void export_to_host(const Memory& memory) {
  wait_for_access(memory, exported_access(memory));
  export_unordered(memory);
}

void export_to_queue(const Memory& memory, Queue& consumer) {
  Allocation& allocation = *memory.allocation;
  if (allocation.may_be_pending()) {
    for (const Ticket& ticket :
         allocation.predecessors(exported_access(memory), consumer.timeline())) {
      consumer.order_after(ticket);
    }
  }
  export_unordered(memory);
  // A queue that was adopted for this call alone would be gone when the pool comes to mark it.
  if (!allocation.context().backend().has(&usmem_backend::record_device) &&
      !consumer.device().traits().runs_on_host) {
    allocation.keep_consumer(consumer);
  }
}

void export_unordered(const Memory& memory) {
  Allocation& allocation = *memory.allocation;
  allocation.context().backend().check_usable();
  allocation.expose();
  if (memory.queue->is_shared() && !allocation.is_foreign()) {
    allocation.set_outside_queue(*memory.queue);
  }
}

}  // namespace usm

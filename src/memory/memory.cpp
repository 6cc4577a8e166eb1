#include "memory/memory.hpp"

#include <bit>

#include "base/text.hpp"
#include "memory/checking/checker.hpp"
#include "memory/checking/checking.hpp"
#include "memory/pool/driver_slabs.hpp"
#include "memory/pool/pool.hpp"
#include "order/capture.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

Access exported_access(const Memory& memory) {
  return memory.readonly ? Access::read : Access::write;
}

[[gnu::noinline]] Pool& find_pool(Queue& queue, usmem_kind kind) {
  Context& context = queue.context();
  Device& device = queue.device();
  const auto& has_kind = device.traits().has_kind;
  if (kind <= USMEM_KIND_UNKNOWN || kind > USMEM_KIND_HOST) {
    fail(USMEM_ERROR_INVALID_VALUE, kind, " is not a kind of memory that can be allocated");
  }
  if (!has_kind[kind]) {
    std::vector<std::string> kinds;
    for (const usmem_kind other : {USMEM_KIND_DEVICE, USMEM_KIND_SHARED, USMEM_KIND_HOST}) {
      if (has_kind[other]) kinds.emplace_back(kind_name(other));
    }
    fail(USMEM_ERROR_OUT_OF_MEMORY, device.label(), " has no ", kind_name(kind),
         " memory; the kinds it has are: ", kinds.empty() ? "none" : join(kinds));
  }
  Pool& pool = context.part<Pool>(device, kind, [&] {
    return std::make_unique<Pool>(context, device, kind,
                                  std::make_unique<DriverSlabs>(context, device, kind),
                                  checking_is_on() ? Checker::make : nullptr);
  });
  queue.kept_pools[kind].store(&pool, std::memory_order_release);
  return pool;
}

}  // namespace

Pool& pool_of(Queue& queue, usmem_kind kind) {
  ContextPart* kept =
      kind > 0 && kind < 4 ? queue.kept_pools[kind].load(std::memory_order_acquire) : nullptr;
  return kept ? static_cast<Pool&>(*kept) : find_pool(queue, kind);
}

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
  return {pool_of(queue, kind).allocate(queue, nbytes, boundary), queue, 0, nbytes};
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
  if (consumer.capture() != 0) {
    CapturedCall(consumer).use(allocation, exported_access(memory));
  } else if (allocation.may_be_pending()) {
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

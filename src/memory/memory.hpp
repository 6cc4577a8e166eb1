// A view of bytes: what MemoryUSM* objects and arrays hold.
#pragma once

#include "memory/records/allocation.hpp"
#include "order/queue.hpp"

namespace usm {

class Pool;

inline constexpr int64_t max_alignment = int64_t{2} << 20;

struct Memory {
  Ref<Allocation> allocation;
  Ref<Queue> queue;  // of the allocation's context
  size_t offset = 0;
  size_t nbytes = 0;
  bool readonly = false;

  usmem_kind kind() const { return allocation->kind(); }
  Address address() const {
    return be::advance(allocation->address(), static_cast<int64_t>(offset));
  }
  // Null in a buffer. Waits for nothing: see export_to_host() and export_to_queue().
  void* pointer() const { return address().pointer; }
  // Whether the host may dereference pointer(). True for all kinds on the built-in CPU.
  bool is_host_accessible() const {
    return kind() != USMEM_KIND_DEVICE || allocation->device().traits().runs_on_host;
  }
  // Throws if the range leaves this view.
  Memory slice(size_t start, size_t length) const;
};

// Throws USMEM_ERROR_OUT_OF_MEMORY, naming the kinds it has, if the device lacks this one.
Pool& pool_of(Queue& queue, usmem_kind kind);

// From the queue's pool. `alignment` is 0 or less for the default, else a power of two up to
// max_alignment. No bytes is allowed, and still has an address of its own.
Memory allocate(Queue& queue, usmem_kind kind, size_t nbytes, int64_t alignment = 0);
// 0 for the default. Throws unless allocate() takes it.
size_t checked_alignment(int64_t alignment);

// Waits for the work pending on the memory, so that the host may read it, or write it.
// `except` is a timeline that the caller has just waited for.
void wait_for_access(const Memory& memory, Access access, const Timeline* except = nullptr);

// One of these precedes every hand-over of an address to other code.
// The host, or a consumer with no queue to order: waits for pending work.
void export_to_host(const Memory& memory);
// Holds `consumer`'s later work back until pending work is done.
void export_to_queue(const Memory& memory, Queue& consumer);
// A consumer that said it needs no ordering.
void export_unordered(const Memory& memory);

}  // namespace usm

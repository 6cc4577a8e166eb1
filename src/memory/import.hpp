// Finds out whose an address is, and views memory that other code allocated.
#pragma once

#include "memory/memory.hpp"

namespace usm {

struct PointerInfo {
  usmem_kind kind = USMEM_KIND_UNKNOWN;  // unknown if the context does not own the pointer
  Device* device = nullptr;
  char* base = nullptr;  // null, with size 0, if the driver does not tell
  size_t size = 0;
  Ref<Allocation> allocation;  // if it is one of ours
};

// Asks our own records, then the driver. A freed block of ours is unknown.
PointerInfo query_pointer(Context& context, const void* pointer);
// The live allocation of ours, in any context, that holds this address; else null.
Ref<Allocation> find_allocation(const void* pointer);

// In each view below, `owner` is released once the last view has gone and queued work on the
// memory is complete, or at once if the call throws.

// Ordinary host memory, as kind "host" on the built-in CPU. Memory of the built-in CPU's own
// pools keeps its kind and context.
Memory view_host(void* pointer, size_t nbytes, bool readonly, Owner owner);
// Memory that the queue's context owns. Throws USMEM_ERROR_INVALID_VALUE, naming 'data', if it
// does not, and 'shape' and 'strides' if the range leaves its allocation.
Memory view_pointer(Queue& queue, void* pointer, size_t nbytes, bool readonly, Owner owner);
// Memory whose place the caller has checked: a buffer handle, or a mapping of its own.
Memory view_address(Queue& queue, const Address& address, size_t nbytes, bool readonly,
                    Owner owner);
// Pinned memory as shared memory of the queue's device, whose kernels can reach it. It shares the
// record of work.
Memory view_from_device(const Memory& pinned, Queue& queue);

// Says that the producer's work on the memory was submitted to the memory's queue.
void note_producer_work(const Memory& memory);
// Makes query_pointer know viewed host memory, which the SYCL interface is about to name.
void publish_address(const Memory& memory);

}  // namespace usm

// Allocation, pointer queries, copies and fills. <usmem/backend.h> explains each operation.
#pragma once

#include "cuda/device.hpp"

namespace usm::cuda {

using Address = usmem_be_address;

// Without concurrent access, as on WSL2 and Jetson, the host faults on any managed memory while any
// kernel runs. Our shared memory is then pinned, and a stranger's managed memory is device memory.
bool host_can_touch_managed();

void allocate(Handle context, Handle device, usmem_kind kind, size_t size, Address* out);
void free_allocation(Handle context, Handle device, const Address* memory, size_t size);
void query_pointer(Handle context, const void* pointer, usmem_be_pointer_info* out);
// The card that holds device memory, unless that is `near`. Null for the other kinds.
Device* other_card(const Device& near, const Address& memory);

void copy(Handle queue, const Address* dst, const Address* src, size_t size, uint32_t flags);
void copy_rows(Handle queue, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows);
void fill(Handle queue, const Address* dst, uint8_t value, size_t size);
void prefetch(Handle queue, const Address* memory, size_t size);
void advise(Handle queue, const Address* memory, size_t size, int32_t advice);

}  // namespace usm::cuda

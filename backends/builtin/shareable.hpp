// Pages that other processes can map. <usmem/backend.h> explains each operation.
#pragma once

#include <usmem/backend.h>

namespace usm::builtin {

void allocate_shareable(usmem_be_handle device, usmem_kind kind, size_t size, usmem_be_address* out,
                        size_t* mapped_size, int32_t* descriptor);
void map_shareable(usmem_be_handle device, usmem_kind kind, int32_t descriptor, size_t mapped_size,
                   usmem_be_address* out);
void unmap_shareable(usmem_be_handle device, const usmem_be_address* memory, size_t mapped_size);

}  // namespace usm::builtin

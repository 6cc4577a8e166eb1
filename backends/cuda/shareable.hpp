// Device memory that other processes can map. <usmem/backend.h> explains each operation.
#pragma once

#include "cuda/memory.hpp"

namespace usm::cuda {

bool can_share(const Device& device);
// The device's UUID, as nvidia-smi prints it but for the dashes.
std::string sharing_id(const Device& device);

void allocate_shareable(Handle device, usmem_kind kind, size_t size, Address* out,
                        size_t* mapped_size, int32_t* descriptor);
void map_shareable(Handle device, usmem_kind kind, int32_t descriptor, size_t mapped_size,
                   Address* out);
void unmap_shareable(Handle device, const Address* memory, size_t mapped_size);

}  // namespace usm::cuda

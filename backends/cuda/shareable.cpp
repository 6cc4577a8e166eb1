// Through the virtual memory API. Unlike cuIpcGetMemHandle's, its memory is counted across
// processes, so it outlives an exporter that frees it or is killed.
#include "cuda/shareable.hpp"

#include <fcntl.h>

#include "os/descriptor.hpp"

namespace usm::cuda {
namespace {

constexpr size_t shareable_alignment = size_t{2} << 20;

// A mapping and an exported descriptor each hold the memory too, so this can go once they exist.
struct PhysicalMemory {
  PhysicalMemory() = default;
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory() {
    if (handle == 0) return;
    report_if_fails("releasing shareable memory",
                    [&] { check_release("cuMemRelease", driver.cuMemRelease(handle)); });
  }
  PhysicalHandle handle = 0;
};

Address map_physical(const Device& device, const PhysicalMemory& physical, size_t size) {
  DevicePointer start = 0;
  USM_CUDA_CALL(cuMemAddressReserve, &start, size, shareable_alignment, 0, 0);
  bool is_mapped = false;
  try {
    USM_CUDA_CALL(cuMemMap, start, size, 0, physical.handle, 0);
    is_mapped = true;
    const MemoryAccess access{{CU_MEM_LOCATION_TYPE_DEVICE, device.id()},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    USM_CUDA_CALL(cuMemSetAccess, start, size, &access, 1);
  } catch (const Error&) {
    if (is_mapped) driver.cuMemUnmap(start, size);
    driver.cuMemAddressFree(start, size);
    throw;
  }
  void* pointer = reinterpret_cast<void*>(start);
  return {pointer, 0, pointer, USMEM_KIND_DEVICE};
}

}  // namespace

bool can_share(const Device& device) {
  return driver.cuDeviceGetUuid_v2 != nullptr &&
         device.attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
         device.attribute(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
}

std::string sharing_id(const Device& device) {
  Uuid uuid{};
  USM_CUDA_CALL(cuDeviceGetUuid_v2, &uuid, device.id());
  std::string text = "GPU-";
  for (const unsigned char byte : uuid.bytes) {
    for (const int digit : {byte >> 4, byte & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

void allocate_shareable(Handle handle, usmem_kind /*kind*/, size_t size, Address* out,
                        size_t* mapped_size, int32_t* descriptor) {
  auto& device = as<Device>(handle);
  const Current current(device);
  const PhysicalProperties properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .handle_types = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device.id()}};
  size_t granule = 0;
  USM_CUDA_CALL(cuMemGetAllocationGranularity, &granule, &properties,
                CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  size = (size + granule - 1) / granule * granule;

  PhysicalMemory physical;
  USM_CUDA_CALL(cuMemCreate, &physical.handle, size, &properties, 0);
  int exported = -1;
  USM_CUDA_CALL(cuMemExportToShareableHandle, &exported, physical.handle,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  Descriptor file(exported);
  if (fcntl(exported, F_SETFD, FD_CLOEXEC) != 0) {
    fail(USMEM_ERROR_DRIVER, "CUDA exported an unusable descriptor: ", errno_text());
  }
  *out = map_physical(device, physical, size);
  *mapped_size = size;
  *descriptor = file.leak();
}

void map_shareable(Handle handle, usmem_kind /*kind*/, int32_t descriptor, size_t mapped_size,
                   Address* out) {
  auto& device = as<Device>(handle);
  const Current current(device);
  PhysicalMemory physical;
  USM_CUDA_CALL(cuMemImportFromShareableHandle, &physical.handle,
                reinterpret_cast<void*>(intptr_t{descriptor}),
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  *out = map_physical(device, physical, mapped_size);
}

void unmap_shareable(Handle device, const Address* memory, size_t mapped_size) {
  const Current current(as<Device>(device));
  const DevicePointer start = device_pointer(memory->pointer);
  check_release("cuMemUnmap", driver.cuMemUnmap(start, mapped_size));
  check_release("cuMemAddressFree", driver.cuMemAddressFree(start, mapped_size));
}

}  // namespace usm::cuda

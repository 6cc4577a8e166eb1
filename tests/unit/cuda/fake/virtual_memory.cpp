// Physical memory is a memory file, so that it really does pass between processes.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state.hpp"

namespace fake_cuda {
namespace {

constexpr size_t granule = size_t{2} << 20;

bool is_exportable(const PhysicalProperties& properties, const FakeContext& context) {
  return properties.type == CU_MEM_ALLOCATION_TYPE_PINNED &&
         properties.handle_types == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
         properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
         properties.location.id == context.device;
}

Result success_if(bool condition) { return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

}  // namespace

extern "C" {

Result cuDeviceGetUuid_v2(Uuid* uuid, int device) {
  *uuid = {{0xfa, 0xce, static_cast<unsigned char>(device)}};
  return CUDA_SUCCESS;
}

Result cuMemGetAllocationGranularity(size_t* out, const PhysicalProperties*, int) {
  *out = granule;
  return CUDA_SUCCESS;
}

Result cuMemCreate(PhysicalHandle* out, size_t size, const PhysicalProperties* properties, Flags) {
  return in_context([&](FakeContext& context) {
    if (size % granule != 0 || !is_exportable(*properties, context)) return success_if(false);
    if (size > device_bytes - context.used) return CUDA_ERROR_OUT_OF_MEMORY;
    const int file = memfd_create("fake-cuda", MFD_CLOEXEC);
    *out = file;
    // A real driver does not clear the memory either.
    return success_if(write(file, "left over", 9) == 9 && ftruncate(file, size) == 0);
  });
}

Result cuMemRelease(PhysicalHandle handle) { return success_if(close(handle) == 0); }

Result cuMemExportToShareableHandle(void* out, PhysicalHandle handle, int, Flags) {
  return success_if((*static_cast<int*>(out) = dup(handle)) >= 0);
}

Result cuMemImportFromShareableHandle(PhysicalHandle* out, void* descriptor, int) {
  const int file = dup(reinterpret_cast<intptr_t>(descriptor));
  *out = file;
  return success_if(file >= 0);
}

// The bytes lie in the second half of the range, so that the host faults on the first.
Result cuMemAddressReserve(DevicePointer* out, size_t size, size_t alignment, DevicePointer,
                           Flags) {
  void* range = mmap(nullptr, 2 * size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *out = (reinterpret_cast<DevicePointer>(range) + alignment - 1) / alignment * alignment;
  return CUDA_SUCCESS;
}

Result cuMemAddressFree(DevicePointer start, size_t size) {
  return success_if(munmap(reinterpret_cast<void*>(start), 2 * size) == 0);
}

Result cuMemMap(DevicePointer start, size_t size, size_t offset, PhysicalHandle handle, Flags) {
  struct stat about {};
  return success_if(offset == 0 && fstat(handle, &about) == 0 &&
                    static_cast<size_t>(about.st_size) == size &&
                    mmap(reinterpret_cast<void*>(start + size), size, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_FIXED, handle, 0) != MAP_FAILED);
}

Result cuMemSetAccess(DevicePointer start, size_t size, const MemoryAccess* access, size_t) {
  return in_context([&](FakeContext&) {
    state().regions[start] = {size, CU_MEMORYTYPE_DEVICE,     false, access->location.id,
                              size, ++state().last_region_id, true};
    return success_if(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  });
}

Result cuMemUnmap(DevicePointer start, size_t size) {
  return in_context([&](FakeContext&) {
    mprotect(reinterpret_cast<void*>(start + size), size, PROT_NONE);
    return success_if(state().regions.erase(start) == 1);
  });
}

}  // extern "C"
}  // namespace fake_cuda

#include "cuda/memory.hpp"

#include <algorithm>
#include <map>

#include "base/lock.hpp"
#include "base/process.hpp"
#include "cuda/fence.hpp"

namespace usm::cuda {
namespace {

// What logical contexts allocated. Everything else that the driver knows is the default one's.
class PrivateRanges {
 public:
  void add(DevicePointer base, size_t size, Context& owner) {
    const std::lock_guard guard(lock_);
    ranges_[base] = {size, &owner};
  }
  void remove(DevicePointer base) {
    const std::lock_guard guard(lock_);
    ranges_.erase(base);
  }
  const Context* owner(DevicePointer pointer) {
    const std::lock_guard guard(lock_);
    auto range = ranges_.upper_bound(pointer);
    if (range == ranges_.begin()) return &default_context();
    --range;
    return pointer - range->first < range->second.size ? range->second.owner : &default_context();
  }

 private:
  struct Range {
    size_t size;
    const Context* owner;
  };
  ShortLock lock_;
  std::map<DevicePointer, Range> ranges_;
};

bool is_pinned(usmem_kind kind) {
  return kind == USMEM_KIND_HOST || (kind == USMEM_KIND_SHARED && !host_can_touch_managed());
}

void* allocate_kind(usmem_kind kind, size_t size) {
  if (is_pinned(kind)) {
    void* pinned = nullptr;
    USM_CUDA_CALL(cuMemHostAlloc, &pinned, size, portable_and_mapped);
    return pinned;
  }
  DevicePointer pointer = 0;
  if (kind == USMEM_KIND_SHARED) {
    USM_CUDA_CALL(cuMemAllocManaged, &pointer, size, CU_MEM_ATTACH_GLOBAL);
  } else {
    USM_CUDA_CALL(cuMemAlloc_v2, &pointer, size);
  }
  return reinterpret_cast<void*>(pointer);
}

}  // namespace

bool host_can_touch_managed() {
  static const bool can = std::ranges::all_of(devices(), [](const Device* device) {
    return device->attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0;
  });
  return can;
}

void allocate(Handle context, Handle device, usmem_kind kind, size_t size, Address* out) {
  prepare_fences(as<Device>(device));
  const Current current(as<Device>(device));
  void* pointer = allocate_kind(kind, size);
  if (context != &default_context()) {
    immortal<PrivateRanges>().add(device_pointer(pointer), size, as<Context>(context));
  }
  *out = {pointer, 0, pointer, kind};
}

void free_allocation(Handle /*context*/, Handle device, const Address* memory, size_t /*size*/) {
  immortal<PrivateRanges>().remove(device_pointer(memory->base));
  const Current current(as<Device>(device));
  if (is_pinned(memory->kind)) {
    check_release("cuMemFreeHost", driver.cuMemFreeHost(memory->base));
  } else {
    check_release("cuMemFree", driver.cuMemFree_v2(device_pointer(memory->base)));
  }
}

void query_pointer(Handle context, const void* pointer, usmem_be_pointer_info* out) {
  *out = {};
  const DevicePointer address = device_pointer(pointer);
  if (address == 0 || immortal<PrivateRanges>().owner(address) != context) return;

  int type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  DevicePointer base = 0;
  size_t size = 0;
  int keys[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* values[] = {&type, &managed, &ordinal, &base, &size};
  // This call needs no current context, and succeeds with zeros for a pointer it does not know.
  USM_CUDA_CALL(cuPointerGetAttributes, std::size(keys), keys, values, address);
  if (managed) {
    out->kind = host_can_touch_managed() ? USMEM_KIND_SHARED : USMEM_KIND_DEVICE;
  } else if (type == CU_MEMORYTYPE_DEVICE) {
    out->kind = USMEM_KIND_DEVICE;
  } else if (type == CU_MEMORYTYPE_HOST) {
    out->kind = USMEM_KIND_HOST;
  } else {
    return;
  }
  if (out->kind != USMEM_KIND_HOST && ordinal >= 0) out->device = &device_at(ordinal);
  // Registered host memory may have its range at another address, as the device sees it.
  if (address - base < size) {
    out->base = reinterpret_cast<void*>(base);
    out->size = size;
  }
}

Device* other_card(const Device& near, const Address& memory) {
  if (memory.kind != USMEM_KIND_DEVICE || devices().size() == 1) return nullptr;
  const int ordinal =
      pointer_attribute<int>(device_pointer(memory.pointer), CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  return ordinal < 0 || ordinal == near.ordinal() ? nullptr : &device_at(ordinal);
}

}  // namespace usm::cuda

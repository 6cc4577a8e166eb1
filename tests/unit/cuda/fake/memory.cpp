// Allocations, copies and fills.
#include <sys/mman.h>

#include <cstring>

#include "state.hpp"

namespace fake_cuda {
namespace {

const std::pair<const DevicePointer, Region>* region_at(DevicePointer pointer) {
  auto above = state().regions.upper_bound(pointer);
  if (above == state().regions.begin()) return nullptr;
  --above;
  return pointer - above->first < above->second.size ? &*above : nullptr;
}

// Where the bytes really are. Null if they leave their allocation.
char* bytes_at(DevicePointer pointer, size_t size) {
  const auto* found = region_at(pointer);
  if (found == nullptr) return reinterpret_cast<char*>(pointer);
  if (pointer + size > found->first + found->second.size) return nullptr;
  return reinterpret_cast<char*>(pointer + found->second.shadow);
}

bool is_mapped_on(int device, DevicePointer pointer) {
  const auto* found = region_at(pointer);
  return !found || !found->second.is_virtual || found->second.device == device;
}

Result allocate_region(DevicePointer* out, size_t size, int type, bool managed) {
  return in_context([&](FakeContext& context) {
    if (const Result result = refuse_during_capture()) return result;
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    const bool hidden = type == CU_MEMORYTYPE_DEVICE && !managed;
    if (hidden && size > device_bytes - context.used) return CUDA_ERROR_OUT_OF_MEMORY;
    const size_t shadow = hidden ? (size + 65535) / 65536 * 65536 : 0;
    void* start = mmap(nullptr, shadow + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    mprotect(start, shadow, PROT_NONE);
    context.used += hidden ? size : 0;
    *out = reinterpret_cast<DevicePointer>(start);
    state().regions[*out] = {size, type, managed, context.device, shadow, ++state().last_region_id};
    return CUDA_SUCCESS;
  });
}

Result free_region(DevicePointer pointer, int type) {
  return in_context([&](FakeContext& context) {
    if (const Result result = refuse_during_capture()) return result;
    drain(context);
    const auto found = state().regions.find(pointer);
    if (found == state().regions.end() || found->second.type != type) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    const Region region = found->second;
    state().regions.erase(found);
    state().contexts[region.device].used -= region.shadow ? region.size : 0;
    munmap(reinterpret_cast<void*>(pointer), region.shadow + region.size);
    return CUDA_SUCCESS;
  });
}

Result copy_pitched(DevicePointer dst, size_t dst_pitch, DevicePointer src, size_t src_pitch,
                    size_t width, size_t rows, NativeStream handle,
                    NativeContext dst_context = nullptr, NativeContext src_context = nullptr) {
  return on_stream(handle, [&](FakeStream& stream) {
    const auto device_of = [&](NativeContext named) {
      return (named ? reinterpret_cast<FakeContext*>(named) : stream.context)->device;
    };
    if (!is_mapped_on(device_of(dst_context), dst) || !is_mapped_on(device_of(src_context), src)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    char* to = bytes_at(dst, (rows - 1) * dst_pitch + width);
    const char* from = bytes_at(src, (rows - 1) * src_pitch + width);
    if (to == nullptr || from == nullptr) return CUDA_ERROR_INVALID_VALUE;
    // A replay would read or write whatever is at a pageable address by then.
    if (stream.capture && !(region_at(dst) && region_at(src))) return invalidate(*stream.capture);
    stream.submit([=] {
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(to + row * dst_pitch, from + row * src_pitch, width);
      }
      return true;
    });
    return CUDA_SUCCESS;
  });
}

DevicePointer start_of(const PitchedSide& side) {
  const auto host = reinterpret_cast<DevicePointer>(side.host);
  return side.memory_type == CU_MEMORYTYPE_HOST ? host : side.device;
}

Result need_managed(DevicePointer pointer) {
  const auto* found = region_at(pointer);
  return found && found->second.managed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

void lock_managed(bool locked) {
  static const bool is_exclusive = is_set("FAKE_CUDA_NO_CONCURRENCY");
  if (!is_exclusive) return;
  for (const auto& [start, region] : state().regions) {
    if (!region.managed) continue;
    mprotect(reinterpret_cast<void*>(start), region.size,
             locked ? PROT_NONE : PROT_READ | PROT_WRITE);
  }
}

extern "C" {

Result cuMemGetInfo_v2(size_t* available, size_t* total) {
  return in_context([&](FakeContext& context) {
    *available = is_set("FAKE_CUDA_INTEGRATED") ? size_t{1} << 20 : device_bytes - context.used;
    *total = device_bytes;
    return CUDA_SUCCESS;
  });
}

Result cuMemAlloc_v2(DevicePointer* out, size_t size) {
  return allocate_region(out, size, CU_MEMORYTYPE_DEVICE, false);
}

Result cuMemAllocManaged(DevicePointer* out, size_t size, unsigned) {
  return allocate_region(out, size, CU_MEMORYTYPE_DEVICE, true);
}

Result cuMemHostAlloc(void** out, size_t size, unsigned) {
  DevicePointer pointer = 0;
  const Result result = allocate_region(&pointer, size, CU_MEMORYTYPE_HOST, false);
  *out = reinterpret_cast<void*>(pointer);
  return result;
}

Result cuMemFree_v2(DevicePointer pointer) { return free_region(pointer, CU_MEMORYTYPE_DEVICE); }

Result cuMemFreeHost(void* pointer) {
  return free_region(reinterpret_cast<DevicePointer>(pointer), CU_MEMORYTYPE_HOST);
}

Result cuPointerGetAttributes(unsigned count, int* keys, void** values, DevicePointer pointer) {
  const std::lock_guard guard(state().mutex);
  const auto* found = region_at(pointer);
  for (unsigned i = 0; found && i < count; ++i) {
    const auto answer = [&](int key, auto value) {
      if (keys[i] == key) std::memcpy(values[i], &value, sizeof value);
    };
    answer(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, found->second.type);
    answer(CU_POINTER_ATTRIBUTE_BUFFER_ID, found->second.id);
    answer(CU_POINTER_ATTRIBUTE_IS_MANAGED, int{found->second.managed});
    answer(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, found->second.device);
    answer(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, found->first);
    answer(CU_POINTER_ATTRIBUTE_RANGE_SIZE, found->second.size);
  }
  return CUDA_SUCCESS;
}

Result cuMemcpyAsync(DevicePointer dst, DevicePointer src, size_t size, NativeStream stream) {
  return copy_pitched(dst, 0, src, 0, size, 1, stream);
}

Result cuMemcpyPeerAsync(DevicePointer dst, NativeContext dst_context, DevicePointer src,
                         NativeContext src_context, size_t size, NativeStream stream) {
  return copy_pitched(dst, 0, src, 0, size, 1, stream, dst_context, src_context);
}

Result cuMemGetAccess(Flags* access, const MemoryLocation* location, DevicePointer pointer) {
  return in_context([&](FakeContext&) {
    const auto* found = region_at(pointer);
    if (!found || !found->second.is_virtual) return CUDA_ERROR_INVALID_VALUE;
    *access = is_mapped_on(location->id, pointer) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0;
    return CUDA_SUCCESS;
  });
}

Result cuMemcpyDtoH_v2(void* dst, DevicePointer src, size_t size) {
  const Result result = cuMemcpyAsync(reinterpret_cast<DevicePointer>(dst), src, size, nullptr);
  return result != CUDA_SUCCESS ? result : cuStreamSynchronize(nullptr);
}

Result cuMemcpy2DAsync_v2(const PitchedCopy* plan, NativeStream stream) {
  if (plan->src.pitch > max_pitch || plan->dst.pitch > max_pitch) return CUDA_ERROR_INVALID_VALUE;
  return copy_pitched(start_of(plan->dst), plan->dst.pitch, start_of(plan->src), plan->src.pitch,
                      plan->width, plan->rows, stream);
}

Result cuMemsetD8Async(DevicePointer dst, unsigned char value, size_t size, NativeStream handle) {
  return on_stream(handle, [&](FakeStream& stream) {
    char* to = region_at(dst) ? bytes_at(dst, size) : nullptr;
    if (to == nullptr || !is_mapped_on(stream.context->device, dst))
      return CUDA_ERROR_INVALID_VALUE;
    stream.submit([=] {
      std::memset(to, value, size);
      return true;
    });
    return CUDA_SUCCESS;
  });
}

Result cuMemPrefetchAsync(DevicePointer pointer, size_t, int, NativeStream stream) {
  return on_stream(stream, [&](FakeStream&) { return need_managed(pointer); });
}

Result cuMemAdvise(DevicePointer pointer, size_t, int, int) {
  return in_context([&](FakeContext&) { return need_managed(pointer); });
}

}  // extern "C"
}  // namespace fake_cuda

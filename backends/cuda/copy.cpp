// The memory operations that run on a queue.
#include <cstring>

#include "cuda/memory.hpp"
#include "cuda/queue.hpp"

namespace usm::cuda {
namespace {

PitchedSide pitched_side(const Address& address, size_t pitch) {
  if (address.kind == USMEM_KIND_UNKNOWN) {
    return {.memory_type = CU_MEMORYTYPE_HOST, .host = address.pointer, .pitch = pitch};
  }
  return {.memory_type = CU_MEMORYTYPE_UNIFIED,
          .device = device_pointer(address.pointer),
          .pitch = pitch};
}

// Only managed memory moves, and only on devices that page it in on demand.
bool takes_hints(const Queue& queue, const Address& memory) {
  return memory.kind == USMEM_KIND_SHARED &&
         queue.device().attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
}

}  // namespace

void copy(Handle handle, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  auto& queue = as<Queue>(handle);
  const bool waits = flags & USMEM_BE_WAIT;
  queue.submit([&](NativeStream stream) {
    const DevicePointer from = device_pointer(src->pointer);
    if (waits && queue.is_legacy() && src->kind == USMEM_KIND_DEVICE &&
        dst->kind == USMEM_KIND_UNKNOWN) {
      // This one call runs on the legacy stream and returns when the data has arrived.
      USM_CUDA_CALL(cuMemcpyDtoH_v2, dst->pointer, from, size);
      return;
    }
    USM_CUDA_CALL(cuMemcpyAsync, device_pointer(dst->pointer), from, size, stream);
    if (waits) USM_CUDA_CALL(cuStreamSynchronize, stream);
  });
}

void copy_rows(Handle handle, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  auto& queue = as<Queue>(handle);
  const size_t max_pitch = queue.device().attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  queue.submit([&](NativeStream stream) {
    if (dst_pitch <= max_pitch && src_pitch <= max_pitch) {
      const PitchedCopy plan{pitched_side(*src, src_pitch), pitched_side(*dst, dst_pitch), width,
                             rows};
      const Result result = driver.cuMemcpy2DAsync_v2(&plan, stream);
      // The driver is allowed to refuse a pitch that it did not choose itself.
      if (result != CUDA_ERROR_INVALID_VALUE) return check("cuMemcpy2DAsync", result);
    }
    for (size_t row = 0; row < rows; ++row) {
      USM_CUDA_CALL(cuMemcpyAsync, device_pointer(dst->pointer) + row * dst_pitch,
                    device_pointer(src->pointer) + row * src_pitch, width, stream);
    }
  });
}

void fill(Handle queue, const Address* dst, uint8_t value, size_t size) {
  as<Queue>(queue).submit([&](NativeStream stream) {
    if (dst->kind == USMEM_KIND_UNKNOWN) {
      USM_CUDA_CALL(cuStreamSynchronize, stream);
      std::memset(dst->pointer, value, size);
    } else {
      USM_CUDA_CALL(cuMemsetD8Async, device_pointer(dst->pointer), value, size, stream);
    }
  });
}

void prefetch(Handle handle, const Address* memory, size_t size) {
  auto& queue = as<Queue>(handle);
  if (!takes_hints(queue, *memory)) return;
  queue.submit([&](NativeStream stream) {
    USM_CUDA_CALL(cuMemPrefetchAsync, device_pointer(memory->pointer), size, queue.device().id(),
                  stream);
  });
}

void advise(Handle handle, const Address* memory, size_t size, int32_t advice) {
  if (advice == 0) return;  // dpctl's "no particular advice"
  if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY) {
    fail(USMEM_ERROR_INVALID_VALUE, "advice ", advice,
         " is unknown to CUDA; use 0 for none, or a CUmem_advise value from 1 to 6");
  }
  auto& queue = as<Queue>(handle);
  if (!takes_hints(queue, *memory)) return;
  const Current current(queue.device());
  USM_CUDA_CALL(cuMemAdvise, device_pointer(memory->pointer), size, advice, queue.device().id());
}

}  // namespace usm::cuda

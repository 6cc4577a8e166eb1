#include "memory.hpp"

#include <sys/mman.h>

#include "devices.hpp"
#include "queues.hpp"

namespace usm::sycl_be {
namespace {

using Kind = sycl::usm::alloc;

Kind sycl_kind(usmem_kind kind) {
  if (kind == USMEM_KIND_DEVICE) return Kind::device;
  return kind == USMEM_KIND_SHARED ? Kind::shared : Kind::host;
}

usmem_kind kind_from(Kind kind) {
  if (kind == Kind::device) return USMEM_KIND_DEVICE;
  if (kind == Kind::shared) return USMEM_KIND_SHARED;
  return kind == Kind::host ? USMEM_KIND_HOST : USMEM_KIND_UNKNOWN;
}

// A CPU device's memory is ordinary pages, and their first touch costs more than a copy.
// This is a hint, which a kernel without huge pages refuses harmlessly.
void ask_for_huge_pages(void* memory, size_t size) {
  constexpr uintptr_t huge_page = uintptr_t{2} << 20;
  const auto start = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t first = (start + huge_page - 1) / huge_page * huge_page;
  const uintptr_t last = (start + size) / huge_page * huge_page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
}

// SYCL does not tell an allocation's bounds, so OpenCL is asked where it is beneath.
void find_bounds(const Context& context, const void* pointer, usmem_be_pointer_info& out) {
  const auto& info = context.opencl_usm.clGetMemAllocInfoINTEL;
  if (!info) return;
  out.base = info.get<void*>(context.opencl_context, pointer, opencl::MEM_ALLOC_BASE_PTR_INTEL);
  out.size = info.get<size_t>(context.opencl_context, pointer, opencl::MEM_ALLOC_SIZE_INTEL);
}

bool is_on_host(const Address& address) {
  return address.kind == USMEM_KIND_UNKNOWN || address.kind == USMEM_KIND_HOST;
}

}  // namespace

void allocate(Handle context, Handle handle, usmem_kind kind, size_t size, Address* out) {
  const Device& device = as<Device>(handle);
  void* memory = checked("allocate", [&] {
    return sycl::aligned_alloc(allocation_alignment, size, device.native,
                               as<Context>(context).native, sycl_kind(kind));
  });
  if (memory == nullptr)
    fail(USMEM_ERROR_OUT_OF_MEMORY, "SYCL could not allocate ", size, " bytes");
  if (device.is_cpu) ask_for_huge_pages(memory, size);
  *out = {memory, 0, memory, kind};
}

void free_memory(Handle context, Handle, const Address* memory, size_t) {
  checked("free memory", [&] { sycl::free(memory->base, as<Context>(context).native); });
}

void query_pointer(Handle handle, const void* pointer, usmem_be_pointer_info* out) {
  const Context& context = as<Context>(handle);
  *out = {};
  checked("identify the pointer", [&] {
    out->kind = kind_from(sycl::get_pointer_type(pointer, context.native));
    if (out->kind == USMEM_KIND_UNKNOWN) return;
    find_bounds(context, pointer, *out);
    if (out->kind == USMEM_KIND_HOST) return;
    out->device = context.devices.size() == 1
                      ? context.devices[0]
                      : device_of(sycl::get_pointer_device(pointer, context.native));
  });
}

void copy(Handle queue, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  submit(
      as<Queue>(queue), "copy",
      [&](sycl::queue& native, const Events& after) {
        return native.memcpy(dst->pointer, src->pointer, size, after);
      },
      flags & USMEM_BE_WAIT);
}

void copy_rows(Handle queue, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  submit(as<Queue>(queue), "copy rows", [&](sycl::queue& native, const Events& after) {
    // Within an OpenCL device the extension runs a kernel, which only a SYCL compiler can build.
    if (native.get_backend() != sycl::backend::opencl || is_on_host(*dst) || is_on_host(*src)) {
      return native.ext_oneapi_memcpy2d(dst->pointer, dst_pitch, src->pointer, src_pitch, width,
                                        rows, after);
    }
    sycl::event last;
    for (size_t row = 0; row < rows; ++row) {
      last = native.memcpy(static_cast<char*>(dst->pointer) + row * dst_pitch,
                           static_cast<char*>(src->pointer) + row * src_pitch, width, after);
    }
    return last;
  });
}

void fill(Handle queue, const Address* dst, uint8_t value, size_t size) {
  submit(as<Queue>(queue), "fill", [&](sycl::queue& native, const Events& after) {
    return native.memset(dst->pointer, value, size, after);
  });
}

void prefetch(Handle queue, const Address* memory, size_t size) {
  submit(as<Queue>(queue), "prefetch", [&](sycl::queue& native, const Events& after) {
    return native.prefetch(memory->pointer, size, after);
  });
}

void advise(Handle queue, const Address* memory, size_t size, int32_t advice) {
  submit(as<Queue>(queue), "pass the advice on", [&](sycl::queue& native, const Events& after) {
    return native.mem_advise(memory->pointer, size, advice, after);
  });
}

}  // namespace usm::sycl_be

#include "memory.hpp"

#include <sys/mman.h>

#include <optional>

#include "contexts.hpp"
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
usmem_be_pointer_info identify(const Context& context, const void* pointer) {
  const auto& info = context.devices[0]->opencl_usm.clGetMemAllocInfoINTEL;
  if (!info) return {kind_from(sycl::get_pointer_type(pointer, context.native))};
  const opencl::cl_context owner = context.opencl_context;
  const auto type = info.get<opencl::cl_uint>(owner, pointer, opencl::MEM_ALLOC_TYPE_INTEL);
  const usmem_kind kind = type == opencl::MEM_TYPE_DEVICE_INTEL   ? USMEM_KIND_DEVICE
                          : type == opencl::MEM_TYPE_SHARED_INTEL ? USMEM_KIND_SHARED
                          : type == opencl::MEM_TYPE_HOST_INTEL   ? USMEM_KIND_HOST
                                                                  : USMEM_KIND_UNKNOWN;
  if (kind == USMEM_KIND_UNKNOWN) return {};
  return {kind, nullptr, info.get<void*>(owner, pointer, opencl::MEM_ALLOC_BASE_PTR_INTEL),
          info.get<size_t>(owner, pointer, opencl::MEM_ALLOC_SIZE_INTEL)};
}

bool is_on_host(const Address& address) {
  return address.kind == USMEM_KIND_UNKNOWN || address.kind == USMEM_KIND_HOST;
}

// Through the host, with each half on the device that holds the memory.
sycl::event copy_between_devices(sycl::queue& queue, const sycl::device& to, char* dst,
                                 const sycl::device& from, const char* src, size_t size) {
  constexpr size_t most_staged = size_t{8} << 20;
  const auto staging = std::make_shared<std::vector<char>>(std::min(size, most_staged));
  // In order, for the reason given at release_queue.
  sycl::queue reader(queue.get_context(), from, sycl::property::queue::in_order{});
  sycl::queue writer(queue.get_context(), to, sycl::property::queue::in_order{});
  sycl::event last = queue.ext_oneapi_submit_barrier();
  try {
    for (size_t done = 0; done < size; done += most_staged) {
      const size_t part = std::min(size - done, most_staged);
      last = reader.memcpy(staging->data(), src + done, part, last);
      last = writer.memcpy(dst + done, staging->data(), part, last);
    }
    reader.ext_oneapi_prod();
    writer.ext_oneapi_prod();
    return queue.submit([&](sycl::handler& command) {
      command.depends_on(last);
      command.host_task([staging] {});
    });
  } catch (const std::exception&) {
    last.wait();  // the parts that were queued still use the buffer
    throw;
  }
}

// The devices that must read and write for a copy, if the queue's own cannot do both.
std::optional<std::pair<Device*, Device*>> detour(Queue& queue, const Address& dst,
                                                  const Address& src) {
  if (!queue.wide_context) return std::nullopt;
  Device* near = device_of(queue.native.get_device());
  const auto holder = [&](const Address& side) {
    return is_on_host(side) ? near : owner_of(*queue.wide_context, side.pointer);
  };
  Device* to = holder(dst);
  Device* from = holder(src);
  // Between two OpenCL devices the runtime stages the copy itself, and frees its buffer with a
  // blocking call inside an event callback, which deadlocks.
  if (queue.native.get_backend() == sycl::backend::opencl) {
    if (to == from || is_on_host(dst) || is_on_host(src)) return std::nullopt;
    return std::pair(to, from);
  }
  // Peer access does not cover shared memory, which another device need not reach.
  const auto reaches = [&](const Address& side, Device* owner) {
    return owner == near || (side.kind == USMEM_KIND_DEVICE && gain_peer_access(*near, *owner));
  };
  if (reaches(dst, to) && reaches(src, from)) return std::nullopt;
  return std::pair(to, from);
}

sycl::event enqueue_copy(Queue& queue, const Address& dst, const Address& src, size_t size,
                         const Events& after) {
  if (const auto devices = detour(queue, dst, src)) {
    return copy_between_devices(queue.native, devices->first->native,
                                static_cast<char*>(dst.pointer), devices->second->native,
                                static_cast<const char*>(src.pointer), size);
  }
  return queue.native.memcpy(dst.pointer, src.pointer, size, after);
}

// Where the adapter has no 2-D copy within a device, the extension runs a kernel, which only a SYCL
// compiler can build. Level Zero's has none, and its copy is faulty with pageable memory.
bool takes_rows_at_once(sycl::backend backend, const Address& dst, const Address& src) {
  if (backend == sycl::backend::ext_oneapi_cuda || backend == sycl::backend::ext_oneapi_hip) {
    return true;
  }
  const bool is_pageable = dst.kind == USMEM_KIND_UNKNOWN || src.kind == USMEM_KIND_UNKNOWN;
  if (backend == sycl::backend::ext_oneapi_level_zero && is_pageable) return false;
  return is_on_host(dst) || is_on_host(src);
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
  checked("identify the pointer", [&] {
    *out = identify(context, pointer);
    if (out->kind == USMEM_KIND_DEVICE || out->kind == USMEM_KIND_SHARED) {
      out->device = owner_of(context, pointer);
    }
  });
}

void copy(Handle handle, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  Queue& queue = as<Queue>(handle);
  const auto work = [&](sycl::queue&, const Events& after) {
    return enqueue_copy(queue, *dst, *src, size, after);
  };
  submit(queue, "copy", work, flags & USMEM_BE_WAIT);
}

void copy_rows(Handle queue, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  submit(as<Queue>(queue), "copy rows", [&](sycl::queue& native, const Events& after) {
    if (takes_rows_at_once(native.get_backend(), *dst, *src) &&
        !detour(as<Queue>(queue), *dst, *src)) {
      return native.ext_oneapi_memcpy2d(dst->pointer, dst_pitch, src->pointer, src_pitch, width,
                                        rows, after);
    }
    sycl::event last;
    for (size_t row = 0; row < rows; ++row) {
      last = enqueue_copy(as<Queue>(queue), be::advance(*dst, row * dst_pitch),
                          be::advance(*src, row * src_pitch), width, after);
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

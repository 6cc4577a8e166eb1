// Memory, by handle and by address, and its pools.
#include "capi/barrier.hpp"
#include "copy/copy.hpp"
#include "memory/import.hpp"
#include "memory/pool/pool.hpp"
#include "memory/raw.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

Memory allocate_checked(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment) {
  // The runtime's alignment is signed, and would take a huge one for the default.
  if (alignment > INT64_MAX) {
    fail(USMEM_ERROR_INVALID_VALUE, "'alignment' is ", alignment,
         "; use 0, or a power of two up to 2 MiB");
  }
  return allocate(get(queue), checked_kind(kind), size, static_cast<int64_t>(alignment));
}

Bytes host_bytes(const void* host, size_t size) {
  if (size != 0) need(static_cast<const char*>(host), "host");
  return Bytes(host);
}

Memory view_any_pointer(usmem_queue queue, const void* pointer, size_t size) {
  const bool owned = query_pointer(get(queue).context(), pointer).kind != USMEM_KIND_UNKNOWN;
  // Memory of another of our contexts may not be the host's to touch.
  if (const Ref<Allocation> other = owned ? nullptr : find_allocation(pointer)) {
    const Ref<Queue> its_queue = Queue::for_device(other->context(), other->device());
    return view_of(wrap(its_queue.get()), const_cast<void*>(pointer), size, false, {});
  }
  return view_of(owned ? queue : nullptr, const_cast<void*>(pointer), size, false, {});
}

Pool& checked_pool(usmem_queue queue, usmem_kind kind) {
  return pool_of(get(queue), checked_kind(kind));
}

}  // namespace

usmem_status usmem_allocate(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                            usmem_memory* out) {
  return barrier(
      [&] { new (&need(out, "out")) Memory(allocate_checked(queue, kind, size, alignment)); });
}

usmem_status usmem_memory_wrap(usmem_queue queue, void* pointer, size_t size, int32_t readonly,
                               usmem_release_fn release, void* owner, usmem_memory* out) {
  return barrier([&] {
    Owner held(owner, release);
    usmem_memory& result = need(out, "out");
    put(result, view_of(queue, pointer, size, readonly != 0, std::move(held)));
  });
}

usmem_status usmem_memory_retain(const usmem_memory* memory, usmem_memory* out) {
  return barrier([&] { put(need(out, "out"), get(memory)); });
}

usmem_status usmem_memory_slice(const usmem_memory* memory, size_t offset, size_t size,
                                usmem_memory* out) {
  return barrier([&] { put(need(out, "out"), get(memory).slice(offset, size)); });
}

void usmem_memory_release(usmem_memory* memory) {
  if (memory == nullptr) return;
  // Moved out first: an owner's callback must find the handle null already.
  const Memory released = std::move(*reinterpret_cast<Memory*>(memory));
}

usmem_status usmem_memory_describe(const usmem_memory* memory, usmem_memory_info* out) {
  return barrier([&] {
    const Memory& held = get(memory);
    need(out, "out") = {.size = held.nbytes,
                        .kind = held.kind(),
                        .readonly = held.readonly,
                        .host_accessible = held.is_host_accessible(),
                        .queue = wrap(held.queue.get()),
                        .context = wrap(&held.queue->context()),
                        .device = wrap(&held.allocation->device())};
  });
}

usmem_status usmem_memory_pointer(const usmem_memory* memory, usmem_queue consumer, void** out) {
  return barrier([&] {
    void*& result = need(out, "out");
    const Memory& held = get(memory);
    void* pointer = held.nbytes == 0 ? held.pointer() : required_pointer(held);
    hand_over(held, consumer);
    result = pointer;
  });
}

usmem_status usmem_memory_read(const usmem_memory* memory, void* host, size_t size) {
  return barrier([&] { copy_bytes(host_bytes(host, size), get(memory), size); });
}

usmem_status usmem_memory_write(const usmem_memory* memory, const void* host, size_t size) {
  return barrier([&] { copy_bytes(get(memory), host_bytes(host, size), size); });
}

usmem_status usmem_memory_copy(const usmem_memory* dst, const usmem_memory* src, size_t size) {
  return barrier([&] { copy_bytes(get(dst, "dst"), get(src, "src"), size); });
}

usmem_status usmem_memory_fill(const usmem_memory* memory, uint8_t value) {
  return barrier([&] { fill_bytes(get(memory), value); });
}

usmem_status usmem_memory_prefetch(const usmem_memory* memory, usmem_queue queue) {
  return barrier([&] { prefetch(get(queue), get(memory)); });
}

usmem_status usmem_memory_advise(const usmem_memory* memory, usmem_queue queue, int32_t advice) {
  return barrier([&] { advise(get(queue), get(memory), advice); });
}

usmem_status usmem_memory_copy_async(const usmem_memory* dst, const usmem_memory* src, size_t size,
                                     usmem_queue queue, const usmem_event* depends, size_t count,
                                     usmem_event* event) {
  return barrier([&] {
    put(event, copy_bytes_async(get(dst, "dst"), get(src, "src"), size, unwrap(queue),
                                events_of(depends, count)));
  });
}

usmem_status usmem_memory_fill_async(const usmem_memory* memory, uint8_t value, usmem_queue queue,
                                     const usmem_event* depends, size_t count, usmem_event* event) {
  return barrier([&] {
    put(event, fill_bytes_async(get(memory), value, unwrap(queue), events_of(depends, count)));
  });
}

usmem_status usmem_malloc(usmem_queue queue, usmem_kind kind, size_t size, size_t alignment,
                          void** out) {
  return barrier([&] {
    void*& result = need(out, "out");
    Memory memory = allocate_checked(queue, kind, size, alignment);
    export_to_host(memory);
    result = keep_raw(std::move(memory));
  });
}

usmem_status usmem_free(void* pointer) {
  return barrier([&] {
    if (pointer != nullptr && !take_raw(pointer)) {
      fail(USMEM_ERROR_INVALID_VALUE, pointer, " is not from usmem_malloc, or was freed already");
    }
  });
}

usmem_status usmem_memcpy(usmem_queue queue, void* dst, const void* src, size_t size) {
  return barrier([&] {
    Queue& runner = get(queue);
    if (size == 0) return;
    copy_bytes(view_any_pointer(queue, dst, size), view_any_pointer(queue, src, size), size,
               &runner);
  });
}

usmem_status usmem_memcpy_async(usmem_queue queue, void* dst, const void* src, size_t size,
                                const usmem_event* depends, size_t count, usmem_event* event) {
  return barrier([&] {
    Queue& runner = get(queue);
    const std::vector<Event> after = events_of(depends, count);
    if (size == 0) return put(event, runner.barrier(after));
    put(event, copy_bytes_async(view_any_pointer(queue, dst, size),
                                view_any_pointer(queue, src, size), size, &runner, after));
  });
}

usmem_status usmem_pointer_describe(usmem_context context, const void* pointer,
                                    usmem_pointer_info* out) {
  return barrier([&] {
    const PointerInfo info = query_pointer(get(context), pointer);
    need(out, "out") = {info.kind, wrap(info.device), info.base, info.size};
  });
}

usmem_status usmem_pool_describe(usmem_queue queue, usmem_kind kind, usmem_pool_info* out) {
  return barrier([&] {
    Pool& pool = checked_pool(queue, kind);
    const PoolStats stats = pool.stats();
    need(out, "out") = {.in_use = stats.in_use,
                        .reserved = stats.reserved,
                        .peak = stats.peak,
                        .allocations = stats.allocations,
                        .driver_allocations = stats.driver_allocations,
                        .limit = pool.limit().value_or(USMEM_NO_LIMIT),
                        .budget = pool.budget()};
  });
}

usmem_status usmem_pool_set_limit(usmem_queue queue, usmem_kind kind, size_t limit) {
  return barrier([&] {
    checked_pool(queue, kind)
        .set_limit(limit == USMEM_NO_LIMIT ? std::nullopt : std::optional(limit));
  });
}

usmem_status usmem_pool_set_budget(usmem_queue queue, usmem_kind kind, size_t budget) {
  return barrier([&] { checked_pool(queue, kind).set_budget(budget); });
}

usmem_status usmem_pool_trim(usmem_queue queue, usmem_kind kind, size_t* freed) {
  return barrier([&] {
    const size_t bytes = checked_pool(queue, kind).trim();
    if (freed != nullptr) *freed = bytes;
  });
}

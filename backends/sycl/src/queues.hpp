// Queues, the order of their work, and events.
#pragma once

#include <atomic>

#include "objects.hpp"

namespace usm::sycl_be {

// Each gives a new reference.
Queue* adopt_queue(const sycl::queue& native);
Event* event_of(const sycl::event& native, const std::shared_ptr<AsyncErrors>& errors = nullptr);

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out);
void release_queue(Handle queue);
usmem_be_value query_queue(const Queue& queue, std::string_view key);
usmem_be_value query_event(const Event& event, std::string_view key);

void record(Handle queue, Handle* event);
void wait(Handle event, int64_t timeout_ns, int32_t* done);
void order_after(Handle queue, Handle event);

// Blocks, and throws if the work failed.
void finish(sycl::event event, AsyncErrors* errors);

using Events = std::vector<sycl::event>;

// `work(queue, after)` submits a command behind those events, and returns its event. On an
// out-of-order queue, barriers put it behind all earlier work and ahead of all later work, whoever
// submits that. The first is named as an event too, because the runtime lets a copy or a fill
// overtake a barrier that is waiting for a host task.
template <class Work>
void submit(Queue& queue, const char* what, Work work, bool blocking = false,
            usmem_status on_failure = USMEM_ERROR_DRIVER) {
  const auto run = [&] {
    Events after;
    if (!queue.in_order) {
      std::atomic_ref(queue.was_used).store(true, std::memory_order_relaxed);
      after.push_back(queue.native.ext_oneapi_submit_barrier());
    }
    const sycl::event event = work(queue.native, after);
    if (blocking) return finish(event, queue.errors.get());
    if (!queue.in_order) queue.native.ext_oneapi_submit_barrier();
    queue.native.ext_oneapi_prod();
  };
  checked(what, run, on_failure);
}

}  // namespace usm::sycl_be

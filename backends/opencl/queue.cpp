#include "opencl/queue.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "base/blocking.hpp"

namespace usm::opencl {
namespace {

struct DefaultQueues {
  std::mutex lock;
  std::map<std::pair<Context*, Device*>, Ref<Queue>> of_device;
};

Ref<Queue> create_queue(Context& context, Device& device, uint32_t flags) {
  const cl_ulong properties = (flags & USMEM_QUEUE_PROFILING) != 0 ? QUEUE_PROFILING_ENABLE : 0;
  auto queue = make_ref<Queue>();
  queue->context = context;
  queue->device = &device;
  queue->native =
      HeldQueue(api.clCreateCommandQueue.create(context.native.get(), device.id, properties));
  queue->properties = flags & (USMEM_QUEUE_PROFILING | USMEM_QUEUE_IN_ORDER);
  return Queue::enrol(queue);
}

}  // namespace

Ref<Queue> Queue::open(Context& context, Device& device, uint32_t flags) {
  if ((flags & USMEM_BE_DEFAULT) == 0) return create_queue(context, device, flags);
  auto& defaults = immortal<DefaultQueues>();
  const std::lock_guard lock(defaults.lock);
  Ref<Queue>& queue = defaults.of_device[{&context, &device}];
  if (!queue) queue = create_queue(context, device, flags);
  return queue;
}

Ref<Queue> Queue::adopt(cl_command_queue native) {
  if (Ref<Queue> known = find(native)) return known;
  const auto& info = api.clGetCommandQueueInfo;
  const auto properties = info.get<cl_ulong>(native, QUEUE_PROPERTIES);
  auto queue = make_ref<Queue>();
  queue->context = Context::adopt(info.get<cl_context>(native, QUEUE_CONTEXT));
  queue->device = &device_for(info.get<cl_device_id>(native, QUEUE_DEVICE));
  queue->is_out_of_order = (properties & QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  if (!queue->is_out_of_order) queue->properties |= USMEM_QUEUE_IN_ORDER;
  if ((properties & QUEUE_PROFILING_ENABLE) != 0) queue->properties |= USMEM_QUEUE_PROFILING;
  queue->is_shared = true;
  api.clRetainCommandQueue(native);
  queue->native = HeldQueue(native);
  return enrol(queue);
}

cl_command_queue Queue::next() {
  // A barrier waits for the events of all earlier commands, other libraries' too.
  if (is_out_of_order) api.clEnqueueBarrierWithWaitList(native.get(), 0U, nullptr, nullptr);
  return native.get();
}

void Queue::submit() {
  ++submitted_;
  // The owner's later commands must not overtake ours either.
  api.clFlush(next());
}

void Queue::note_complete(uint64_t count) {
  uint64_t seen = completed_;
  while (seen < count && !completed_.compare_exchange_weak(seen, count)) {
  }
}

void Queue::finish() {
  if (is_idle()) return;
  const uint64_t count = submitted_;
  api.clFinish(native.get());
  note_complete(count);
}

Ref<Event> Event::record(Queue& queue) {
  auto event = make_ref<Event>();
  event->context = queue.context;
  event->queue = queue;
  event->count = queue.submitted();
  event->follows_pageable_write = queue.device->is_discrete && queue.may_be_writing_pageable();
  api.clEnqueueMarkerWithWaitList(queue.native.get(), 0U, nullptr, event->native.receive());
  api.clFlush(queue.native.get());
  return enrol(event);
}

Ref<Event> Event::adopt(cl_event native) {
  if (Ref<Event> known = find(native)) return known;
  auto event = make_ref<Event>();
  event->context = Context::adopt(api.clGetEventInfo.get<cl_context>(native, EVENT_CONTEXT));
  api.clRetainEvent(native);
  event->native = HeldEvent(native);
  // Looking at an event does not start its command. A user event has no queue.
  if (api.clGetEventInfo.get<cl_int>(native, EVENT_COMMAND_EXECUTION_STATUS) > 0) {
    auto* queue = api.clGetEventInfo.get<cl_command_queue>(native, EVENT_COMMAND_QUEUE);
    if (queue != nullptr) api.clFlush(queue);
  }
  return enrol(event);
}

bool Event::poll() {
  cl_event event = native.get();
  const auto status = api.clGetEventInfo.get<cl_int>(event, EVENT_COMMAND_EXECUTION_STATUS);
  if (status < 0) fail_call("queued OpenCL work (as clGetEventInfo reports)", status);
  if (status != static_cast<cl_int>(COMPLETE)) return false;
  // Returns at once. Only this call, and not the status, makes the work's writes visible.
  api.clWaitForEvents(1U, &event);
  if (queue) queue->note_complete(count);
  return true;
}

// OpenCL has no timed wait, and some runtimes deliver callbacks many milliseconds late. Pauses
// that grow with the time waited add a sixteenth at most, and leave the cores to a CPU device.
bool Event::wait(int64_t timeout_ns) {
  using std::chrono::nanoseconds;
  constexpr nanoseconds busy_for{200'000};
  constexpr nanoseconds longest_pause{500'000};
  const auto start = std::chrono::steady_clock::now();
  while (!poll()) {
    const nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited.count() >= timeout_ns) return false;
    if (waited < busy_for) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 16, longest_pause));
    }
  }
  return true;
}

void Event::hold_back(Queue& waiter) {
  if (context != waiter.context) {
    fail(USMEM_ERROR_INVALID_VALUE, "an OpenCL queue can wait only for events of its own context");
  }
  // On NVIDIA's runtime, work behind a barrier can read pageable memory before a download to it has
  // arrived. Only a wait on the host is sure to see it.
  if (follows_pageable_write) {
    const Blocking blocking;
    while (!wait(50'000'000)) check_interrupt();
  }
  cl_event event = native.get();
  api.clEnqueueBarrierWithWaitList(waiter.next(), 1U, &event, nullptr);
  waiter.submit();
}

usmem_be_value Event::query(std::string_view key) const {
  if (key != "times") fail(USMEM_ERROR_UNSUPPORTED, "an OpenCL event has no property '", key, "'");
  std::vector<int64_t> times;
  for (const cl_uint what :
       {PROFILING_COMMAND_QUEUED, PROFILING_COMMAND_START, PROFILING_COMMAND_END}) {
    times.push_back(api.clGetEventProfilingInfo.get<int64_t>(native.get(), what));
  }
  return be::numbers_value(std::move(times));
}

}  // namespace usm::opencl

#include "cuda/event.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "base/blocking.hpp"
#include "base/process.hpp"
#include "base/weak_table.hpp"
#include "cuda/fence.hpp"

namespace usm::cuda {
namespace {

constexpr size_t max_spare_events = 256;
constexpr int64_t no_timeout = INT64_MAX;
constexpr int64_t interruptible_wait_ns = 50'000'000;

struct DeviceEvents {
  ShortLock spare_lock;
  std::vector<Event*> spare[2];  // untimed and timed

  // CUDA gives only differences, as floats, so times are measured from a recent event.
  std::mutex clock_mutex;
  Ref<Event> anchor;
};

DeviceEvents& events_of(const Device& device) {
  static auto* const all = new DeviceEvents[devices().size()];
  return all[device.ordinal()];
}

WeakTable<Event>& event_table() { return immortal<WeakTable<Event>>(); }

int64_t now_ns() {
  const auto since = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(since).count();
}

// Keeps the added latency to a small part of the time already waited.
void back_off(int64_t waited_ns) {
  if (waited_ns > 2'000'000) {
    std::this_thread::sleep_for(
        std::chrono::nanoseconds(std::min<int64_t>(waited_ns / 64, 500'000)));
  } else if (waited_ns > 50'000) {
    // Each query takes a lock that submitting threads need.
    const int64_t until = now_ns() + waited_ns / 64;
    while (now_ns() < until) std::this_thread::yield();
  }
}

}  // namespace

Ref<Event> Event::take(Device& device, bool timed) {
  DeviceEvents& events = events_of(device);
  Event* event = nullptr;
  {
    const std::lock_guard guard(events.spare_lock);
    if (auto& spare = events.spare[timed]; !spare.empty()) {
      event = spare.back();
      spare.pop_back();
    }
  }
  if (event != nullptr) {
    event->revive();
  } else {
    NativeEvent native = nullptr;
    USM_CUDA_CALL(cuEventCreate, &native, timed ? 0 : CU_EVENT_DISABLE_TIMING);
    event = new Event(&device, native, timed);
  }
  if (timed) {
    event->submitted_ns_ = now_ns();
    event->completed_ns_.reset();
  }
  return Ref<Event>::adopt(event);
}

Ref<Event> Event::adopt(NativeEvent native) {
  if (Ref<Event> known = event_table().find(native)) return known;
  check_foreign_handle(native, "event");
  const auto event = Ref<Event>::adopt(new Event(nullptr, native, false));
  event->shared_ = true;
  return event_table().enter(native, event);
}

Ref<Event> Event::fence(Device& device) {
  auto event = Ref<Event>::adopt(new Event(&device, nullptr, false));
  event->fence_ = start_fence(device);
  return event;
}

void Event::dispose() noexcept {
  if (shared_) {
    event_table().remove(native_, this);
  } else if (!is_fence()) {
    DeviceEvents& events = events_of(*device_);
    const std::lock_guard guard(events.spare_lock);
    if (events.spare[timed_].size() < max_spare_events) return events.spare[timed_].push_back(this);
  }
  delete this;
}

Event::~Event() {
  if (device_ == nullptr || is_fence()) return;
  report_if_fails("destroying a CUDA event", [this] {
    const Current current(*device_);
    const Result result = driver.cuEventDestroy_v2(native_);
    if (!is_sticky(result)) check_release("cuEventDestroy", result);
  });
}

NativeEvent Event::share_native() {
  if (!shared_.exchange(true)) event_table().replace(native_, this);
  return native_;
}

bool Event::poll() {
  if (is_fence()) return has_passed_fence(*device_, fence_);
  const RelaxedCapture relaxed;
  const Result result = driver.cuEventQuery(native_);
  if (result == CUDA_ERROR_NOT_READY) return false;
  check("cuEventQuery", result);
  return true;
}

bool Event::wait(int64_t timeout_ns) {
  if (poll()) return true;
  if (is_fence() && timeout_ns > 0) hurry_fence(*device_, fence_);
  const int64_t start = now_ns();
  for (int64_t waited = 0; waited < timeout_ns; waited = now_ns() - start) {
    back_off(waited);
    if (poll()) return true;
  }
  return false;
}

std::pair<int64_t, int64_t> Event::times() {
  if (!timed_) {
    fail(USMEM_ERROR_UNSUPPORTED,
         "this CUDA event has no times; make its queue with property='enable_profiling'");
  }
  wait(no_timeout);
  DeviceEvents& events = events_of(*device_);
  const std::lock_guard guard(events.clock_mutex);
  if (!completed_ns_) {
    const Current current(*device_);
    float milliseconds = 0;
    USM_CUDA_CALL(cuEventElapsedTime, &milliseconds, events.anchor->native_, native_);
    completed_ns_ = *events.anchor->completed_ns_ + std::llround(double{milliseconds} * 1e6);
    if (std::abs(milliseconds) > 250) events.anchor = *this;
  }
  // The two clocks drift apart.
  return {std::min(submitted_ns_, *completed_ns_), *completed_ns_};
}

void start_clock(Queue& queue) {
  DeviceEvents& events = events_of(queue.device());
  const std::lock_guard guard(events.clock_mutex);
  if (events.anchor) return;
  Handle handle = nullptr;
  record(&queue, &handle);
  auto anchor = Ref<Event>::adopt(&as<Event>(handle));
  anchor->wait(no_timeout);
  anchor->completed_ns_ = now_ns();
  events.anchor = std::move(anchor);
}

void record(Handle handle, Handle* out) {
  auto& queue = as<Queue>(handle);
  Ref<Event> event;
  queue.submit([&](NativeStream stream) {
    event = Event::take(queue.device(), queue.properties() & USMEM_QUEUE_PROFILING);
    USM_CUDA_CALL(cuEventRecord, event->native(), stream);
    // Another thread may have begun a capture just now, which a query of the event would break.
    if (!queue.is_legacy()) refuse_capture(stream);
  });
  *out = event.leak();
}

void record_device(Handle /*context*/, Handle device, Handle* out) {
  *out = Event::fence(as<Device>(device)).leak();
}

void wait(Handle event, int64_t timeout_ns, int32_t* done) {
  *done = as<Event>(event).wait(timeout_ns);
}

void order_after(Handle queue, Handle handle) {
  auto& event = as<Event>(handle);
  if (event.is_fence()) {
    const Blocking blocking;
    while (!event.wait(interruptible_wait_ns)) check_interrupt();
    return;
  }
  as<Queue>(queue).submit(
      [&](NativeStream stream) { USM_CUDA_CALL(cuStreamWaitEvent, stream, event.native(), 0); });
}

}  // namespace usm::cuda

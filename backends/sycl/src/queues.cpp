#include "queues.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <thread>

#include "contexts.hpp"
#include "devices.hpp"

namespace usm::sycl_be {
namespace {

using namespace std::chrono_literals;

Queue* make_queue(const Context& context, const Device& device, uint32_t properties) {
  namespace property = sycl::property::queue;
  const sycl::property_list list =
      properties & USMEM_QUEUE_PROFILING
          ? sycl::property_list{property::in_order{}, property::enable_profiling{}}
          : sycl::property_list{property::in_order{}};
  auto errors = std::make_shared<AsyncErrors>();
  const sycl::queue native(
      context.native, device.native,
      [errors](const sycl::exception_list& raised) { errors->add(raised); }, list);
  const auto make = [&] {
    return std::make_shared<Queue>(
        Queue{native, properties, true, errors, describe_if_wide(context.native)});
  };
  return Registry<Queue>::open(native, make).get();
}

// SYCL has no default queue, so the first one asked for is kept.
Queue* default_queue(const Context& context, const Device& device) {
  static std::mutex mutex;
  static auto* const queues = new std::map<std::pair<const Context*, const Device*>, Queue*>;
  const std::lock_guard lock(mutex);
  Queue*& queue = (*queues)[{&context, &device}];
  if (queue == nullptr) {
    context_of(context.native);  // keeps the key's address from being used again
    queue = make_queue(context, device, 0);
  }
  return adopt_queue(queue->native);
}

bool is_over(const sycl::event& event) {
  using Status = sycl::info::event_command_status;
  const Status status = event.get_info<sycl::info::event::command_execution_status>();
  // Failed work has a status of its own, which SYCL does not name.
  return status != Status::submitted && status != Status::running;
}

// SYCL has no timed wait. Sleeping for a sixteenth of the time spent bounds the added delay.
bool poll_for(const sycl::event& event, std::chrono::nanoseconds timeout) {
  if (is_over(event)) return true;
  const auto began = std::chrono::steady_clock::now();
  for (std::chrono::nanoseconds spent{0}; spent < timeout;
       spent = std::chrono::steady_clock::now() - began) {
    if (spent < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(spent / 16, 500us));
    }
    if (is_over(event)) return true;
  }
  return false;
}

}  // namespace

AsyncErrors::~AsyncErrors() {
  if (!text_.empty()) std::fprintf(stderr, "usmem: queued SYCL work failed: %s\n", text_.c_str());
}

void AsyncErrors::add(const sycl::exception_list& errors) {
  const std::lock_guard lock(mutex_);
  for (const std::exception_ptr& error : errors) {
    if (!text_.empty()) text_ += "; ";
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& known) {
      text_ += known.what();
    } catch (...) {
      text_ += "an exception of an unknown type";
    }
  }
}

void AsyncErrors::raise() {
  const std::lock_guard lock(mutex_);
  if (!text_.empty())
    fail(USMEM_ERROR_DRIVER, "queued SYCL work failed: ", std::exchange(text_, {}));
}

Queue* adopt_queue(const sycl::queue& native) {
  const auto make = [&] {
    const bool profiling = native.has_property<sycl::property::queue::enable_profiling>();
    const uint32_t properties =
        (native.is_in_order() ? USMEM_QUEUE_IN_ORDER : 0) | (profiling ? USMEM_QUEUE_PROFILING : 0);
    return std::make_shared<Queue>(Queue{native, properties, native.is_in_order(), nullptr,
                                         describe_if_wide(native.get_context())});
  };
  return Registry<Queue>::open(native, make).get();
}

Event* event_of(const sycl::event& native, const std::shared_ptr<AsyncErrors>& errors) {
  const auto make = [&] { return std::make_shared<Event>(Event{native, errors}); };
  return Registry<Event>::open(native, make).get();
}

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out) {
  *out = checked("make a queue", [&] {
    if (flags & USMEM_BE_DEFAULT) return default_queue(as<Context>(context), as<Device>(device));
    return make_queue(as<Context>(context), as<Device>(device), flags);
  });
}

// Intel's CPU runtime deadlocks if an out-of-order queue goes while a worker thread is still
// disposing of its last command, which it does after that command is complete. So such a queue is
// kept until two sweeps, a second or more apart, have found it idle.
void release_queue(Handle handle) {
  const std::shared_ptr<Queue> last = Registry<Queue>::release(handle);
  if (!last || !last->was_used) return;

  using Clock = std::chrono::steady_clock;
  static std::mutex mutex;
  static auto* const was_idle = new std::unordered_map<sycl::queue, bool>;
  static Clock::time_point next_sweep;
  const std::lock_guard lock(mutex);
  const Clock::time_point now = Clock::now();
  (*was_idle)[last->native] = false;
  if (now < next_sweep) return;
  next_sweep = now + 1s;
  for (auto kept = was_idle->begin(); kept != was_idle->end();) {
    const bool idle = kept->first.ext_oneapi_empty();
    if (idle && kept->second) {
      kept = was_idle->erase(kept);
    } else {
      (kept++)->second = idle;
    }
  }
}

usmem_be_value query_queue(const Queue& queue, std::string_view key) {
  if (key == "properties") return be::number_value(queue.properties);
  if (key == "device") return device_list({queue.native.get_device()});
  if (key != "context") fail_unknown_key("queue", key);
  return be::number_value(be::handle_number(context_of(queue.native.get_context())));
}

usmem_be_value query_event(const Event& event, std::string_view key) {
  namespace when = sycl::info::event_profiling;
  if (key != "times") fail_unknown_key("event", key);
  const auto read = [&] {
    return be::numbers_value(
        {static_cast<int64_t>(event.native.get_profiling_info<when::command_submit>()),
         static_cast<int64_t>(event.native.get_profiling_info<when::command_start>()),
         static_cast<int64_t>(event.native.get_profiling_info<when::command_end>())});
  };
  return checked("time the event", read, USMEM_ERROR_UNSUPPORTED);
}

void record(Handle handle, Handle* event) {
  Queue& queue = as<Queue>(handle);
  *event = checked("record an event", [&] {
    const sycl::event barrier = queue.native.ext_oneapi_submit_barrier();
    queue.native.ext_oneapi_prod();
    return event_of(barrier, queue.errors);
  });
}

void finish(sycl::event event, AsyncErrors* errors) {
  // A stranger's queue may have SYCL's default handler, which ends the process. Its asynchronous
  // errors stay with it, for its maker to collect.
  if (errors == nullptr) return event.wait();
  event.wait_and_throw();
  errors->raise();
}

void wait(Handle handle, int64_t timeout_ns, int32_t* done) {
  const Event& event = as<Event>(handle);
  checked("complete the work", [&] {
    *done = poll_for(event.native, std::chrono::nanoseconds(timeout_ns));
    if (*done) finish(event.native, event.errors.get());
  });
}

void order_after(Handle queue, Handle event) {
  checked("order a queue behind an event", [&] {
    sycl::queue& native = as<Queue>(queue).native;
    native.ext_oneapi_submit_barrier({as<Event>(event).native});
    native.ext_oneapi_prod();
  });
}

}  // namespace usm::sycl_be

// The built-in CPU back end: every kind is ordinary pages, and work runs on host threads.
#include <chrono>
#include <mutex>

#include "base/error.hpp"
#include "base/workers.hpp"
#include "builtin/devices.hpp"
#include "builtin/pages.hpp"
#include "builtin/shareable.hpp"
#include "builtin/work_queue.hpp"
#include "copy/host/host_copy.hpp"
#include "roster.hpp"

namespace usm::builtin {
namespace {

using Handle = usmem_be_handle;

// Below this, waking the worker costs more than the work.
constexpr size_t inline_bytes = size_t{256} << 10;

struct QueueObject final : RefCounted {
  QueueObject(ContextObject& context, Handle device, uint32_t properties)
      : context(context), device(device), properties(properties) {}
  Ref<ContextObject> context;
  Handle device;
  uint32_t properties;
  Ref<WorkQueue> work = WorkQueue::create();
};

struct EventObject final : RefCounted {
  Ref<ContextObject> context;
  Ref<WorkQueue> work;
  uint64_t position = 0;
  int64_t submitted_ns = 0;  // 0 without profiling
  std::atomic<int64_t> completed_ns{0};
  std::string failure;  // under the work queue's lock
};

QueueObject& as_queue(Handle queue) { return *static_cast<QueueObject*>(queue); }

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Bad settings are refused here, and not by some later copy that is the first to need them.
void start() {
  host_copy_isa();
  if (environment("USMEM_NUM_THREADS")) thread_count();
}

usmem_be_value answer(int32_t type, Handle object, std::string_view key) {
  if (key == "shares_device" || key == "shares_shared" || key == "shares_host") {
    return be::number_value(1);
  }
  if (key == "sharing_id") return be::text_value("cpu");
  if (type == USMEM_BE_DEVICE) return describe_device(object, key);
  if (type == USMEM_BE_BACKEND && key == "devices") {
    return be::number_value(be::handle_number(whole_processor()));
  }
  if (type == USMEM_BE_CONTEXT && key == "devices") {
    return be::numbers_value(static_cast<ContextObject*>(object)->devices);
  }
  if (type == USMEM_BE_QUEUE && key == "device") {
    return be::number_value(be::handle_number(as_queue(object).device));
  }
  if (type == USMEM_BE_BACKEND && key == "notes") {
    return be::text_value(concat("copies use ", host_copy_isa()));
  }
  if (type == USMEM_BE_QUEUE && key == "properties") {
    return be::number_value(as_queue(object).properties);
  }
  if (type == USMEM_BE_QUEUE && key == "context") {
    return be::number_value(be::handle_number(Ref(as_queue(object).context).leak()));
  }
  if (type == USMEM_BE_EVENT && key == "times") {
    const auto& event = *static_cast<EventObject*>(object);
    if (event.submitted_ns == 0) fail(USMEM_ERROR_UNSUPPORTED, "its queue has no profiling");
    return be::numbers_value({event.submitted_ns, event.completed_ns, event.completed_ns});
  }
  fail(USMEM_ERROR_UNSUPPORTED, "the built-in CPU has no '", key, "'");
}

void query(int32_t type, Handle object, const char* key, usmem_be_value* out) {
  *out = answer(type, object, key);
}

void release(int32_t /*type*/, Handle object) { static_cast<RefCounted*>(object)->release(); }

void open_context(const Handle* devices, size_t count, uint32_t flags, Handle* out) {
  *out =
      flags & USMEM_BE_DEFAULT ? default_context_of(devices[0]) : new ContextObject(devices, count);
}

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out) {
  *out = new QueueObject(*static_cast<ContextObject*>(context), device, flags & ~USMEM_BE_DEFAULT);
}

void allocate(Handle /*context*/, Handle /*device*/, usmem_kind kind, size_t size,
              usmem_be_address* out) {
  void* pages = map_pages(size);
  *out = {pages, 0, pages, kind};
}

void deallocate(Handle /*context*/, Handle /*device*/, const usmem_be_address* memory,
                size_t size) {
  unmap_pages(memory->pointer, size);
}

void query_pointer(Handle /*context*/, const void* /*pointer*/, usmem_be_pointer_info* out) {
  *out = {};
}

template <class Work>
void run_or_submit(Handle queue, size_t size, bool wait, const Work& work) {
  WorkQueue& tasks = *as_queue(queue).work;
  if (wait) tasks.wait(tasks.submitted(), -1);
  if (wait || (size <= inline_bytes && tasks.is_idle())) {
    work();
  } else {
    tasks.submit(work);
  }
}

void copy(Handle queue, const usmem_be_address* dst, const usmem_be_address* src, size_t size,
          uint32_t flags) {
  run_or_submit(queue, size, flags & USMEM_BE_WAIT, [to = dst->pointer, from = src->pointer, size] {
    host_copy_bytes(to, from, size);
  });
}

void fill(Handle queue, const usmem_be_address* dst, uint8_t value, size_t size) {
  run_or_submit(queue, size, false,
                [to = dst->pointer, value, size] { host_fill_bytes(to, value, size); });
}

void record(Handle queue, Handle* out) {
  auto event = make_ref<EventObject>();
  event->context = as_queue(queue).context;
  event->work = as_queue(queue).work;
  if (as_queue(queue).properties & USMEM_QUEUE_PROFILING) {
    event->submitted_ns = now_ns();
    run_or_submit(queue, 0, false, [event] { event->completed_ns = now_ns(); });
  }
  event->position = event->work->submitted();
  *out = event.leak();
}

void wait(Handle handle, int64_t timeout_ns, int32_t* done) {
  auto& event = *static_cast<EventObject*>(handle);
  *done = event.work->wait(event.position, timeout_ns);
  if (!*done) return;
  const std::string failure = event.work->claim_failure(event.position, event.failure);
  if (!failure.empty()) fail(USMEM_ERROR_DRIVER, failure);
}

void order_after(Handle queue, Handle handle) {
  const auto& event = *static_cast<EventObject*>(handle);
  if (event.work->wait(event.position, 0)) return;
  as_queue(queue).work->submit(
      [earlier = event.work, position = event.position] { earlier->wait(position, -1); });
}

void run_on_host(Handle queue, usmem_be_task task, void* data) {
  as_queue(queue).work->submit([task, data] {
    if (const char* failure = task(data)) fail(USMEM_ERROR_DRIVER, failure);
  });
}

}  // namespace
}  // namespace usm::builtin

const usmem_backend& usm::builtin_table() {
  using be::entry;
  static constexpr usmem_backend table{.size = sizeof(usmem_backend),
                                       .last_error = be::last_error,
                                       .start = entry<builtin::start>,
                                       .query = entry<builtin::query>,
                                       .release = entry<builtin::release>,
                                       .open_context = entry<builtin::open_context>,
                                       .open_queue = entry<builtin::open_queue>,
                                       .allocate = entry<builtin::allocate>,
                                       .free = entry<builtin::deallocate>,
                                       .query_pointer = entry<builtin::query_pointer>,
                                       .copy = entry<builtin::copy>,
                                       .fill = entry<builtin::fill>,
                                       .record = entry<builtin::record>,
                                       .wait = entry<builtin::wait>,
                                       .order_after = entry<builtin::order_after>,
                                       .run_on_host = entry<builtin::run_on_host>,
                                       .split_device = entry<builtin::split_device>,
                                       .allocate_shareable = entry<builtin::allocate_shareable>,
                                       .map_shareable = entry<builtin::map_shareable>,
                                       .unmap_shareable = entry<builtin::unmap_shareable>};
  return table;
}

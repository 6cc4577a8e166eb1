#include "cuda/queue.hpp"

#include <map>

#include "base/process.hpp"
#include "base/weak_table.hpp"
#include "cuda/event.hpp"

namespace usm::cuda {
namespace {

using QueueTable = WeakTable<Queue, std::map<StreamKey, Queue*>>;
QueueTable& queue_table() { return immortal<QueueTable>(); }

StreamKey key_of(NativeStream stream) { return {reinterpret_cast<uintptr_t>(stream)}; }

// Unlike a thread's id, this is not given to a later thread.
uint64_t thread_serial() {
  static std::atomic<uint64_t> last{0};
  thread_local const uint64_t serial = ++last;
  return serial;
}

Device& device_of_stream(NativeStream stream) {
  check_foreign_handle(stream, "stream");
  NativeContext context = nullptr;
  USM_CUDA_CALL(cuStreamGetCtx, stream, &context);
  return device_of_context(context);
}

}  // namespace

Queue::Queue(Context& context, Device& device, uint32_t properties, StreamKey key)
    : context_(context),
      device_(device),
      properties_(properties),
      key_(key),
      stream_(reinterpret_cast<NativeStream>(key.stream)) {}

Queue::~Queue() {
  queue_table().remove(key_, this);
  if (!owns_stream_) return;
  queue_table().remove(key_of(stream_), this);
  report_if_fails("destroying a CUDA stream", [this] {
    const Current current(device_);
    const Result result = driver.cuStreamDestroy_v2(stream_);
    if (!is_sticky(result)) check_release("cuStreamDestroy", result);
  });
}

void Queue::create_stream() {
  const Current current(device_);
  USM_CUDA_CALL(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  owns_stream_ = true;
  queue_table().replace(key_of(stream_), this);
}

Ref<Queue> Queue::create(Context& context, Device& device, uint32_t properties) {
  auto queue = Ref<Queue>::adopt(new Queue(context, device, properties, {}));
  queue->create_stream();
  if (properties & USMEM_QUEUE_PROFILING) start_clock(*queue);
  return queue;
}

Ref<Queue> Queue::adopt(uintptr_t stream, Device* device) {
  StreamKey key{stream == 0 ? legacy_stream : stream};
  if (stream <= per_thread_stream) {
    if (device == nullptr) device = &current_device();
    key.ordinal = device->ordinal();
    if (stream == per_thread_stream) key.thread = thread_serial();
  }
  Ref<Queue> queue = queue_table().find(key);
  if (!queue) queue = adopt_new(key, device);
  // What the caller has put on its default stream must be covered by an event from any thread.
  if (key.thread != 0) {
    const Current current(*device);
    if (!is_capturing(queue->callers_stream())) queue->submit([](NativeStream) {});
  }
  return queue;
}

Ref<Queue> Queue::adopt_new(StreamKey key, Device* device) {
  if (key.ordinal < 0) device = &device_of_stream(reinterpret_cast<NativeStream>(key.stream));
  const uint32_t properties = key.stream == legacy_stream ? 0 : USMEM_QUEUE_IN_ORDER;
  const auto queue = Ref<Queue>::adopt(new Queue(default_context(), *device, properties, key));
  if (key.thread != 0) queue->create_stream();
  if (queue->is_legacy()) {
    Ref<Queue> first = queue_table().enter(key, queue);
    first->make_immortal();
    return first;
  }
  return queue_table().enter(key, queue);
}

bool Queue::is_tied_to_caller() const { return key_.thread != 0 && key_.thread == thread_serial(); }

void Queue::tie(NativeStream first, NativeStream then) {
  refuse_capture(first);
  const Ref<Event> event = Event::take(device_, false);
  USM_CUDA_CALL(cuEventRecord, event->native(), first);
  USM_CUDA_CALL(cuStreamWaitEvent, then, event->native(), 0);
}

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out) {
  if (flags == USMEM_BE_DEFAULT && context == &default_context()) {
    *out = Queue::adopt(legacy_stream, &as<Device>(device)).leak();
    return;
  }
  const uint32_t properties = flags & (USMEM_QUEUE_PROFILING | USMEM_QUEUE_IN_ORDER);
  *out = Queue::create(as<Context>(context), as<Device>(device), properties).leak();
}

usmem_be_value query_queue(Queue& queue, std::string_view key) {
  if (key == "device") return be::number_value(be::handle_number(&queue.device()));
  if (key == "properties") return be::number_value(queue.properties());
  if (key != "context") fail_unanswered("queue", key);
  return be::number_value(be::handle_number(Ref<Context>(queue.context()).leak()));
}

}  // namespace usm::cuda

#include "order/queue.hpp"

#include "base/blocking.hpp"
#include "base/weak_table.hpp"
#include "device/discovery.hpp"
#include "order/capture.hpp"
#include "order/host_task.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

struct SharedQueues : WeakTable<Queue> {};

Ref<Context> context_of_queue(const OwnedHandle& queue) {
  const Backend& backend = queue.backend();
  return Context::wrap(
      {backend, USMEM_BE_CONTEXT, backend.handles(USMEM_BE_QUEUE, queue.get(), "context").at(0)});
}

}  // namespace

Ref<Queue> Queue::create(Context& context, Device& device, uint32_t properties) {
  context.check_covers(device);
  const Blocking blocking;
  // It needs no keeping alive. With this owner in place, adopting its handle later keeps no other,
  // which could be a stranger's object that itself holds the queue.
  return wrap(open_handle(context.backend(), USMEM_BE_QUEUE, &usmem_backend::open_queue,
                          context.handle(), device.handle(), properties),
              Owner(nullptr, [](void*) {}));
}

Ref<Queue> Queue::adopt(usmem_api api, void* native, Device* device, Owner owner) {
  Ref<Queue> queue = wrap(adopt_handle(USMEM_BE_QUEUE, api, native, device), std::move(owner));
  queue->note_shared();
  return queue;
}

Ref<Queue> Queue::wrap(OwnedHandle handle, Owner owner) {
  auto& table = immortal<WeakTable<Queue>>();
  Handle key = handle.get();
  Ref<Queue> queue = table.find(key);
  if (!queue) queue = table.enter(key, Ref<Queue>::adopt(new Queue(std::move(handle))));
  if (owner) queue->timeline().keep(std::move(owner));
  return queue;
}

// Threads that race get the same object, because one handle has one Queue.
Queue& detail::open_default_queue(Device& device) {
  const Blocking blocking;
  Ref<Queue> queue = Queue::create(device.default_context(), device, USMEM_BE_DEFAULT);
  queue->make_immortal();
  if (device.traits().shares_default_queue) queue->note_shared();
  RefCounted* first = nullptr;
  return device.kept_queue.compare_exchange_strong(first, queue.get())
             ? *queue.leak()
             : static_cast<Queue&>(*first);
}

Ref<Queue> Queue::find(Handle handle) { return immortal<WeakTable<Queue>>().find(handle); }

Ref<Queue> Queue::for_device(Context& context, Device& device) {
  if (&device.default_context() == &context) return default_queue_of(device);
  return create(context, device);
}

std::vector<Ref<Queue>> Queue::shared_in(const Context& context) {
  std::vector<Ref<Queue>> queues = immortal<SharedQueues>().all();
  std::erase_if(queues, [&](const Ref<Queue>& queue) { return &queue->context() != &context; });
  return queues;
}

void Queue::note_shared() {
  if (is_shared()) return;
  immortal<SharedQueues>().replace(this, this);
  shared_.store(true, std::memory_order_relaxed);
}

Queue::Queue(OwnedHandle handle)
    : context_(context_of_queue(handle)),
      device_(
          device_of(backend(), backend().handles(USMEM_BE_QUEUE, handle.get(), "device").at(0))),
      properties_(static_cast<uint32_t>(
          backend().number(USMEM_BE_QUEUE, handle.get(), "properties").value_or(0) &
          (USMEM_QUEUE_PROFILING | USMEM_QUEUE_IN_ORDER))),
      timeline_(make_ref<Timeline>(std::move(handle), context_->handle())) {}

Queue::~Queue() {
  immortal<WeakTable<Queue>>().remove(handle(), this);
  if (is_shared()) immortal<SharedQueues>().remove(this, this);
  timeline_->close();
  if (Queue* helper = helper_.load()) helper->release();
}

void* Queue::share_native(usmem_api api) {
  void* native = backend().native(USMEM_BE_QUEUE, handle(), api);
  note_shared();
  wait_for_helper();
  return native;
}

uint64_t Queue::capture_of_native(void* native) const {
  uint64_t capture = 0;
  if (backend().has(&usmem_backend::find_capture)) {
    backend().call(&usmem_backend::find_capture, handle(), native, &capture);
  }
  return capture;
}

void Queue::wait() {
  backend().check_usable();
  wait_for_helper();
  timeline_->wait(is_shared() ? timeline_->count_submission() : timeline_->submitted());
  if (const Queue* helper = helper_if_any()) release_completed(&helper->timeline());
  release_completed(timeline_.get());
}

Event Queue::barrier(std::span<const Event> depends) {
  if (CapturedCall* call = CapturedCall::on(*this)) {
    for (const Event& event : depends) call->follow(event);
    return call->event();
  }
  wait_for_helper();
  for (const Event& event : depends) order_after(event);
  auto [marker, count] = timeline_->record_marker();
  return {{timeline_, count}, std::move(marker)};
}

void Queue::order_after(const Event& event) {
  Marker* marker = event.marker();
  if (!marker) return event.refuse_if_capturing();
  if (marker->is_known_done() || event.ticket().timeline == timeline_) return;
  if (capture() != 0) return event.wait();
  if (marker->context() == context_->handle()) {
    backend().call(&usmem_backend::order_after, handle(), marker->handle());
  } else if (device_.traits().runs_on_host) {
    submit_host_task(*this, [held = Ref<Marker>(*marker)] { held->wait(); });
  } else {
    event.wait();
    return;
  }
  timeline_->count_submission();
}

void Queue::order_after(const Ticket& ticket) {
  if (ticket.timeline == timeline_) return;
  if (ticket.timeline->backend().is_inherited()) return ticket.timeline->wait(ticket.count);
  if (capture() != 0) return wait_ahead_of_capture(ticket);
  order_after(Event(ticket, ticket.timeline->marker(ticket.count)));
}

Queue& Queue::helper() {
  Queue* known = helper_.load(std::memory_order_acquire);
  if (known) return *known;
  Ref<Queue> fresh = create(host_device().default_context(), host_device(), properties_);
  return helper_.compare_exchange_strong(known, fresh.get()) ? *fresh.leak() : *known;
}

void Queue::wait_for_helper() {
  if (Queue* helper = helper_.load(std::memory_order_acquire)) {
    helper->timeline_->wait(helper->timeline_->submitted());
  }
}

bool Queue::is_idle() const {
  const Queue* helper = helper_.load(std::memory_order_acquire);
  return timeline_->is_quiet() && (!helper || helper->is_idle());
}

}  // namespace usm

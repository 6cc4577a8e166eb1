// Queues and events.
#include "capi/barrier.hpp"
#include "device/discovery.hpp"

using namespace usm;
using namespace usm::capi;

usmem_status usmem_queue_default(usmem_device device, usmem_queue* out) {
  return barrier([&] {
    usmem_queue& result = need(out, "out");
    result = wrap(Ref<Queue>(default_queue_of(device ? get(device) : default_device())).leak());
  });
}

usmem_status usmem_queue_create(usmem_context context, usmem_device device, uint32_t properties,
                                usmem_queue* out) {
  return barrier([&] {
    usmem_queue& result = need(out, "out");
    if ((properties & ~uint32_t{USMEM_QUEUE_PROFILING | USMEM_QUEUE_IN_ORDER}) != 0) {
      fail(USMEM_ERROR_INVALID_VALUE, "'properties' is ", properties,
           "; use USMEM_QUEUE_PROFILING and USMEM_QUEUE_IN_ORDER");
    }
    Device* chosen = unwrap(device);
    if (chosen == nullptr) chosen = context ? get(context).devices().front() : &default_device();
    Context& owner = context ? get(context) : chosen->default_context();
    result = wrap(Queue::create(owner, *chosen, properties).leak());
  });
}

usmem_status usmem_queue_device(usmem_queue queue, usmem_device* out) {
  return barrier([&] { need(out, "out") = wrap(&get(queue).device()); });
}

usmem_status usmem_queue_context(usmem_queue queue, usmem_context* borrowed) {
  return barrier([&] { need(borrowed, "borrowed") = wrap(&get(queue).context()); });
}

usmem_status usmem_queue_properties(usmem_queue queue, uint32_t* out) {
  return barrier([&] { need(out, "out") = get(queue).properties(); });
}

usmem_status usmem_queue_wait(usmem_queue queue) {
  return barrier([&] { get(queue).wait(); });
}

usmem_status usmem_queue_barrier(usmem_queue queue, const usmem_event* depends, size_t count,
                                 usmem_event* event) {
  return barrier([&] { put(event, get(queue).barrier(events_of(depends, count))); });
}

void usmem_queue_retain(usmem_queue queue) { retain(unwrap(queue)); }
void usmem_queue_release(usmem_queue queue) { release(unwrap(queue)); }

usmem_status usmem_event_wait(usmem_event event) {
  return barrier([&] { get(event).wait(); });
}

usmem_status usmem_event_is_complete(usmem_event event, int32_t* out) {
  return barrier([&] { need(out, "out") = get(event).is_complete(); });
}

usmem_status usmem_event_times(usmem_event event, int64_t* submitted, int64_t* started,
                               int64_t* ended) {
  return barrier([&] {
    need(submitted, "submitted");
    need(started, "started");
    need(ended, "ended");
    const EventTimes times = get(event).times();
    *submitted = times.submitted;
    *started = times.started;
    *ended = times.ended;
  });
}

void usmem_event_retain(usmem_event event) { retain(event); }
void usmem_event_release(usmem_event event) { release(event); }

// The completion of some work.
#pragma once

#include "order/timeline.hpp"

namespace usm {

class Device;
class Queue;

// Nanoseconds on the device's clock.
struct EventTimes {
  int64_t submitted;
  int64_t started;
  int64_t ended;
};

// Copies refer to the same event. A default one is already complete.
class Event {
 public:
  Event() = default;
  // `start` was recorded just before the work, on a queue with profiling.
  Event(Ticket ticket, Ref<Marker> end, Ref<Marker> start = nullptr)
      : ticket_(std::move(ticket)), end_(std::move(end)), start_(std::move(start)) {}
  static Event adopt(usmem_api api, void* native, Device* device = nullptr);
  // For work in a graph, which stands for no one replay. It cannot be waited for until the capture
  // ends, and is complete from then on.
  static Event captured(Queue& queue, uint64_t capture);
  // The queue of work in that capture, else null.
  Queue* queue_in_capture(uint64_t capture) const;
  void refuse_if_capturing() const;

  // Both throw if the work failed.
  bool is_complete() const;
  void wait() const;
  // Waits first. Throws USMEM_ERROR_UNSUPPORTED unless the queue has profiling.
  EventTimes times() const;

  // Null for work that was complete when its call returned.
  Marker* marker() const { return end_.get(); }
  const Ticket& ticket() const { return ticket_; }

 private:
  Ticket ticket_;
  Ref<Marker> end_;
  Ref<Marker> start_;
  Ref<RefCounted> captured_;
};

}  // namespace usm

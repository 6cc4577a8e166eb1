// The completion of some work.
#pragma once

#include "order/timeline.hpp"

namespace usm {

class Device;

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
};

}  // namespace usm

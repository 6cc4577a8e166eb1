#include "order/event.hpp"

#include "device/discovery.hpp"
#include "order/queue.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

std::vector<int64_t> marker_times(const Marker& marker) {
  std::string why_not;
  auto value = marker.backend().query(USMEM_BE_EVENT, marker.handle(), "times", &why_not);
  if (!value) {
    fail(USMEM_ERROR_UNSUPPORTED, "this event has no times (", why_not,
         "); make its queue with the property 'enable_profiling'");
  }
  return std::get<std::vector<int64_t>>(std::move(*value));
}

struct PlaceInCapture final : RefCounted {
  PlaceInCapture(Queue& queue, uint64_t capture) : queue(queue), capture(capture) {}
  Ref<Queue> queue;
  uint64_t capture;
};

}  // namespace

Event Event::captured(Queue& queue, uint64_t capture) {
  Event event;
  event.captured_ = make_ref<PlaceInCapture>(queue, capture);
  return event;
}

Queue* Event::queue_in_capture(uint64_t capture) const {
  const auto* place = static_cast<const PlaceInCapture*>(captured_.get());
  return place && place->capture == capture ? place->queue.get() : nullptr;
}

void Event::refuse_if_capturing() const {
  const auto* place = static_cast<const PlaceInCapture*>(captured_.get());
  if (place == nullptr || place->queue->capture() != place->capture) return;
  fail(
      USMEM_ERROR_UNSUPPORTED,
      "cannot wait for an event of a CUDA graph capture that is under way: its work runs only when "
      "the graph is replayed; give it as 'depends' to a copy in the same capture, or leave it out");
}

Event Event::adopt(usmem_api api, void* native, Device* device) {
  return {{}, make_ref<Marker>(adopt_handle(USMEM_BE_EVENT, api, native, device), nullptr)};
}

bool Event::is_complete() const {
  if (end_ && !end_->poll()) return false;
  wait();
  return true;
}

void Event::wait() const {
  refuse_if_capturing();
  if (ticket_.timeline) ticket_.timeline->wait(ticket_.count);
  if (end_) end_->wait();
  release_completed(ticket_.timeline.get());
}

EventTimes Event::times() const {
  if (!end_) {
    fail(USMEM_ERROR_UNSUPPORTED,
         "this event has no times; make its queue with the property 'enable_profiling'");
  }
  wait();
  const std::vector<int64_t> end = marker_times(*end_);
  if (!start_) return {end.at(0), end.at(1), end.at(2)};
  start_->wait();
  const std::vector<int64_t> start = marker_times(*start_);
  return {start.at(0), start.at(2), end.at(2)};
}

}  // namespace usm

#include "order/event.hpp"

#include "device/discovery.hpp"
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

}  // namespace

Event Event::adopt(usmem_api api, void* native, Device* device) {
  return {{}, make_ref<Marker>(adopt_handle(USMEM_BE_EVENT, api, native, device), nullptr)};
}

bool Event::is_complete() const {
  if (end_ && !end_->poll()) return false;
  wait();
  return true;
}

void Event::wait() const {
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

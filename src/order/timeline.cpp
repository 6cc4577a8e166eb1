#include "order/timeline.hpp"

#include <algorithm>
#include <mutex>

#include "base/blocking.hpp"
#include "base/weak_table.hpp"

namespace usm {
namespace {

constexpr int64_t interrupt_check_ns = 50'000'000;
constexpr size_t markers_before_pruning = 32;
constexpr uint32_t markers_between_prunings = 16;
// The newest few are likely to be still under way.
constexpr size_t markers_left_by_pruning = 8;

}  // namespace

bool Marker::wait_for(int64_t timeout_ns) {
  if (is_known_done()) return true;
  int32_t done = 0;
  backend().call(&usmem_backend::wait, handle(), timeout_ns, &done);
  if (done) done_.store(true, std::memory_order_release);
  return done != 0;
}

bool Marker::poll() { return wait_for(0); }

void Marker::wait() {
  if (is_known_done()) return;
  const Blocking blocking;
  while (!wait_for(interrupt_check_ns)) check_interrupt();
}

// Counted, so that a thread recording a marker is not cut off by close().
struct Timeline::Open final : RefCounted {
  Open() = default;
  explicit Open(OwnedHandle queue) : queue(std::move(queue)) {}
  Owner owner;
  OwnedHandle queue;
};

Timeline::Timeline(OwnedHandle queue, Handle context)
    : backend_(queue.backend()),
      queue_handle_(queue.get()),
      context_(context),
      open_(make_ref<Open>(std::move(queue))) {
  immortal<WeakTable<Timeline>>().replace(this, this);
}

Timeline::Timeline(const Backend& backend, Handle context, Handle device)
    : backend_(backend),
      queue_handle_(nullptr),
      context_(context),
      whole_device_(device),
      open_(make_ref<Open>()) {}

std::vector<Ref<Timeline>> Timeline::of_all_queues() {
  return immortal<WeakTable<Timeline>>().all();
}

void Timeline::keep(Owner owner) {
  const std::lock_guard guard(lock_);
  if (open_ && !open_->owner) open_->owner = std::move(owner);
}

Timeline::~Timeline() {
  immortal<WeakTable<Timeline>>().remove(this, this);
  if (!error_ || !backend_.can_release()) return;
  report_if_fails("running work that nothing waited for", [&] { std::rethrow_exception(error_); });
}

void Timeline::note_reached(uint64_t count) noexcept {
  uint64_t known = completed_.load(std::memory_order_relaxed);
  while (known < count && !completed_.compare_exchange_weak(known, count)) {
  }
  for (;;) {
    Ref<Marker> passed;  // released after the lock
    const std::lock_guard guard(lock_);
    if (markers_.empty() || markers_.front().count > count) return;
    passed = std::move(markers_.front().marker);
    markers_.pop_front();
  }
}

// Asking the driver about a marker costs as much as recording one. Where a later marker would show
// an earlier failure, one question does for many.
bool Timeline::pass_most_markers() noexcept {
  std::unique_lock guard(lock_);
  if (markers_.size() <= 2 * markers_left_by_pruning) return false;
  const PlacedMarker recent = markers_[markers_.size() - markers_left_by_pruning];
  guard.unlock();
  try {
    const bool failures_last = backend_.number(USMEM_BE_BACKEND, nullptr, "failures_last") == 1;
    if (!failures_last || !recent.marker->poll()) return false;
  } catch (const std::exception&) {
    return false;  // Walking the markers meets the failure again, and keeps it for the next wait.
  }
  note_reached(recent.count);
  return true;
}

Timeline::PlacedMarker Timeline::record(uint64_t count) {
  std::unique_lock guard(lock_);
  const Ref<Open> open = open_;
  const bool crowded = markers_.size() >= markers_before_pruning &&
                       ++markers_since_pruning_ % markers_between_prunings == 0;
  // Once closed, the last marker covers all our work.
  if (!open)
    return markers_.empty() ? PlacedMarker{count, nullptr}
                            : PlacedMarker{count, markers_.back().marker};
  guard.unlock();

  if (crowded && !pass_most_markers()) poll_markers(count);
  OwnedHandle event =
      whole_device_ ? open_handle(backend_, USMEM_BE_EVENT, &usmem_backend::record_device, context_,
                                  whole_device_)
                    : open_handle(backend_, USMEM_BE_EVENT, &usmem_backend::record, queue_handle_);
  PlacedMarker placed{count, make_ref<Marker>(std::move(event), context_)};
  guard.lock();
  auto place = markers_.end();
  while (place != markers_.begin() && std::prev(place)->count > count) --place;
  markers_.insert(place, placed);
  guard.unlock();
  return placed;
}

Timeline::PlacedMarker Timeline::find_or_record(uint64_t count) {
  {
    const std::lock_guard guard(lock_);
    if (reached(count)) return {count, nullptr};
    const auto found =
        std::partition_point(markers_.begin(), markers_.end(),
                             [&](const PlacedMarker& placed) { return placed.count < count; });
    if (found != markers_.end()) return *found;
  }
  return record(submitted());
}

Ref<Marker> Timeline::marker(uint64_t count) { return find_or_record(count).marker; }

std::pair<Ref<Marker>, uint64_t> Timeline::record_marker() {
  PlacedMarker placed = record(count_submission());
  return {std::move(placed.marker), placed.count};
}

void Timeline::keep_error(const Marker* failed) noexcept {
  const std::lock_guard guard(lock_);
  if (failed && failed->failure_reported.load()) return;
  if (!error_) error_ = std::current_exception();
  failed_.store(true);
}

void Timeline::throw_kept_error() {
  std::unique_lock guard(lock_);
  const std::exception_ptr error = std::exchange(error_, nullptr);
  failed_.store(false);
  guard.unlock();
  if (error) std::rethrow_exception(error);
}

// No more of the parent's work will run here, so all of it counts as reached, and as failed if
// some was left. Returns the count up to which it is known to have ended well.
uint64_t Timeline::settle_inherited() noexcept {
  std::unique_lock guard(lock_);
  if (!completed_at_fork_) {
    uint64_t done = completed_.load();
    for (const PlacedMarker& placed : markers_) {
      if (placed.marker->is_known_done()) done = std::max(done, placed.count);
    }
    completed_at_fork_ = failed_.load() ? 0 : done;
    if (done < submitted()) failed_.store(true);
  }
  const uint64_t done = *completed_at_fork_;
  guard.unlock();
  note_reached(submitted());
  return done;
}

uint64_t Timeline::last_marked() {
  const std::lock_guard guard(lock_);
  return markers_.empty() ? 0 : markers_.back().count;
}

bool Timeline::pass_oldest_marker(int64_t timeout_ns) noexcept {
  std::unique_lock guard(lock_);
  if (markers_.empty()) return false;
  const PlacedMarker oldest = markers_.front();
  guard.unlock();
  try {
    if (!oldest.marker->wait_for(timeout_ns)) return false;
  } catch (const std::exception&) {
    keep_error(oldest.marker.get());
  }
  note_reached(oldest.count);
  return true;
}

void Timeline::poll_markers(uint64_t up_to) noexcept {
  if (backend_.is_inherited()) settle_inherited();
  if (!reached(up_to)) pass_most_markers();
  while (!reached(up_to) && pass_oldest_marker(0)) {
  }
}

bool Timeline::poll(uint64_t count) noexcept {
  if (backend_.is_inherited()) settle_inherited();
  if (reached(count)) return true;
  try {
    if (!find_or_record(count).marker) note_reached(count);
  } catch (const Error& error) {
    // Without a marker nothing is known of the work, unless the device can run no more of it.
    // Otherwise the next wait tries again, and meets the error itself if it lasts.
    if (error.status() == USMEM_ERROR_DEVICE_LOST) {
      keep_error();
      note_reached(count);
    }
  } catch (const std::exception&) {
    keep_error();
  }
  poll_markers(count);
  return reached(count);
}

void Timeline::wait(uint64_t count) {
  if (backend_.is_inherited()) {
    if (count > settle_inherited()) backend_.check_usable();
    return;
  }
  if (!reached(count)) {
    const PlacedMarker placed = find_or_record(count);
    try {
      if (placed.marker) placed.marker->wait();
    } catch (const Error& error) {
      if (error.status() == USMEM_ERROR_INTERRUPTED) throw;
      // Another thread may be polling this marker, and the failure must not come back later.
      placed.marker->failure_reported.store(true);
      note_reached(placed.count);
      throw_kept_error();
      throw;
    }
    note_reached(placed.count);
  }
  if (failed_.load()) throw_kept_error();
}

void Timeline::close() noexcept {
  // Closed without a marker, it would take its pending work for complete.
  if (!backend_.can_release()) return;
  Ref<Open> open;
  try {
    find_or_record(submitted());
  } catch (const std::exception&) {
    // A graph capture forbids the marker for now, which is no failure of the work.
    if (be::status_of_exception() != USMEM_ERROR_UNSUPPORTED) keep_error();
    return;  // The queue stays open, so that a marker can be tried again.
  }
  const std::lock_guard guard(lock_);
  open = std::move(open_);
}

void wait_to_reuse(const Ticket& ticket) {
  if (ticket.timeline->backend().is_inherited()) return ticket.timeline->poll_markers(ticket.count);
  ticket.timeline->wait(ticket.count);
}

void keep_latest(std::vector<Ticket>& tickets, Timeline& timeline, uint64_t count) {
  for (Ticket& ticket : tickets) {
    if (ticket.timeline.get() == &timeline) {
      ticket.count = std::max(ticket.count, count);
      return;
    }
  }
  tickets.push_back({timeline, count});
}

}  // namespace usm

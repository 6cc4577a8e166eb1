#include "order/timeline.hpp"

#include <algorithm>
#include <mutex>

#include "base/blocking.hpp"
#include "base/weak_table.hpp"

namespace usm {
namespace {

constexpr int64_t interrupt_check_ns = 50'000'000;
constexpr size_t marks_before_pruning = 64;
constexpr uint32_t marks_between_prunings = 32;
// The newest few are likely to be still under way.
constexpr size_t marks_left_by_pruning = 16;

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
    if (marks_.empty() || marks_.front().count > count) return;
    passed = std::move(marks_.front().marker);
    marks_.pop_front();
  }
}

// Asking the driver about a marker costs as much as recording one. Where a later marker would show
// an earlier failure, one question does for many.
void Timeline::prune(uint64_t count) {
  if (backend_.number(USMEM_BE_BACKEND, nullptr, "failures_last").value_or(0) == 0) {
    return poll_marks(count);
  }
  std::unique_lock guard(lock_);
  if (marks_.size() <= marks_left_by_pruning) return;
  const Mark recent = marks_[marks_.size() - marks_left_by_pruning];
  guard.unlock();
  try {
    if (recent.marker->poll()) return note_reached(recent.count);
  } catch (const Error&) {
    // Walking the markers meets the failure again, and keeps it for the next wait.
  }
  poll_marks(count);
}

Timeline::Mark Timeline::record(uint64_t count) {
  std::unique_lock guard(lock_);
  const Ref<Open> open = open_;
  const bool crowded =
      marks_.size() >= marks_before_pruning && ++marks_since_pruning_ % marks_between_prunings == 0;
  // Once closed, the last mark covers all our work.
  if (!open) return marks_.empty() ? Mark{count, nullptr} : Mark{count, marks_.back().marker};
  guard.unlock();

  if (crowded) prune(count);
  OwnedHandle event =
      whole_device_ ? open_handle(backend_, USMEM_BE_EVENT, &usmem_backend::record_device, context_,
                                  whole_device_)
                    : open_handle(backend_, USMEM_BE_EVENT, &usmem_backend::record, queue_handle_);
  Mark mark{count, make_ref<Marker>(std::move(event), context_)};
  guard.lock();
  auto place = marks_.end();
  while (place != marks_.begin() && std::prev(place)->count > count) --place;
  marks_.insert(place, mark);
  guard.unlock();
  return mark;
}

Timeline::Mark Timeline::find_or_record(uint64_t count) {
  {
    const std::lock_guard guard(lock_);
    if (reached(count)) return {count, nullptr};
    const auto found = std::partition_point(marks_.begin(), marks_.end(),
                                            [&](const Mark& mark) { return mark.count < count; });
    if (found != marks_.end()) return *found;
  }
  return record(submitted());
}

Ref<Marker> Timeline::marker(uint64_t count) { return find_or_record(count).marker; }

std::pair<Ref<Marker>, uint64_t> Timeline::mark() {
  Mark mark = record(count_submission());
  return {std::move(mark.marker), mark.count};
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
    for (const Mark& mark : marks_) {
      if (mark.marker->is_known_done()) done = std::max(done, mark.count);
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
  return marks_.empty() ? 0 : marks_.back().count;
}

bool Timeline::pass_oldest_mark(int64_t timeout_ns) noexcept {
  std::unique_lock guard(lock_);
  if (marks_.empty()) return false;
  const Mark oldest = marks_.front();
  guard.unlock();
  try {
    if (!oldest.marker->wait_for(timeout_ns)) return false;
  } catch (const std::exception&) {
    keep_error(oldest.marker.get());
  }
  note_reached(oldest.count);
  return true;
}

void Timeline::poll_marks(uint64_t up_to) noexcept {
  if (backend_.is_inherited()) settle_inherited();
  while (!reached(up_to) && pass_oldest_mark(0)) {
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
  poll_marks(count);
  return reached(count);
}

void Timeline::wait(uint64_t count) {
  if (backend_.is_inherited()) {
    if (count > settle_inherited()) backend_.check_usable();
    return;
  }
  if (!reached(count)) {
    const Mark mark = find_or_record(count);
    try {
      if (mark.marker) mark.marker->wait();
    } catch (const Error& error) {
      if (error.status() == USMEM_ERROR_INTERRUPTED) throw;
      // Another thread may be polling this marker, and the failure must not come back later.
      mark.marker->failure_reported.store(true);
      note_reached(mark.count);
      throw_kept_error();
      throw;
    }
    note_reached(mark.count);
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

void wait_to_reuse(const Stamp& stamp) {
  if (stamp.timeline->backend().is_inherited()) return stamp.timeline->poll_marks(stamp.count);
  stamp.timeline->wait(stamp.count);
}

void keep_latest(std::vector<Stamp>& stamps, Timeline& timeline, uint64_t count) {
  for (Stamp& stamp : stamps) {
    if (stamp.timeline.get() == &timeline) {
      stamp.count = std::max(stamp.count, count);
      return;
    }
  }
  stamps.push_back({timeline, count});
}

}  // namespace usm

// Counts a queue's submissions, so that "pending work" is a number and needs no event of its own.
#pragma once

#include <deque>
#include <exception>

#include "base/lock.hpp"
#include "base/ref.hpp"
#include "device/backend.hpp"

namespace usm {

// A back end's event.
class Marker final : public RefCounted {
 public:
  // `context` is null for an adopted event, whose context is not known.
  Marker(OwnedHandle event, Handle context) : event_(std::move(event)), context_(context) {}

  const Backend& backend() const { return event_.backend(); }
  Handle handle() const { return event_.get(); }
  Handle context() const { return context_; }

  // These throw if the work failed. wait() can be interrupted.
  bool is_known_done() const noexcept { return done_.load(std::memory_order_acquire); }
  bool poll();
  void wait();
  bool wait_for(int64_t timeout_ns);

  // Its timeline has given its failure to a caller, and need not keep it for another.
  std::atomic<bool> failure_reported{false};

 private:
  OwnedHandle event_;
  Handle context_;
  std::atomic<bool> done_{false};
};

// Outlives its queue for as long as some memory remembers work on it.
class Timeline final : public RefCounted {
 public:
  Timeline(OwnedHandle queue, Handle context);
  // Stands for all queues of a device, whoever owns them. Needs the operation record_device.
  Timeline(const Backend& backend, Handle context, Handle device);
  // `owner` keeps an adopted native queue alive. The first one given is held until close().
  void keep(Owner owner);

  // Those of dropped queues too, while something remembers their work.
  static std::vector<Ref<Timeline>> of_all_queues();

  const Backend& backend() const { return backend_; }
  Handle queue() const { return queue_handle_; }
  Handle context() const { return context_; }

  // Call after handing work to the back end. Returns that work's count.
  uint64_t count_submission() noexcept { return submitted_.fetch_add(1) + 1; }
  uint64_t submitted() const noexcept { return submitted_.load(); }
  // What is known without asking the driver.
  bool reached(uint64_t count) const noexcept {
    return completed_.load(std::memory_order_acquire) >= count;
  }
  // Reached, and no failure waits to be reported.
  bool passed(uint64_t count) const noexcept { return reached(count) && !failed_.load(); }
  bool is_quiet() const noexcept { return passed(submitted()); }
  void note_reached(uint64_t count) noexcept;

  // A marker at `count` or later, recorded now if there is none yet. Null if already reached.
  Ref<Marker> marker(uint64_t count);
  // Records a marker behind everything submitted so far, by us or others, and counts it.
  std::pair<Ref<Marker>, uint64_t> record_marker();
  // Failed work has finished too; its error is kept for the next wait().
  bool poll(uint64_t count) noexcept;
  // Looks only at the markers that exist, and records none.
  void poll_markers(uint64_t up_to) noexcept;
  // True if the oldest marker completes within the time.
  bool pass_oldest_marker(int64_t timeout_ns) noexcept;
  // The count of the newest marker that has not been passed, or 0.
  uint64_t last_marked();
  // In a forked child, throws every time for a driver's work that had not finished at the fork.
  void wait(uint64_t count);
  // Covers pending work with a marker and lets go of the queue.
  void close() noexcept;

  // It has written to another back end's memory, which a forked child may be able to use.
  std::atomic<bool> writes_beyond_backend{false};

 private:
  struct PlacedMarker {
    uint64_t count;
    Ref<Marker> marker;
  };
  PlacedMarker find_or_record(uint64_t count);
  PlacedMarker record(uint64_t count);
  bool pass_most_markers() noexcept;
  void keep_error(const Marker* failed = nullptr) noexcept;
  void throw_kept_error();
  uint64_t settle_inherited() noexcept;

  const Backend& backend_;
  const Handle queue_handle_;
  const Handle context_;
  const Handle whole_device_ = nullptr;
  std::atomic<uint64_t> submitted_{0};
  std::atomic<uint64_t> completed_{0};
  std::atomic<bool> failed_{false};

  struct Open;
  ShortLock lock_;
  Ref<Open> open_;
  std::deque<PlacedMarker> markers_;
  uint32_t markers_since_pruning_ = 0;
  std::exception_ptr error_;
  std::optional<uint64_t> completed_at_fork_;  // known only in a child

  ~Timeline() override;
};

// A point on a timeline.
struct Ticket {
  Ref<Timeline> timeline;
  uint64_t count = 0;
};

// Waits until the work no longer uses its memory. In a forked child, the parent's never does.
void wait_to_reuse(const Ticket& ticket);

// Adds a point to a short list that holds only the latest of each timeline.
void keep_latest(std::vector<Ticket>& tickets, Timeline& timeline, uint64_t count);

}  // namespace usm

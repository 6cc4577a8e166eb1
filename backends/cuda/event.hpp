// Events: pooled ones of ours, and adopted ones.
#pragma once

#include <optional>

#include "cuda/queue.hpp"

namespace usm::cuda {

class Event final : public RefCounted {
 public:
  // Not yet recorded. The device's context must be current.
  static Ref<Event> take(Device& device, bool timed);
  static Ref<Event> adopt(NativeEvent native);
  // Behind all of the card's work so far. It has no native event.
  static Ref<Event> fence(Device& device);

  NativeEvent native() const { return native_; }
  bool is_fence() const { return fence_ != 0; }
  // The native event for another library, which may hand it back to adopt().
  NativeEvent share_native();

  // Both throw if the work failed.
  bool poll();
  bool wait(int64_t timeout_ns);
  // When it was submitted and when it completed, in nanoseconds.
  std::pair<int64_t, int64_t> times();

 private:
  friend void start_clock(Queue& queue);

  Event(Device* device, NativeEvent native, bool timed)
      : device_(device), native_(native), timed_(timed) {}
  ~Event() override;
  void dispose() noexcept override;

  Device* device_;  // null if adopted
  NativeEvent native_;
  bool timed_;
  uint64_t fence_ = 0;
  std::atomic<bool> shared_{false};
  int64_t submitted_ns_ = 0;
  std::optional<int64_t> completed_ns_;
};

// Relates the device's clock to the host's, once. The queue is new, so nothing is waited for.
void start_clock(Queue& queue);

void record(Handle queue, Handle* event);
void record_device(Handle context, Handle device, Handle* event);
void wait(Handle event, int64_t timeout_ns, int32_t* done);
void order_after(Handle queue, Handle event);

}  // namespace usm::cuda

// Carries loads from a source to a sink through a few slots, with any number of threads.
#pragma once

#include <mutex>

#include "base/function_ref.hpp"
#include "copy/staging/sides.hpp"

namespace usm {

// All threads share each load, so that few buffers are in use and those stay in the cache. No
// thread owns a slot or a role: one that is held up by other programs delays only its own load.
class Conveyor {
 public:
  // Copies the same piece of each box, between the two sides as they stand in that slot.
  using CopyPart = FunctionRef<void(size_t slot, std::span<const Box> boxes, int64_t piece)>;

  // Takes loads until `most_bytes` of them have been cut. All arguments outlive this object.
  // A load goes to the sink once `resting` later ones are full, which is fewer than `slots`.
  Conveyor(LoadCutter& cutter, StagedSide& sink, StagedSide& source, size_t slots,
           int64_t most_bytes, CopyPart copy_boxes, size_t resting = 0);

  // Works on up to `threads` threads, until about so many bytes are copied for each that came.
  // False if no host work is left. The device's steps go on between two turns.
  bool take_turn(int threads, int64_t bytes_per_thread);
  // Waits for the sink.
  void finish();
  int64_t cut_bytes() const { return cut_bytes_; }

 private:
  enum class Stage : uint8_t { empty, loading, at_source, on_host, resting, at_sink };
  struct Slot {
    Load load;
    Stage stage = Stage::empty;
    uint64_t since = 0;  // when it reached its stage, among all slots
    size_t parts_taken = 0;
    std::atomic<size_t> parts_done{0};
  };
  using Guard = std::unique_lock<ShortLock>;

  // Each is entered and left with the lock held, and returns false if there was nothing to do.
  bool start_load(Guard& guard);
  bool copy_part(Guard& guard);
  bool send_rested(Guard& guard);
  bool wait_for_device(Guard& guard);

  void work(int64_t more_in_turn);
  bool has_host_work_ahead() const;
  void advance(Slot& slot, Stage stage, Guard& guard);
  template <class Test>
  Slot* oldest(const Test& test);
  size_t index_of(const Slot& slot) const { return &slot - slots_.data(); }

  LoadCutter& cutter_;
  StagedSide& sink_;
  StagedSide& source_;
  const int64_t most_bytes_;
  const CopyPart copy_boxes_;
  const size_t resting_;

  alignas(64) ShortLock lock_;
  std::vector<Slot> slots_;
  uint64_t clock_ = 0;
  int64_t cut_bytes_ = 0;
  int64_t left_in_turn_ = 0;
  bool has_more_loads_;
  bool is_cutting_ = false;
  bool is_waiting_for_device_ = false;
  bool has_failed_ = false;
  alignas(64) Doorbell changes_;
};

}  // namespace usm

#include "copy/staging/conveyor.hpp"

#include <algorithm>

#include "base/workers.hpp"

namespace usm {
namespace {

// About what a load takes on a fast link. A thread that is idle for longer sleeps.
constexpr std::chrono::microseconds longest_idle_poll{60};

}  // namespace

Conveyor::Conveyor(LoadCutter& cutter, StagedSide& sink, StagedSide& source, size_t slots,
                   int64_t most_bytes, CopyPart copy_boxes, size_t resting)
    : cutter_(cutter),
      sink_(sink),
      source_(source),
      most_bytes_(most_bytes),
      copy_boxes_(copy_boxes),
      resting_(resting),
      slots_(slots),
      has_more_loads_(!cutter.is_finished()) {}

template <class Test>
Conveyor::Slot* Conveyor::oldest(const Test& test) {
  Slot* found = nullptr;
  for (Slot& slot : slots_) {
    if (test(slot) && (!found || slot.since < found->since)) found = &slot;
  }
  return found;
}

// Waking sleepers is a system call, so it is made without the lock.
void Conveyor::advance(Slot& slot, Stage stage, Guard& guard) {
  slot.stage = stage;
  slot.since = ++clock_;
  guard.unlock();
  changes_.ring();
  guard.lock();
}

bool Conveyor::start_load(Guard& guard) {
  if (!has_more_loads_ || is_cutting_) return false;
  Slot* slot = oldest([](const Slot& one) { return one.stage == Stage::empty; });
  if (slot == nullptr) return false;
  slot->stage = Stage::loading;
  is_cutting_ = true;
  guard.unlock();
  const size_t index = index_of(*slot);
  cutter_.cut_next(slot->load);
  source_.prepare(index);
  sink_.prepare(index);
  const bool is_at_source = source_.start(index, slot->load);
  guard.lock();
  is_cutting_ = false;
  cut_bytes_ += slot->load.bytes;
  has_more_loads_ = !cutter_.is_finished() && cut_bytes_ < most_bytes_;
  slot->parts_taken = 0;
  slot->parts_done = 0;
  advance(*slot, is_at_source ? Stage::at_source : Stage::on_host, guard);
  return true;
}

bool Conveyor::copy_part(Guard& guard) {
  Slot* slot = oldest([](const Slot& one) {
    return one.stage == Stage::on_host && one.parts_taken < one.load.parts.size();
  });
  if (slot == nullptr) return false;
  const Load& load = slot->load;
  const size_t parts = load.parts.size();
  const Part part = load.parts[slot->parts_taken++];
  if (slot->parts_taken == parts) left_in_turn_ -= load.bytes;
  guard.unlock();
  const size_t index = index_of(*slot);
  copy_boxes_(index, std::span(load.boxes).subspan(part.first, part.end - part.first), part.piece);
  const bool is_last = slot->parts_done.fetch_add(1) + 1 == parts;
  if (is_last && resting_ != 0) {
    guard.lock();
    advance(*slot, Stage::resting, guard);
    return true;
  }
  const bool is_at_sink = is_last && sink_.start(index, load);
  guard.lock();
  if (is_last) advance(*slot, is_at_sink ? Stage::at_sink : Stage::empty, guard);
  return true;
}

bool Conveyor::send_rested(Guard& guard) {
  if (resting_ == 0) return false;
  const auto rests = [](const Slot& one) { return one.stage == Stage::resting; };
  const auto count = static_cast<size_t>(std::ranges::count_if(slots_, rests));
  if (count <= (has_more_loads_ ? resting_ : 0)) return false;
  Slot& slot = *oldest(rests);
  slot.stage = Stage::loading;
  guard.unlock();
  const bool is_at_sink = sink_.start(index_of(slot), slot.load);
  guard.lock();
  advance(slot, is_at_sink ? Stage::at_sink : Stage::empty, guard);
  return true;
}

// One thread at a time, since asking the driver takes a lock that submitting needs too.
bool Conveyor::wait_for_device(Guard& guard) {
  if (is_waiting_for_device_) return false;
  Slot* slot = oldest([this](const Slot& one) {
    return one.stage == Stage::at_source || (one.stage == Stage::at_sink && has_more_loads_);
  });
  if (slot == nullptr) return false;
  const bool is_at_source = slot->stage == Stage::at_source;
  is_waiting_for_device_ = true;
  guard.unlock();
  (is_at_source ? source_ : sink_).finish(index_of(*slot));
  guard.lock();
  is_waiting_for_device_ = false;
  advance(*slot, is_at_source ? Stage::on_host : Stage::empty, guard);
  return true;
}

bool Conveyor::has_host_work_ahead() const {
  return has_more_loads_ || std::ranges::any_of(slots_, [](const Slot& slot) {
           return slot.stage == Stage::at_source ||
                  (slot.stage == Stage::on_host && slot.parts_taken < slot.load.parts.size());
         });
}

void Conveyor::work(int64_t more_in_turn) {
  Guard guard(lock_);
  // A thread that comes after the turn has ended must not keep the others waiting.
  if (left_in_turn_ > 0) left_in_turn_ += more_in_turn;
  try {
    while (!has_failed_ && left_in_turn_ > 0 && has_host_work_ahead()) {
      if (send_rested(guard) || start_load(guard) || copy_part(guard) || wait_for_device(guard))
        continue;
      // Another thread is in one of those, and will ring.
      const uint32_t seen = changes_.rings();
      guard.unlock();
      if (!poll_for(longest_idle_poll, [&] { return changes_.rings() != seen; })) {
        changes_.sleep_until_after(seen);
      }
      guard.lock();
    }
  } catch (const std::exception&) {
    if (!guard) guard.lock();
    has_failed_ = true;
    guard.unlock();
    changes_.ring();
    throw;
  }
}

bool Conveyor::take_turn(int threads, int64_t bytes_per_thread) {
  left_in_turn_ = bytes_per_thread;
  run_parallel(threads, [&](int index) { work(index == 0 ? 0 : bytes_per_thread); });
  return has_host_work_ahead();
}

void Conveyor::finish() {
  for (Guard guard(lock_); send_rested(guard);) {
  }
  for (const Slot& slot : slots_) {
    if (slot.stage == Stage::at_sink) sink_.finish(index_of(slot));
  }
}

}  // namespace usm

// USMEM_CHECK for one pool. A live block has a guard on each side. A dropped one is poisoned once
// its work is complete, and lies in quarantine until its room is needed.
#pragma once

#include <list>

#include "memory/checking/patterns.hpp"
#include "memory/pool/pool_state.hpp"
#include "profile/report/reports.hpp"

namespace usm {

class Checker {
 public:
  explicit Checker(PoolState& pool);

  Ref<Allocation> allocate(Queue& queue, const BlockRequest& request);
  // Takes a block whose last reference has gone. Never waits.
  void drop(Block& block) noexcept;
  // What the block adds to in_use.
  size_t counted_size(const Block& block);
  // Leaves the guards and the quarantine out of in_use and peak.
  void correct(PoolStats& stats);

  void wait_for_dropped();
  // Gives the pool every block whose work is complete. True if none is left.
  bool drain();
  void verify_all();
  // Adds what this process allocated and has not freed.
  void add_live(std::vector<trace::Share>& shares);

 private:
  struct Guarded {
    Block* block;
    Address start;  // of the caller's bytes
    size_t size;
    size_t counted;
    int64_t guard_size;  // 0 if the device allows no allocation large enough
    const trace::Site* origin;
    uint32_t generation = fork_generation();
    const trace::Site* dropped_at = nullptr;
    bool is_poisoned = false;
  };
  using List = std::list<Guarded>;

  Block* obtain(Queue& queue, const BlockRequest& request);
  bool can_reach() const;
  void poison(Guarded& guarded);
  void verify_guards(const Guarded& guarded);
  void verify_poison(const Guarded& guarded);
  void report(const Guarded& guarded, const char* fault, int64_t from, const Damage& damage);
  std::vector<Ticket> latest_waits();
  // Those from here on need `working_` held.
  void admit_finished();
  // Null if there is none. The caller gives it to the pool.
  Block* evict_oldest(std::optional<bool> small);

  PoolState& pool_;
  Patterns patterns_;
  LongLock working_;

  ShortLock lock_;  // for everything below
  std::map<const Block*, Guarded> live_;
  List dropped_;  // their work may be pending, or their guards unread
  List quarantine_;
  size_t dropped_bytes_ = 0;
  size_t quarantine_bytes_ = 0;
  size_t in_use_ = 0;
  size_t peak_ = 0;
};

}  // namespace usm

// USMEM_CHECK for one pool. A live block has a guard on each side. A dropped one is poisoned once
// its work is complete, and lies in quarantine until its room is needed.
#pragma once

#include <list>

#include "base/site.hpp"
#include "memory/checking/patterns.hpp"
#include "memory/pool/pool_state.hpp"

namespace usm {

// The live allocations of one call site in one pool.
struct Leak {
  const trace::Site* site;
  const PoolState* pool;
  size_t bytes = 0;
  size_t count = 0;
};

class Checker final : public Inspector {
 public:
  explicit Checker(PoolState& pool);
  static std::unique_ptr<Inspector> make(PoolState& pool) {
    return std::make_unique<Checker>(pool);
  }

  Ref<Allocation> allocate(Queue& queue, const BlockRequest& request) override;
  void drop(Block& block) noexcept override;
  size_t counted_size(const Block& block) override;
  void correct(PoolStats& stats) override;
  void wait_for_dropped() override;
  bool drain() override;

  void verify_all();
  // Adds what this process allocated and has not freed.
  void add_live(std::vector<Leak>& leaks);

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

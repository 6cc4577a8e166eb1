#include "core/allocation.hpp"

#include <algorithm>
#include <mutex>

namespace usm {
namespace {

// Allocations are too many to have a lock each.
ShortLock& use_lock(const Allocation& allocation) {
  struct alignas(64) Stripe {
    ShortLock lock;
  };
  auto& stripes = immortal<std::array<Stripe, 31>>();
  return stripes[(reinterpret_cast<uintptr_t>(&allocation) >> 4) % stripes.size()].lock;
}

}  // namespace

void Allocation::record_use(Timeline& timeline, uint64_t count, Access access) {
  Allocation& self = tracked();
  Ref<Timeline> replaced;  // released after the lock
  const std::lock_guard guard(use_lock(self));
  auto& uses = self.uses_;
  auto use = std::find_if(uses.begin(), uses.end(),
                          [&](const Use& known) { return known.timeline.get() == &timeline; });
  if (use == uses.end()) {
    use = std::find_if(uses.begin(), uses.end(),
                       [](const Use& known) { return known.timeline->passed(known.last); });
    if (use == uses.end()) use = uses.emplace(uses.end());
    replaced = std::move(use->timeline);
    *use = {timeline, 0, 0};
  }
  use->last = std::max(use->last, count);
  if (access == Access::write) use->last_write = std::max(use->last_write, count);
  self.has_uses_.store(true, std::memory_order_release);
}

std::vector<Stamp> Allocation::unfinished_uses(Access access) {
  Allocation& self = tracked();
  std::vector<Stamp> stamps;
  if (!self.has_uses_.load(std::memory_order_acquire)) return stamps;
  std::vector<Use> finished;  // released after the lock
  const std::lock_guard guard(use_lock(self));
  bool all_finished = true;
  for (const Use& use : self.uses_) {
    const uint64_t count = access == Access::write ? use.last : use.last_write;
    // Work that may have failed counts too, so that whoever waits for this memory hears of it.
    if (count != 0 && !use.timeline->passed(count)) stamps.push_back({use.timeline, count});
    all_finished = all_finished && use.timeline->passed(use.last);
  }
  if (all_finished) {
    finished.swap(self.uses_);
    self.has_uses_.store(false, std::memory_order_release);
  }
  return stamps;
}

std::vector<Stamp> Allocation::pending(Access access, const Timeline* except) {
  std::vector<Stamp> stamps = unfinished_uses(access);
  std::erase_if(stamps, [&](const Stamp& stamp) { return stamp.timeline.get() == except; });
  if (!is_exposed()) return stamps;

  // Other libraries' work has no count, so a new count stands for all of it so far.
  const auto add_all_of = [&](const Queue& queue) {
    Timeline& timeline = queue.timeline();
    if (&timeline != except) stamps.push_back({timeline, timeline.count_submission()});
  };
  std::unique_lock guard(use_lock(*this));
  const Ref<Queue> outside = outside_queue_;
  guard.unlock();
  if (outside) add_all_of(*outside);
  Device& home = *tracked().device_;
  const bool producer_is_known = foreign_ && outside;
  if (home.traits().shares_default_queue && !producer_is_known &&
      &home.default_queue() != outside.get()) {
    add_all_of(home.default_queue());
  }
  return stamps;
}

void Allocation::keep_consumer(Queue& queue) {
  Allocation& self = tracked();
  if (self.foreign_) return;
  const Ref<Queue> held(queue);
  const std::lock_guard guard(use_lock(self));
  auto& known = self.consumers_;
  if (std::find(known.begin(), known.end(), held) == known.end()) known.push_back(held);
}

void Allocation::set_outside_queue(Queue& queue) {
  expose();
  Ref<Queue> held(queue);
  const std::lock_guard guard(use_lock(*this));
  std::swap(outside_queue_, held);
}

}  // namespace usm

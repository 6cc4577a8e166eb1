#include "order/resource.hpp"

#include <algorithm>
#include <mutex>

namespace usm {
namespace {

// Resources are too many to have a lock each.
ShortLock& use_lock(const Resource& resource) {
  struct alignas(64) Stripe {
    ShortLock lock;
  };
  auto& stripes = immortal<std::array<Stripe, 31>>();
  return stripes[(reinterpret_cast<uintptr_t>(&resource) >> 4) % stripes.size()].lock;
}

}  // namespace

void Resource::record_use(Timeline& timeline, uint64_t count, Access access,
                          std::optional<uint64_t> ordered_after) {
  Resource& self = tracked();
  if (access == Access::write && &timeline.backend() != &self.device_->backend()) {
    timeline.writes_beyond_backend.store(true, std::memory_order_relaxed);
  }
  std::vector<Ticket> removed;  // released after the lock
  std::unique_lock guard(use_lock(self));
  const uint64_t earlier_uses = self.uses_recorded_.load(std::memory_order_relaxed);
  if (access == Access::write && ordered_after == earlier_uses) {
    self.writes_.remove_others(timeline, removed);
    for (const Ticket& write : removed) {
      if (!write.timeline->passed(write.count)) self.overtaken_.add(*write.timeline, write.count);
    }
    self.reads_.remove_others(timeline, removed);
  }
  TicketSet& added = access == Access::write ? self.writes_ : self.reads_;
  added.add(timeline, count);
  self.uses_recorded_.store(earlier_uses + 1, std::memory_order_release);
  self.has_uses_.store(true, std::memory_order_release);

  TicketSet& fullest = added.is_crowded() ? added : self.overtaken_;
  if (!fullest.is_crowded()) return;
  guard.unlock();
  fullest.prune(use_lock(self));
}

std::vector<Ticket> Resource::unfinished_uses(Access access, const Timeline* follower) {
  Resource& self = tracked();
  std::vector<Ticket> tickets;
  if (!self.has_uses_.load(std::memory_order_acquire)) return tickets;
  std::vector<Ticket> finished;  // released after the lock
  const std::lock_guard guard(use_lock(self));
  const auto look_at = [&](TicketSet& uses, bool is_wanted) {
    if (uses.empty()) return;
    // A follower is about to record a use, so forgetting a few now would only cost it time.
    const bool are_few = uses.tickets().size() <= TicketSet::few;
    if (are_few ? !follower : is_wanted) uses.remove_passed(finished);
    if (!is_wanted) return;
    for (const Ticket& use : uses.tickets()) {
      // Work that may have failed counts too, so that whoever waits for this memory hears of it.
      if (use.timeline.get() != follower && !use.timeline->passed(use.count))
        tickets.push_back(use);
    }
  };
  look_at(self.reads_, access == Access::write);
  // A driver of the parent's process reads the parent's memory, not a forked child's.
  std::erase_if(tickets,
                [](const Ticket& read) { return read.timeline->backend().is_inherited(); });
  look_at(self.overtaken_, !follower);
  look_at(self.writes_, true);
  if (self.reads_.empty() && self.overtaken_.empty() && self.writes_.empty()) {
    self.has_uses_.store(false, std::memory_order_release);
  }
  return tickets;
}

std::vector<Ticket> Resource::take_uses() {
  std::vector<Ticket> tickets = unfinished_uses(Access::write);
  for (TicketSet* uses : {&reads_, &writes_, &overtaken_}) *uses = {};
  has_uses_.store(false, std::memory_order_relaxed);
  return tickets;
}

std::vector<Ticket> Resource::pending(Access access, const Timeline* except) {
  std::vector<Ticket> tickets = unfinished_uses(access);
  if (is_exposed()) add_outside_work(tickets, except);
  return tickets;
}

std::vector<Ticket> Resource::predecessors(Access access, const Timeline& timeline) {
  std::vector<Ticket> tickets = unfinished_uses(access, &timeline);
  if (is_exposed()) add_outside_work(tickets, &timeline);
  return tickets;
}

void Resource::add_outside_work(std::vector<Ticket>& tickets, const Timeline* except) {
  // Other libraries' work has no count, so a new count stands for all of it so far.
  const auto add_all_of = [&](const Queue& queue) {
    Timeline& timeline = queue.timeline();
    if (&timeline != except) tickets.push_back({timeline, timeline.count_submission()});
  };
  const Ref<Queue> outside = outside_queue();
  if (outside) add_all_of(*outside);
  Device& home = *tracked().device_;
  const bool producer_is_known = foreign_ && outside;
  if (home.traits().shares_default_queue && !producer_is_known &&
      &default_queue_of(home) != outside.get()) {
    add_all_of(default_queue_of(home));
  }
}

Ref<Queue> Resource::outside_queue() const {
  const std::lock_guard guard(use_lock(*this));
  return outside_queue_;
}

void Resource::keep_consumer(Queue& queue) {
  Resource& self = tracked();
  if (self.foreign_) return;
  const std::lock_guard guard(use_lock(self));
  self.consumers_.try_emplace(&queue, queue);
}

void Resource::set_outside_queue(Queue& queue) {
  expose();
  Ref<Queue> held(queue);
  const std::lock_guard guard(use_lock(*this));
  std::swap(outside_queue_, held);
}

}  // namespace usm

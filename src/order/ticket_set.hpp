// Remembers work on any number of queues, at a cost for each addition that does not grow.
#pragma once

#include "order/timeline.hpp"

namespace usm {

// A timeline may appear twice until the next pruning. The owner guards it with a ShortLock, so
// whatever is removed goes into a list of the caller's, to be released after that lock.
class TicketSet {
 public:
  // Any search, or any look for finished work, that is no longer than this counts as free.
  static constexpr size_t few = 8;

  const std::vector<Ticket>& tickets() const { return tickets_; }
  bool empty() const { return tickets_.empty(); }

  void add(Timeline& timeline, uint64_t count);
  // Removes the work that is known to have ended well.
  void remove_passed(std::vector<Ticket>& removed);
  // Removes the work of every timeline but this one.
  void remove_others(const Timeline& timeline, std::vector<Ticket>& removed);

  // True once it has doubled since it was last pruned.
  bool is_crowded() const { return tickets_.size() >= crowded_at_; }
  // Asks the drivers what has finished, since nothing else may ever ask about a dropped queue.
  // Takes `lock`, which guards this set.
  void prune(ShortLock& lock);

 private:
  std::vector<Ticket> tickets_;
  size_t crowded_at_ = 2 * few;
};

}  // namespace usm

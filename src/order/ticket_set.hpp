// Remembers work on any number of queues, at a cost for each addition that does not grow.
#pragma once

#include "order/timeline.hpp"

namespace usm {

// A timeline may appear twice until the next pruning. The owner guards it with a ShortLock, so
// whatever is removed goes into a list of the caller's, to be released after that lock.
class StampSet {
 public:
  // Any search, or any look for finished work, that is no longer than this counts as free.
  static constexpr size_t few = 8;

  const std::vector<Stamp>& stamps() const { return stamps_; }
  bool empty() const { return stamps_.empty(); }

  void add(Timeline& timeline, uint64_t count);
  // Removes the work that is known to have ended well.
  void remove_passed(std::vector<Stamp>& removed);
  // Removes the work of every timeline but this one.
  void remove_others(const Timeline& timeline, std::vector<Stamp>& removed);

  // True once it has doubled since it was last pruned.
  bool is_crowded() const { return stamps_.size() >= crowded_at_; }
  // Asks the drivers what has finished, since nothing else may ever ask about a dropped queue.
  // Takes `lock`, which guards this set.
  void prune(ShortLock& lock);

 private:
  std::vector<Stamp> stamps_;
  size_t crowded_at_ = 2 * few;
};

}  // namespace usm

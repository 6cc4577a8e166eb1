// Stands between a pool and its callers, to look at each block as it comes and goes.
#pragma once

#include "memory/records/allocation.hpp"

namespace usm {

class Block;
struct BlockRequest;
struct PoolStats;

// A pool that has one caches no block, and hands out none whose work is pending.
class Inspector {
 public:
  virtual ~Inspector() = default;

  virtual Ref<Allocation> allocate(Queue& queue, const BlockRequest& request) = 0;
  // Takes a block whose last reference has gone. Never waits.
  virtual void drop(Block& block) noexcept = 0;
  // What the block adds to in_use.
  virtual size_t counted_size(const Block& block) = 0;
  // Leaves what it holds for itself out of in_use and peak.
  virtual void correct(PoolStats& stats) = 0;

  virtual void wait_for_dropped() = 0;
  // Gives the pool every block whose work is complete. True if none is left.
  virtual bool drain() = 0;
};

}  // namespace usm

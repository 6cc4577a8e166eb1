// Runs a route: orders it against other work, and hands each move to its engine.
#pragma once

#include "copy/move.hpp"
#include "copy/route.hpp"

namespace usm {

// Below this, letting other Python threads run costs more than the work.
inline constexpr int64_t least_blocking_bytes = int64_t{256} << 10;

// The schedule's queue is the one that the route was chosen for.
Event execute(std::span<const Move> moves, const Route& route, const Schedule& schedule);

inline void wait_for_queued_work(Queue& queue) {
  if (!queue.is_idle() || queue.is_shared()) queue.wait();
}

// Waits until host threads may write `dst` and read `src`. `waited` has just been waited for.
inline void wait_for_ends(const End& dst, const End& src, const Queue& waited) {
  if (dst.memory) wait_for_access(*dst.memory, Access::write, &waited.timeline());
  if (src.memory) wait_for_access(*src.memory, Access::read, &waited.timeline());
}

}  // namespace usm

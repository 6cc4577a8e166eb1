// Blocks that were freed while queued work still used them.
#include <mutex>

#include "memory/pool/pool_state.hpp"

namespace usm {
namespace {

constexpr int pending_candidates = 16;

bool waits_only_for(const Block& block, const Timeline* timeline) {
  return std::all_of(block.waits.begin(), block.waits.end(), [&](const Ticket& ticket) {
    return ticket.timeline.get() == timeline || ticket.timeline->reached(ticket.count);
  });
}

// A large block is cut only if the rest is large too, and not much more than is asked for.
bool can_serve(size_t size, const BlockRequest& request) {
  return size == request.size || (!request.is_small() && size - request.size > largest_small_block);
}

}  // namespace

void PoolState::add_pending_locked(Block& block) {
  block.pending_entry = pending.emplace(block.span->size, &block);
  backlog.add(block);
}

Block* PoolState::take_pending(Queue& queue, const BlockRequest& request, Borrow borrow) {
  if (!reuses_pending) return nullptr;
  Timeline& timeline = queue.timeline();
  std::unique_lock guard(lock);
  Block* block = nullptr;
  auto entry = pending.lower_bound(request.size);
  for (int tried = 0; entry != pending.end() && tried < pending_candidates; ++tried, ++entry) {
    if (entry->first / 2 > request.size) break;
    Block& candidate = *entry->second;
    if (can_serve(entry->first, request) && candidate.span->address % request.alignment == 0 &&
        (borrow == Borrow::any_queue || waits_only_for(candidate, &timeline))) {
      block = &candidate;
      break;
    }
  }
  if (block == nullptr) return nullptr;
  pending.erase(entry);
  backlog.remove(*block);
  if (block->span->size > request.size) {
    auto* rest = new Block(*this, Arena::split(block->span, request.size));
    rest->waits = block->waits;
    rest->span->slab->blocks.emplace(rest->span->address, rest);
    add_pending_locked(*rest);
  }
  pending_bytes -= request.size;
  count_taken_locked(*block);
  guard.unlock();

  try {
    for (const Ticket& ticket : block->waits) queue.order_after(ticket);
  } catch (const std::exception&) {
    release(*block);
    throw;
  }
  block->waits.clear();
  // To every other queue, and to the host, the earlier work now looks like a write of this one's.
  block->record_use(timeline, timeline.submitted(), Access::write);
  return block;
}

std::vector<Ticket> PoolState::latest_waits(size_t most_queues) {
  const std::lock_guard guard(lock);
  return backlog.latest_tickets(most_queues);
}

void PoolState::sweep_pending(const std::vector<Ticket>& asked) {
  std::vector<std::vector<Ticket>> finished;  // released after the lock
  const std::lock_guard guard(lock);
  for (const Ticket& ticket : asked) {
    backlog.advance(ticket.timeline.get(), [&](Block& block) {
      finished.push_back(std::exchange(block.waits, {}));
      pending_bytes -= block.span->size;
      pending.erase(block.pending_entry);
      hide_from_program(block.start(), block.span->size);
      recycle_locked(block);
    });
  }
}

void PoolState::collect(size_t most_queues) {
  const std::vector<Ticket> latest = latest_waits(most_queues);
  for (const Ticket& ticket : latest) ticket.timeline->poll(ticket.count);
  sweep_pending(latest);
}

void PoolState::collect_without_marking_device() {
  const std::vector<Ticket> latest = latest_waits();
  for (const Ticket& ticket : latest) {
    if (ticket.timeline == whole_device) {
      whole_device->poll_markers(ticket.count);
    } else {
      ticket.timeline->poll(ticket.count);
    }
  }
  sweep_pending(latest);
}

void PoolState::collect_in_background() {
  const auto* default_queue = static_cast<const Queue*>(device.kept_queue.load());
  if (!default_queue || !context.backend().has(&usmem_backend::find_capture)) return collect();
  if (covered_.timeline && whole_device->poll(covering_count_)) {
    std::exchange(covered_.timeline, nullptr)->note_reached(covered_.count);
  }
  const std::vector<Ticket> latest = latest_waits();
  for (const Ticket& ticket : latest) {
    Timeline& timeline = *ticket.timeline;
    if (&timeline != &default_queue->timeline()) {
      timeline.poll(ticket.count);
      continue;
    }
    timeline.poll_markers(ticket.count);
    if (covered_.timeline || timeline.reached(ticket.count)) continue;
    covered_ = ticket;
    covering_count_ = whole_device->count_submission();
    whole_device->poll(covering_count_);
  }
  sweep_pending(latest);
}

void PoolState::wait_for_pending() {
  const std::vector<Ticket> latest = latest_waits();
  for (const Ticket& ticket : latest) {
    // Only a poll gives up the work of a lost device, whose failure is then raised once.
    ticket.timeline->poll(ticket.count);
    wait_to_reuse(ticket);
  }
  sweep_pending(latest);
}

}  // namespace usm

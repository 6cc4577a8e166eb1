#include "memory/checking/checker.hpp"

#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/checking/checking.hpp"
#include "memory/pool/sanitizer.hpp"

namespace usm {
namespace {

constexpr int64_t usual_guard_size = 256;
constexpr uint8_t guard_pattern = 0xfb;
constexpr uint8_t poison_pattern = 0xdd;
// Poisoning all of a huge block would touch pages that the program never did.
constexpr size_t most_poisoned_bytes = size_t{16} << 20;
constexpr size_t most_quarantined_bytes = size_t{64} << 20;
constexpr size_t most_quarantined_blocks = 1024;

bool work_is_complete(const Block& block) {
  return std::ranges::all_of(
      block.waits, [](const Ticket& ticket) { return ticket.timeline->reached(ticket.count); });
}

}  // namespace

Checker::Checker(PoolState& pool) : pool_(pool), patterns_(pool.context, pool.device, pool.kind) {}

// After a fork or during exit, a driver's memory is left alone.
bool Checker::can_reach() const {
  return pool_.device.traits().runs_on_host ||
         (pool_.context.backend().can_release() && !checks_are_finished());
}

void Checker::report(const Guarded& guarded, const char* fault, int64_t from,
                     const Damage& damage) {
  const int64_t first = from + static_cast<int64_t>(damage.first);
  const int64_t last = from + static_cast<int64_t>(damage.last);
  report_fault(concat(
      fault, ": ", first == last ? concat("byte ", first) : concat("bytes ", first, " to ", last),
      " of a ", guarded.size, "-byte ", kind_name(pool_.kind), " allocation on ",
      pool_.device.label(), guarded.start.pointer ? concat(" at ", guarded.start.pointer) : "",
      " changed\n  allocated at ", guarded.origin->text(),
      guarded.dropped_at ? concat("\n  freed at ", guarded.dropped_at->text()) : ""));
}

// Damage is mended, so that each fault is reported once.
void Checker::verify_guards(const Guarded& guarded) {
  const int64_t guard_size = guarded.guard_size;
  for (const int64_t from : {-guard_size, static_cast<int64_t>(guarded.size)}) {
    const Address guard = be::advance(guarded.start, from);
    if (const auto damage = patterns_.find_damage(guard, guard_size, guard_pattern)) {
      report(guarded, from < 0 ? "underrun" : "overrun", from, *damage);
      patterns_.write(guard, guard_size, guard_pattern);
    }
  }
}

void Checker::verify_poison(const Guarded& guarded) {
  if (!guarded.is_poisoned) return;
  const size_t size = std::min(guarded.size, most_poisoned_bytes);
  if (const auto damage = patterns_.find_damage(guarded.start, size, poison_pattern)) {
    report(guarded, "write after free", 0, *damage);
    patterns_.write(guarded.start, size, poison_pattern);
  }
}

void Checker::poison(Guarded& guarded) {
  if (guarded.is_poisoned) return;
  patterns_.write(guarded.start, std::min(guarded.size, most_poisoned_bytes), poison_pattern);
  if (patterns_.is_direct()) forbid_access(guarded.start.pointer, guarded.size);
  guarded.is_poisoned = true;
}

std::vector<Ticket> Checker::latest_waits() {
  std::vector<Ticket> latest;
  const std::lock_guard guard(lock_);
  for (const Guarded& guarded : dropped_) {
    for (const Ticket& ticket : guarded.block->waits) {
      keep_latest(latest, *ticket.timeline, ticket.count);
    }
  }
  return latest;
}

void Checker::wait_for_dropped() {
  for (const Ticket& ticket : latest_waits()) ticket.timeline->wait(ticket.count);
}

// Only the holder of `working_` takes from a list, so its entries stay while the lock is let go.
void Checker::admit_finished() {
  if (!checks_are_finished()) {
    for (const Ticket& ticket : latest_waits()) ticket.timeline->poll(ticket.count);
  }
  std::unique_lock guard(lock_);
  for (auto next = dropped_.begin(); next != dropped_.end();) {
    const auto entry = next++;
    if (!work_is_complete(*entry->block)) continue;
    guard.unlock();
    report_if_fails("checking freed memory", [&] {
      if (!can_reach()) return;
      poison(*entry);
      verify_guards(*entry);
    });
    guard.lock();
    dropped_bytes_ -= entry->size;
    quarantine_bytes_ += entry->size;
    quarantine_.splice(quarantine_.end(), dropped_, entry);
  }
}

Block* Checker::evict_oldest(std::optional<bool> small) {
  std::unique_lock guard(lock_);
  const auto entry = std::ranges::find_if(quarantine_, [&](const Guarded& guarded) {
    return !small || *small == (guarded.block->span->size <= largest_small_block);
  });
  if (entry == quarantine_.end()) return nullptr;
  guard.unlock();
  report_if_fails("checking freed memory", [&] {
    if (!can_reach()) return;
    verify_poison(*entry);
    verify_guards(*entry);
    patterns_.finish();
  });
  Block& block = *entry->block;
  guard.lock();
  quarantine_bytes_ -= entry->size;
  quarantine_.erase(entry);
  guard.unlock();
  block.waits.clear();
  pool_.hide_from_program(block.start(), block.span->size);
  return &block;
}

bool Checker::drain() {
  const Blocking blocking;
  const std::lock_guard one_at_a_time(working_);
  admit_finished();
  // release() may take a reference to the context, which may be on its way out.
  while (Block* block = evict_oldest(std::nullopt)) {
    const std::lock_guard guard(pool_.lock);
    pool_.stats.in_use -= block->span->size;
    pool_.dissolve_locked(*block);
  }
  const std::lock_guard guard(lock_);
  return dropped_.empty();
}

// The quarantine gives way before the pool grows, so checking takes little more memory.
Block* Checker::obtain(Queue& queue, const BlockRequest& request) {
  const auto is_over = [this](const size_t& bytes, const List& list, size_t most) {
    const std::lock_guard guard(lock_);
    return bytes > most || list.size() > most_quarantined_blocks;
  };
  if (is_over(dropped_bytes_, dropped_,
              std::max(pool_.device.traits().memory_size / 16, most_quarantined_bytes))) {
    wait_for_dropped();
  }
  {
    const std::lock_guard one_at_a_time(working_);
    admit_finished();
    while (is_over(quarantine_bytes_, quarantine_, most_quarantined_bytes)) {
      pool_.release(*evict_oldest(std::nullopt));
    }
    for (;;) {
      if (Block* block = pool_.take_free(request)) return block;
      Block* evicted = evict_oldest(request.is_small());
      if (evicted == nullptr) break;
      pool_.release(*evicted);
    }
  }
  try {
    return pool_.obtain(queue, request);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
  }
  wait_for_dropped();
  drain();
  return pool_.obtain(queue, request);
}

Ref<Allocation> Checker::allocate(Queue& queue, const BlockRequest& request) {
  const size_t spare = pool_.device.traits().max_allocation - request.asked;
  const int64_t guard_size =
      spare < 2 * request.alignment + 2 * large_block_granule ? 0 : usual_guard_size;
  const size_t front = round_up_to(guard_size, request.alignment);
  BlockRequest padded = pool_.request_for(front + request.asked + guard_size, request.alignment);
  padded.asked = request.asked;
  const trace::Site& origin = trace::current_site();

  const Blocking blocking;
  Block& block = *obtain(queue, padded);
  const Guarded guarded{&block,        be::advance(block.start(), static_cast<int64_t>(front)),
                        request.asked, request.size,
                        guard_size,    &origin};
  // The sanitizer cannot know when a driver's threads write a pattern.
  if (!patterns_.is_direct()) pool_.show_to_program(block.start(), block.span->size);
  try {
    for (const int64_t from : {-guard_size, static_cast<int64_t>(guarded.size)}) {
      patterns_.write(be::advance(guarded.start, from), guard_size, guard_pattern);
    }
    patterns_.finish();
  } catch (const std::exception&) {
    patterns_.add_unfinished(block.waits);
    pool_.release(block);
    throw;
  }
  Ref<Allocation> allocation = block.hand_out(pool_.context, guarded.start, guarded.size);
  const std::lock_guard guard(lock_);
  live_.emplace(&block, guarded);
  in_use_ += guarded.counted;
  peak_ = std::max(peak_, in_use_);
  return allocation;
}

void Checker::drop(Block& block) noexcept {
  std::unique_lock guard(lock_);
  const auto entry = live_.extract(&block);
  Guarded& guarded = entry.mapped();
  in_use_ -= guarded.counted;
  guard.unlock();

  report_if_fails("checking freed memory", [&] {
    guarded.dropped_at = &trace::current_site();
    if (!can_reach()) return;
    // The sooner the poison, the fewer stale writes come before it.
    if (!is_exiting()) {
      for (const Ticket& ticket : block.waits) ticket.timeline->poll(ticket.count);
    }
    if (!work_is_complete(block)) return;
    if (patterns_.is_direct()) verify_guards(guarded);
    poison(guarded);
  });
  guard.lock();
  dropped_.push_back(guarded);
  dropped_bytes_ += guarded.size;
}

void Checker::verify_all() {
  if (!can_reach()) return;
  std::vector<std::pair<Ref<Allocation>, Guarded>> live;  // released after the locks
  const std::lock_guard one_at_a_time(working_);
  admit_finished();
  std::unique_lock guard(lock_);
  for (const auto& [key, guarded] : live_) {
    if (guarded.block->try_retain())
      live.emplace_back(Ref<Allocation>::adopt(guarded.block), guarded);
  }
  const List quarantined = quarantine_;
  const List pending = dropped_;
  guard.unlock();
  for (const auto& entry : live) verify_guards(entry.second);
  for (const Guarded& guarded : pending) verify_guards(guarded);
  for (const Guarded& guarded : quarantined) {
    verify_guards(guarded);
    verify_poison(guarded);
  }
  patterns_.finish();
}

size_t Checker::counted_size(const Block& block) {
  const std::lock_guard guard(lock_);
  return live_.at(&block).counted;
}

void Checker::correct(PoolStats& stats) {
  const std::lock_guard guard(lock_);
  stats.in_use = in_use_;
  stats.peak = peak_;
}

void Checker::add_live(std::vector<Leak>& leaks) {
  std::map<const trace::Site*, Leak> by_site;
  const std::lock_guard guard(lock_);
  for (const auto& [block, guarded] : live_) {
    if (guarded.generation != fork_generation()) continue;
    Leak& leak = by_site.try_emplace(guarded.origin, Leak{guarded.origin, &pool_}).first->second;
    leak.bytes += guarded.size;
    ++leak.count;
  }
  for (const auto& entry : by_site) leaks.push_back(entry.second);
}

}  // namespace usm

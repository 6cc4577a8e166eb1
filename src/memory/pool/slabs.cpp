// How a pool takes memory from its source, and gives it back.
#include <chrono>
#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/pool/pool_state.hpp"
#include "memory/records/profile_hooks.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

constexpr size_t small_slab_bytes = size_t{2} << 20;
constexpr size_t least_large_slab_bytes = size_t{32} << 20;
// Long enough that a loop over arrays larger than the budget still keeps its slabs.
constexpr std::chrono::milliseconds idle_look_interval{500};

// Runs `attempt`, and keeps the reason if it runs out of memory.
template <class Attempt>
Block* unless_out_of_memory(std::string& reason, const Attempt& attempt) {
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
    reason = error.what();
    return nullptr;
  }
}

}  // namespace

void trim_pools_of(Device& device) {
  release_ready();
  for (const Ref<Context>& context : Context::all()) {
    for (Pool* pool : pools_in(*context)) {
      if (&pool->device().root() == &device.root()) pool->trim();
    }
  }
}

size_t PoolState::preferred_slab_size(const BlockRequest& request) const {
  if (!enabled || isolates_blocks) return 0;
  const size_t cap = std::min(device.traits().memory_size / 16, device.traits().max_allocation);
  if (request.is_small()) return std::min({small_slab_bytes, cap, limit.value_or(SIZE_MAX) / 16});
  // Under a limit, room to spare in one slab is room that another lacks.
  if (limit || source_->is_scarce()) return 0;
  return std::min(cap, std::clamp(std::max(stats.reserved / 2, request.with_followers),
                                  least_large_slab_bytes, most_shared_slab_bytes));
}

Block* PoolState::grow(const BlockRequest& request) {
  const std::lock_guard one_at_a_time(source_lock_);
  if (Block* block = take_free(request)) return block;

  const size_t least = request.size + request.alignment - granule;
  std::unique_lock guard(lock);
  size_t size = std::max(least, preferred_slab_size(request) / granule * granule);
  const size_t demand = std::max(stats.peak, stats.in_use + request.size);
  if (!request.is_small() && free_slab_bytes > least_large_slab_bytes / 2 &&
      stats.reserved + size > demand + demand / 4) {
    // The free slabs are all too small, and would pile up as requests grow.
    guard.unlock();
    release_slabs(false);
    guard.lock();
  }
  const std::optional<size_t> most = limit;
  const size_t room = most ? *most - std::min(*most, stats.reserved) : SIZE_MAX;
  guard.unlock();
  if (least > room) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, "the pool's limit is ", describe_bytes(most.value_or(0)));
  }
  size = std::min(size, room / granule * granule);

  Address address{};
  try {
    address = source_->allocate(size);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY || size == least) throw;
    size = least;
    address = source_->allocate(size);
  }
  Arena& arena = request.is_small() ? small_arena : large_arena;
  auto* slab = new Slab(*this, address, size, arena);
  if (address.pointer) register_range(address.pointer, size, *slab);
  hide_from_program(address, size);

  guard.lock();
  const size_t reserved = stats.reserved += size;
  ++stats.driver_allocations;
  slab->first = arena.add(slab, slab->start(), size);
  free_slabs.insert(slab);
  free_slab_bytes += size;
  Block* block = carve_locked(arena, request);
  guard.unlock();
  trace::note_reserved(this, device, kind, reserved);
  if (!block) fail(USMEM_ERROR_DRIVER, device.label(), " returned misaligned memory");
  return block;
}

Block* PoolState::grow_or_reclaim(Queue& queue, const BlockRequest& request) {
  std::string reason;
  const auto try_growing = [&] {
    return unless_out_of_memory(reason, [&] { return grow(request); });
  };
  if (Block* block = try_growing()) return block;
  if (Block* block = take_pending(queue, request, Borrow::any_queue)) return block;

  wait_for_releases();  // A view that was dropped under queued work may hold one of our blocks.
  wait_for_pending();
  flush_caches();
  if (Block* block = take_free(request)) return block;
  release_free_slabs();
  if (Block* block = try_growing()) return block;
  std::unique_lock guard(lock);
  if (Block* block = carve_locked(request.is_small() ? large_arena : small_arena, request)) {
    return block;
  }
  const bool at_limit = limit && stats.reserved + request.size > *limit;
  guard.unlock();
  if (!at_limit) {
    trim_pools_of(device);
    if (Block* block = try_growing()) return block;
  }
  fail_allocation(request.asked, reason);
}

void PoolState::fail_allocation(size_t size, std::string_view reason) {
  std::unique_lock guard(lock);
  const PoolStats now = stats;
  const size_t largest = std::max(small_arena.largest_free(), large_arena.largest_free());
  guard.unlock();
  fail(USMEM_ERROR_OUT_OF_MEMORY, "cannot allocate ", describe_bytes(size), " of ", kind_name(kind),
       " memory on ", device.label(), ": ", reason, ". The pool has ", describe_bytes(now.in_use),
       " in use and ", describe_bytes(now.reserved), " reserved; its largest free block is ",
       describe_bytes(largest), trace::describe_largest_owners(device));
}

size_t PoolState::release_slabs(bool only_idle_surplus) {
  const Backend& backend = context.backend();
  Slab* passed = nullptr;  // those before it are not idle
  for (size_t released = 0; backend.can_release();) {
    std::unique_lock guard(lock);
    const auto found =
        std::find_if(free_slabs.lower_bound(passed), free_slabs.end(), [&](const Slab* slab) {
          return !only_idle_surplus || (slab->lay_idle && free_slab_bytes > budget);
        });
    if (found == free_slabs.end()) return released;
    const std::unique_ptr<Slab> slab(*found);
    if (only_idle_surplus) passed = *found;
    free_slabs.erase(found);
    free_slab_bytes -= slab->size;
    const size_t reserved = stats.reserved -= slab->size;
    slab->arena.remove(slab->first);
    guard.unlock();

    trace::note_reserved(this, device, kind, reserved);
    show_to_program(slab->address, slab->size);
    if (slab->address.pointer) unregister_range(slab->address.pointer);
    source_->free(slab->address, slab->size);
    released += slab->size;
  }
  return 0;
}

size_t PoolState::release_free_slabs() {
  const Blocking blocking;
  const std::lock_guard one_at_a_time(source_lock_);
  return release_slabs(false);
}

size_t PoolState::trim() {
  context.backend().check_usable();
  borrowed.wait_for_dropped();
  wait_for_pending();
  flush_caches();
  return release_free_slabs();
}

// True when there is nothing more to give back.
bool PoolState::shrink() {
  if (!context.backend().can_release()) return true;
  collect_in_background();
  flush_caches();
  {
    const std::lock_guard one_at_a_time(source_lock_);
    release_slabs(enabled);
  }
  const std::lock_guard guard(lock);
  for (Slab* slab : free_slabs) slab->lay_idle = true;
  shrink_scheduled = free_slab_bytes + pending_bytes > budget;
  return !shrink_scheduled;
}

void PoolState::schedule_shrink() noexcept {
  using Clock = std::chrono::steady_clock;
  release_when(
      [this, last_look = Clock::now()]() mutable {
        if (enabled && Clock::now() - last_look < idle_look_interval) return false;
        last_look = Clock::now();
        return shrink();
      },
      Owner(Ref<Context>(context)));
}

}  // namespace usm

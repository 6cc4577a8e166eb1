#include <algorithm>
#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/pool/pool_state.hpp"
#include "memory/pool/sanitizer.hpp"
#include "memory/records/profile_hooks.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

constexpr size_t most_cached_bytes = size_t{8} << 20;
// With more blocks pending than this, small requests look at them only before the pool grows.
constexpr size_t few_pending_blocks = 32;
// Where marking the device stalls the host, this many blocks, or the budget, share one such wait.
constexpr size_t most_unmarked_blocks = 256;
constexpr size_t queues_asked_by_a_request = 16;

bool pooling_is_on() {
  const std::string setting = split_words(environment("USMEM_POOL").value_or("on"), '\n')[0];
  if (setting != "on" && setting != "off") {
    fail(USMEM_ERROR_INVALID_VALUE, "USMEM_POOL is '", setting, "'; it must be 'on' or 'off'");
  }
  return setting == "on";
}

}  // namespace

size_t default_budget_of(const Device& device) {
  return std::min(device.traits().memory_size / 16, size_t{2} << 30);
}

Block::Block(PoolState& pool, Span* span) : Allocation(0), pool(pool), span(span) {
  address_ = start();
  device_ = &pool.device;
}

Address Block::start() const {
  const Slab& slab = *span->slab;
  return be::advance(slab.address, static_cast<int64_t>(span->address - slab.start()));
}

void Block::gather_outside_work() {
  const Ref<Queue> outside = std::move(outside_queue_);
  const auto consumers = std::exchange(consumers_, {});
  if (device_->traits().runs_on_host) return;
  // Other libraries may still have work queued on it, which only a later marker can cover.
  if (pool.whole_device) {
    keep_latest(waits, *pool.whole_device, pool.whole_device->count_submission());
    return;
  }
  for (const Ref<Queue>& queue : Queue::shared_in(pool.context)) {
    waits.push_back({queue->timeline(), queue->timeline().count_submission()});
  }
}

void Block::dispose() noexcept {
  const Ref<Context> keeps_pool = std::move(context_);
  if (has_uses_.load(std::memory_order_acquire)) waits = take_uses();
  if (exposed_.load(std::memory_order_relaxed)) {
    exposed_.store(false, std::memory_order_relaxed);
    const bool keeps_queues = outside_queue_ || !consumers_.empty();
    if (keeps_queues || !device_->traits().runs_on_host) gather_outside_work();
  }
  if (trace::is_watched()) [[unlikely]] {
    return pool.release_watched(*this);
  }
  pool.release(*this);
}

Ref<Allocation> Slab::allocation_at(size_t offset) {
  const std::lock_guard guard(pool.lock);
  const auto above = blocks.upper_bound(start() + offset);
  if (above == blocks.begin()) return nullptr;
  Block* block = std::prev(above)->second;
  const bool inside = start() + offset < block->span->address + block->span->size;
  return inside && block->try_retain() ? Ref<Allocation>::adopt(block) : nullptr;
}

PoolState::PoolState(Context& context, Device& device, usmem_kind kind,
                     std::unique_ptr<SlabSource> source, Pool::MakeInspector make_inspector)
    : context(context),
      device(device),
      kind(kind),
      granule(device.traits().allocation_alignment),
      enabled(pooling_is_on()),
      reuses_pending(enabled && kind == USMEM_KIND_DEVICE && !device.traits().runs_on_host &&
                     !make_inspector),
      isolates_blocks(kind == USMEM_KIND_SHARED &&
                      device.number("migrates_shared_whole").value_or(0)),
      waits_to_mark(device.number("waits_to_record_device").value_or(0)),
      cache_capacity(enabled && !make_inspector ? most_cached_bytes : 0),
      tells_sanitizer(has_address_sanitizer() &&
                      (kind != USMEM_KIND_DEVICE || device.traits().runs_on_host)),
      budget(enabled && !(kind == USMEM_KIND_DEVICE && is_borrowing(context.backend()))
                 ? default_budget_of(device)
                 : 0),
      source_(std::move(source)) {
  if (context.backend().has(&usmem_backend::record_device)) {
    whole_device = make_ref<Timeline>(context.backend(), context.handle(), device.handle());
  }
  if (make_inspector) inspector = make_inspector(*this);
  if (inspector || tells_sanitizer) trace::watchers.fetch_or(trace::watcher_inspection);
}

PoolState::~PoolState() {
  flush_caches();
  // A slab is forgotten even if freeing it fails, so each round gets further.
  while (!free_slabs.empty() && context.backend().can_release()) {
    report_if_fails("freeing a context's memory", [&] { release_free_slabs(); });
  }
  // After a fork, and at exit, the memory stays; but no lookup may lead to this pool.
  for (Slab* slab : free_slabs) {
    if (slab->address.pointer) unregister_range(slab->address.pointer);
    slab->arena.remove(slab->first);
    delete slab;
  }
}

inline Block* PoolState::pop_cached_locked(size_t size_class, size_t alignment) {
  Block* block = cached[size_class];
  if (block == nullptr || (block->span->address & (alignment - 1)) != 0) return nullptr;
  cached[size_class] = block->next_cached;
  cached_bytes -= block->span->size;
  count_taken_locked(*block);
  return block;
}

Block* PoolState::carve_locked(Arena& arena, const BlockRequest& request) {
  Span* span = arena.take(request.size, request.alignment);
  if (span == nullptr) return nullptr;
  Slab& slab = *span->slab;
  if (slab.blocks.empty()) {
    free_slabs.erase(&slab);
    free_slab_bytes -= slab.size;
    slab.lay_idle = false;
  }
  auto* block = new Block(*this, span);
  slab.blocks.emplace(span->address, block);
  count_taken_locked(*block);
  return block;
}

Block* PoolState::take_free(const BlockRequest& request) {
  if (!enabled) return nullptr;
  const std::lock_guard guard(lock);
  if (!request.is_small()) return carve_locked(large_arena, request);
  Block* block = pop_cached_locked(request.size_class, request.alignment);
  return block ? block : carve_locked(small_arena, request);
}

void PoolState::dissolve_locked(Block& block) noexcept {
  Slab& slab = *block.span->slab;
  slab.blocks.erase(block.span->address);
  slab.arena.give_back(block.span);
  delete &block;
  if (slab.blocks.empty()) {
    free_slabs.insert(&slab);
    free_slab_bytes += slab.size;
  }
}

void PoolState::recycle_locked(Block& block) noexcept {
  const size_t size = block.span->size;
  if (size > largest_small_block || cached_bytes + size > cache_capacity) {
    dissolve_locked(block);
    return;
  }
  block.next_cached = std::exchange(cached[size_class_of(size).index], &block);
  cached_bytes += size;
}

void PoolState::release(Block& block) noexcept {
  std::unique_lock guard(lock);
  stats.in_use -= block.span->size;
  const bool is_pending = !block.waits.empty();
  if (is_pending) {
    add_pending_locked(block);
    pending_bytes += block.span->size;
  } else {
    recycle_locked(block);
  }
  const bool shrink = stats.reserved - stats.in_use > budget && (enabled || is_pending) &&
                      !std::exchange(shrink_scheduled, true);
  guard.unlock();
  if (shrink) schedule_shrink();
  if (!enabled) report_if_fails("freeing memory", [&] { release_free_slabs(); });
}

void PoolState::flush_caches() {
  const std::lock_guard guard(lock);
  for (Block*& head : cached) {
    while (head) dissolve_locked(*std::exchange(head, head->next_cached));
  }
  cached_bytes = 0;
}

Block* PoolState::obtain(Queue& queue, const BlockRequest& request) {
  std::unique_lock guard(lock);
  const size_t pending_count = pending.size();
  const bool backed_up = pending_bytes > budget && enabled && !request.is_small();
  guard.unlock();

  // Reusing one block at a time would keep the pool at its budget, and make every drop wait.
  if (backed_up && waits_to_mark) collect();
  Block* block = nullptr;
  if (pending_count != 0) block = take_pending(queue, request, Borrow::same_queue);
  if (!block &&
      (pending_count == 0 || (request.is_small() && pending_count > few_pending_blocks))) {
    block = take_free(request);
  }
  if (!block && pending_count != 0) {
    if (waits_to_mark && pending_count < most_unmarked_blocks) {
      collect_without_marking_device();
    } else {
      collect(queues_asked_by_a_request);
    }
    block = take_free(request);
  }
  if (block) return block;

  const Blocking blocking;
  if (backed_up) {
    // The host is far ahead of the device, and growing for it would have no end.
    block = take_pending(queue, request, Borrow::any_queue);
    if (block) return block;
    wait_for_pending();
  }
  return grow_or_reclaim(queue, request);
}

Pool::Pool(Context& context, Device& device, usmem_kind kind, std::unique_ptr<SlabSource> source,
           MakeInspector make_inspector)
    : state_(
          std::make_unique<PoolState>(context, device, kind, std::move(source), make_inspector)) {}

Pool::~Pool() = default;

Ref<Allocation> Pool::allocate(Queue& queue, size_t size, size_t alignment) {
  PoolState& pool = *state_;
  pool.context.backend().check_usable();
  if (size > pool.device.traits().max_allocation) {
    pool.fail_allocation(size, "the largest allocation that the device allows is " +
                                   describe_bytes(pool.device.traits().max_allocation));
  }
  if (trace::is_watched()) [[unlikely]] {
    return pool.allocate_watched(queue, pool.request_for(size, alignment));
  }
  Block* block = nullptr;
  // Made anew for each slow path, so that it stays in registers here.
  if (const BlockRequest request = pool.request_for(size, alignment); request.is_small()) {
    const std::lock_guard guard(pool.lock);
    block = pool.pop_cached_locked(request.size_class, request.alignment);
  }
  if (block == nullptr) block = pool.obtain(queue, pool.request_for(size, alignment));
  return block->hand_out(pool.context, size);
}

void Pool::allocate_many(Queue& queue, std::span<const size_t> sizes,
                         std::vector<Ref<Allocation>>& made) {
  PoolState& pool = *state_;
  const auto large_bytes = [&](size_t size) {
    const BlockRequest request = pool.request_for(size, 0);
    return request.is_small() || size > most_shared_slab_bytes ? 0 : request.size;
  };
  size_t window_end = 0;
  size_t window_bytes = 0;  // of the sizes from the present one to `window_end`
  for (const size_t size : sizes) {
    for (; window_end < sizes.size(); ++window_end) {
      const size_t more = large_bytes(sizes[window_end]);
      if (window_bytes != 0 && window_bytes + more > most_shared_slab_bytes) break;
      window_bytes += more;
    }
    const size_t own_bytes = large_bytes(size);
    if (own_bytes == 0 || size > pool.device.traits().max_allocation || trace::is_watched()) {
      made.push_back(allocate(queue, size, 0));
    } else {
      pool.context.backend().check_usable();
      BlockRequest request = pool.request_for(size, 0);
      request.with_followers = window_bytes;
      made.push_back(pool.obtain(queue, request)->hand_out(pool.context, size));
    }
    window_bytes -= own_bytes;
  }
}

Ref<Allocation> Pool::allocate_own(Queue& queue, size_t size) {
  return state_->allocate_own(queue, state_->request_for(size, 0));
}

PoolStats Pool::stats() {
  std::unique_lock guard(state_->lock);
  PoolStats stats = state_->stats;
  guard.unlock();
  if (state_->inspector) state_->inspector->correct(stats);
  return stats;
}

std::optional<size_t> Pool::limit() {
  const std::lock_guard guard(state_->lock);
  return state_->limit;
}

void Pool::set_limit(std::optional<size_t> limit) {
  std::unique_lock guard(state_->lock);
  state_->limit = limit;
  const bool above = limit && state_->stats.reserved > *limit;
  guard.unlock();
  if (above) trim();
}

size_t Pool::budget() {
  const std::lock_guard guard(state_->lock);
  return state_->budget;
}

void Pool::set_budget(size_t budget) {
  std::unique_lock guard(state_->lock);
  state_->budget = budget;
  const bool scheduled = std::exchange(state_->shrink_scheduled, true);
  guard.unlock();
  if (!scheduled) state_->schedule_shrink();
}

size_t Pool::trim() {
  if (state_->inspector) {
    state_->context.backend().check_usable();
    state_->inspector->wait_for_dropped();
    state_->inspector->drain();
  }
  return state_->trim();
}

void Pool::retire(RefCounted& remains) noexcept {
  // Freed blocks may have work pending, and a driver's free may wait for the whole device.
  release_when([this] { return is_settled(); }, Owner(Ref(remains)));
}

bool Pool::is_settled() {
  if (state_->inspector && !state_->inspector->drain()) return false;
  state_->collect();
  const std::lock_guard guard(state_->lock);
  return state_->pending.empty();
}

Device& Pool::device() const { return state_->device; }

usmem_kind Pool::kind() const { return state_->kind; }

Inspector* Pool::inspector() const { return state_->inspector.get(); }

std::vector<Pool*> pools_in(Context& context) { return context.parts<Pool>(); }

}  // namespace usm

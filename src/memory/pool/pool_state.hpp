// The inside of a pool. A block is live, pending (freed under queued work), cached, or gone.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "memory/pool/arena.hpp"
#include "memory/pool/borrowing.hpp"
#include "memory/pool/inspector.hpp"
#include "memory/pool/pool.hpp"
#include "memory/pool/size_classes.hpp"
#include "memory/records/registry.hpp"
#include "order/backlog.hpp"

namespace usm {

class Block final : public Allocation, public Waiter {
 public:
  Block(PoolState& pool, Span* span);

  PoolState& pool;
  Span* span;
  Block* next_cached = nullptr;
  std::multimap<size_t, Block*>::iterator pending_entry;

  Address start() const;
  Ref<Allocation> hand_out(Context& context, const Address& within, size_t size) {
    address_ = within;
    return hand_out(context, size);
  }
  Ref<Allocation> hand_out(Context& context, size_t size) {
    size_ = size;
    context_ = context;
    revive();
    return Ref<Allocation>::adopt(this);
  }

 private:
  void dispose() noexcept override;
  void gather_outside_work();
};

struct Slab final : AddressRange {
  Slab(PoolState& pool, const Address& address, size_t size, Arena& arena)
      : pool(pool), address(address), size(size), arena(arena) {}
  Ref<Allocation> allocation_at(size_t offset) override;
  uint64_t start() const {
    return address.pointer ? reinterpret_cast<uintptr_t>(address.pointer) : address.offset;
  }

  PoolState& pool;
  Address address;
  size_t size;
  Arena& arena;
  Span* first = nullptr;
  std::map<uint64_t, Block*> blocks;  // by address
  bool lay_idle = false;              // wholly free since the last look
};

inline constexpr size_t most_shared_slab_bytes = size_t{256} << 20;

struct BlockRequest {
  size_t asked;
  size_t size;  // rounded
  size_t alignment;
  size_t size_class = 0;      // of a small one
  size_t with_followers = 0;  // the bytes of a slab that would hold the next large requests too
  bool is_small() const { return size <= largest_small_block; }
};

size_t default_budget_of(const Device& device);

class PoolState {
 public:
  PoolState(Context& context, Device& device, usmem_kind kind, std::unique_ptr<SlabSource> source,
            Pool::MakeInspector make_inspector);
  ~PoolState();

  Context& context;
  Device& device;
  const usmem_kind kind;
  const size_t granule;
  const bool enabled;  // false under USMEM_POOL=off
  // Work that is still queued on a block can precede the next owner's, if the host cannot see it.
  const bool reuses_pending;
  // The host touching one block of a slab could undo the device's writes to another.
  const bool isolates_blocks;
  const bool waits_to_mark;    // marking the whole device may stall the host
  Ref<Timeline> whole_device;  // null if the back end cannot mark all of a device's work
  const size_t cache_capacity;
  const bool tells_sanitizer;  // the program runs under AddressSanitizer, and can reach this memory
  std::unique_ptr<Inspector> inspector;  // may be null
  BorrowedBlocks borrowed{*this};

  BlockRequest request_for(size_t size, size_t alignment) const {
    BlockRequest request{size, round_up_to(size + (size == 0), granule),
                         std::max(alignment, granule)};
    if (request.is_small()) {
      const SizeClass size_class = size_class_of(request.size);
      request.size = size_class.size;
      request.size_class = size_class.index;
    } else {
      request.size = round_up_to(request.size, large_block_granule);
    }
    return request;
  }

  // pool.cpp: free blocks. Those with `_locked` in their name need the lock held.
  Block* pop_cached_locked(size_t size_class, size_t alignment);
  Block* carve_locked(Arena& arena, const BlockRequest& request);
  Block* take_free(const BlockRequest& request);
  void count_taken_locked(const Block& block) {
    stats.in_use += block.span->size;
    stats.peak = std::max(stats.peak, stats.in_use);
    ++stats.allocations;
  }
  void release(Block& block) noexcept;
  void recycle_locked(Block& block) noexcept;
  void dissolve_locked(Block& block) noexcept;
  void flush_caches();
  Block* obtain(Queue& queue, const BlockRequest& request);

  // pending.cpp: blocks freed under queued work.
  enum class Borrow : uint8_t { same_queue, any_queue };
  Block* take_pending(Queue& queue, const BlockRequest& request, Borrow borrow);
  void add_pending_locked(Block& block);
  // Frees the blocks whose work is complete. It asks at most so many queues, which take turns.
  void collect(size_t most_queues = SIZE_MAX);
  // The same, but it asks for no new marker behind the whole device.
  void collect_without_marking_device();
  // For the background thread. A marker on the default queue would invalidate a capture that a
  // blocking stream began just then, so one behind the whole device stands in for it.
  void collect_in_background();
  void wait_for_pending();

  // watched.cpp: the same, when more than the allocation is wanted.
  Ref<Allocation> allocate_watched(Queue& queue, const BlockRequest& request);
  Ref<Allocation> allocate_own(Queue& queue, const BlockRequest& request);
  void release_watched(Block& block) noexcept;
  void show_to_program(const Address& start, size_t size) const noexcept;
  void hide_from_program(const Address& start, size_t size) const noexcept;

  // slabs.cpp: memory from and to the source.
  Block* grow(const BlockRequest& request);
  Block* grow_or_reclaim(Queue& queue, const BlockRequest& request);
  size_t release_free_slabs();
  size_t trim();
  void schedule_shrink() noexcept;
  [[noreturn]] void fail_allocation(size_t size, std::string_view reason);

  ShortLock lock;  // for everything below
  PoolStats stats;
  std::optional<size_t> limit;
  size_t budget;
  std::array<Block*, size_class_count> cached{};
  size_t cached_bytes = 0;
  std::multimap<size_t, Block*> pending;  // by size
  Backlog<Block> backlog;                 // the same blocks, by their work
  size_t pending_bytes = 0;
  Arena small_arena{isolates_blocks};
  Arena large_arena{isolates_blocks};
  std::set<Slab*> free_slabs;
  size_t free_slab_bytes = 0;
  bool shrink_scheduled = false;

 private:
  std::vector<Ticket> latest_waits(size_t most_queues = SIZE_MAX);
  void sweep_pending(const std::vector<Ticket>& asked);
  size_t preferred_slab_size(const BlockRequest& request) const;
  size_t release_slabs(bool only_idle_surplus);
  bool shrink();

  // Used by one thread at a time: the default queue's work that a count of whole_device covers.
  Ticket covered_;
  uint64_t covering_count_ = 0;

  std::unique_ptr<SlabSource> source_;
  LongLock source_lock_;  // one thread at a time changes what is reserved
};

}  // namespace usm

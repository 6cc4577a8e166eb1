// The allocator of one kind of memory on one device of a context.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "memory/pool/slab_source.hpp"
#include "memory/records/allocation.hpp"
#include "order/queue.hpp"

namespace usm {

class Inspector;
class PoolState;

struct PoolStats {
  size_t in_use = 0;    // bytes in live allocations, after rounding
  size_t reserved = 0;  // bytes taken from the driver
  size_t peak = 0;      // the highest in_use so far
  uint64_t allocations = 0;
  uint64_t driver_allocations = 0;
};

// Lives as long as its context: hold a reference to that.
class Pool final : public ContextPart {
 public:
  using MakeInspector = std::unique_ptr<Inspector> (*)(PoolState& pool);

  Pool(Context& context, Device& device, usmem_kind kind, std::unique_ptr<SlabSource> source,
       MakeInspector make_inspector = nullptr);
  ~Pool() override;

  // `alignment` is 0 or a power of two. Throws USMEM_ERROR_OUT_OF_MEMORY.
  Ref<Allocation> allocate(Queue& queue, size_t size, size_t alignment);
  // The same for each size, appended to `made`. A new slab is made to fit the blocks that follow.
  void allocate_many(Queue& queue, std::span<const size_t> sizes,
                     std::vector<Ref<Allocation>>& made);
  // The same from its slabs, even if it borrows.
  Ref<Allocation> allocate_own(Queue& queue, size_t size);

  PoolStats stats();
  // Caps `reserved`. Setting it trims; live memory above it stays.
  std::optional<size_t> limit();
  void set_limit(std::optional<size_t> limit);
  // Free slabs beyond this many bytes go back to the driver once they have lain idle.
  size_t budget();
  void set_budget(size_t budget);
  // Waits for pending frees, returns every wholly free slab, and says how many bytes that was.
  size_t trim();
  // Whether no freed block has work pending. Never waits.
  bool is_settled();
  Device& device() const;
  usmem_kind kind() const;
  // What it calls itself when it tells a profile of its slabs.
  const void* identity() const { return state_.get(); }
  // May be null.
  Inspector* inspector() const;

 private:
  void retire(RefCounted& remains) noexcept override;

  std::unique_ptr<PoolState> state_;
};

// The pools that have been used so far.
std::vector<Pool*> pools_in(Context& context);
// Of every context and kind: the last resort before an allocation fails.
void trim_pools_of(Device& device);

}  // namespace usm

#include "memory/pool/borrowing.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/pool/pool_state.hpp"
#include "memory/records/profile_hooks.hpp"
#include "order/reaper.hpp"

namespace usm {
namespace {

// More than PyTorch's own streams on a card.
constexpr size_t most_named_queues = 256;

struct Borrowing {
  std::atomic<const Backend*> backend{nullptr};
  std::atomic<Lender*> lender{nullptr};

  // The lender remembers the queues that it is told of, and may use them at any time.
  ShortLock lock;
  std::map<const Queue*, Ref<Queue>> named_queues;
  std::map<const Device*, Ref<Queue>> idle_queues;
};

// Other libraries' queues are named as they are, so that their blocks and ours take turns. Ours
// come and go, so they share the blocks of one queue that never has work.
Queue& queue_to_name(Queue& queue) {
  if (queue.is_default()) return queue;
  auto& borrowing = immortal<Borrowing>();
  Device& device = queue.device();
  const bool is_theirs = queue.is_shared() && &queue.context() == &device.default_context();
  std::unique_lock guard(borrowing.lock);
  auto& named = borrowing.named_queues;
  if (is_theirs && (named.size() < most_named_queues || named.contains(&queue))) {
    return *named.try_emplace(&queue, queue).first->second;
  }
  const auto known = borrowing.idle_queues.find(&device);
  if (known != borrowing.idle_queues.end()) return *known->second;
  guard.unlock();
  const Ref<Queue> idle = Queue::create(device.default_context(), device);
  guard.lock();
  Queue& kept = *borrowing.idle_queues.try_emplace(&device, idle).first->second;
  guard.unlock();
  return kept;
}

}  // namespace

class BorrowedBlocks::Block final : public Allocation, public AddressRange {
 public:
  Block(BorrowedBlocks& blocks, Queue& named, Lender::Lent lent, size_t lent_size, size_t size,
        size_t alignment)
      : Allocation(1),
        blocks_(blocks),
        named_(named),
        give_back_(std::move(lent.give_back)),
        lent_size_(lent_size),
        is_in_graph_(named.capture() != 0) {
    const auto start = reinterpret_cast<uintptr_t>(lent.pointer);
    address_ = be::advance({lent.pointer, 0, lent.pointer, USMEM_KIND_DEVICE},
                           static_cast<int64_t>(round_up_to(start, alignment) - start));
    size_ = size;
    context_ = blocks.pool_.context;
    device_ = &blocks.pool_.device;
    register_range(lent.pointer, lent_size, *this);
  }

  Ref<Allocation> allocation_at(size_t /*offset*/) override {
    return try_retain() ? Ref<Allocation>::adopt(this) : nullptr;
  }

 private:
  ~Block() override {
    unregister_range(address_.base);
    PoolState& pool = blocks_.pool_;
    const std::lock_guard guard(pool.lock);
    pool.stats.reserved -= lent_size_;
    blocks_.dropped_bytes_ -= lent_size_;
  }

  void dispose() noexcept override {
    PoolState& pool = blocks_.pool_;
    // After a fork, a reset or the start of exit, the lender is not called again.
    if (!pool.context.backend().can_release()) return;
    trace::note_free(*this, lent_size_);
    std::vector<Ticket> waits = take_uses();
    std::erase_if(waits,
                  [&](const Ticket& use) { return use.timeline.get() == &named_.timeline(); });
    // A graph's memory goes back to that graph alone.
    if (is_exposed() && !is_in_graph_ && pool.whole_device) {
      waits.push_back({pool.whole_device, pool.whole_device->count_submission()});
    }
    blocks_.note_dropped(lent_size_, waits);
    Owner self(this, [](void* block) { delete static_cast<Block*>(block); });
    if (!waits.empty()) release_after(std::move(waits), std::move(self));
  }

  BorrowedBlocks& blocks_;
  Queue& named_;
  Owner give_back_;
  const size_t lent_size_;
  const bool is_in_graph_;
};

void start_borrowing(const Backend& backend, Lender& lender) {
  auto& borrowing = immortal<Borrowing>();
  borrowing.lender = &lender;
  borrowing.backend = &backend;
  trace::watchers.fetch_or(trace::watcher_borrowing);
  for (const Ref<Context>& context : Context::all()) {
    for (Pool* pool : pools_in(*context)) {
      if (&context->backend() != &backend || pool->kind() != USMEM_KIND_DEVICE) continue;
      pool->set_budget(0);
      pool->trim();
    }
  }
}

bool is_borrowing(const Backend& backend) { return immortal<Borrowing>().backend == &backend; }

Ref<Allocation> BorrowedBlocks::allocate(Queue& queue, size_t size, size_t alignment) {
  if (pool_.kind != USMEM_KIND_DEVICE || !is_borrowing(pool_.context.backend())) return nullptr;
  give_back_finished();
  Queue& named = queue_to_name(queue);
  const size_t lent_size =
      round_up_to(size + (size == 0), pool_.granule) + alignment - pool_.granule;
  std::optional<Lender::Lent> lent;
  try {
    lent = ask(named, lent_size);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
    trim_pools_of(pool_.device);
    try {
      lent = ask(named, lent_size);
    } catch (const Error& again) {
      if (again.status() != USMEM_ERROR_OUT_OF_MEMORY) throw;
      throw LenderExhausted(concat("cannot allocate ", describe_bytes(size),
                                   " of device memory on ", pool_.device.label(), ": ",
                                   again.what()));
    }
  }
  if (!lent) return nullptr;
  auto block =
      Ref<Allocation>::adopt(new Block(*this, named, std::move(*lent), lent_size, size, alignment));
  // To every other queue, and to the host, the last owner's work looks like a write.
  if (&named == &queue && queue.capture() == 0) {
    block->record_use(queue.timeline(), queue.timeline().count_submission(), Access::write);
  }
  return block;
}

std::optional<Lender::Lent> BorrowedBlocks::ask(Queue& queue, size_t size) {
  count_taken(size);
  try {
    std::optional<Lender::Lent> lent = immortal<Borrowing>().lender.load()->lend(queue, size);
    if (!lent) uncount_taken(size);
    const std::lock_guard guard(pool_.lock);
    pool_.stats.peak = std::max(pool_.stats.peak, pool_.stats.in_use);
    return lent;
  } catch (...) {
    uncount_taken(size);
    throw;
  }
}

void BorrowedBlocks::count_taken(size_t size) {
  std::unique_lock guard(pool_.lock);
  if (const std::optional<size_t> limit = pool_.limit;
      limit && pool_.stats.reserved + size > *limit) {
    guard.unlock();
    fail(USMEM_ERROR_OUT_OF_MEMORY, "the pool's limit is ", describe_bytes(*limit));
  }
  pool_.stats.reserved += size;
  pool_.stats.in_use += size;
  ++pool_.stats.allocations;
}

void BorrowedBlocks::uncount_taken(size_t size) noexcept {
  const std::lock_guard guard(pool_.lock);
  pool_.stats.reserved -= size;
  pool_.stats.in_use -= size;
  --pool_.stats.allocations;
}

void BorrowedBlocks::note_dropped(size_t size, const std::vector<Ticket>& waits) {
  const std::lock_guard guard(pool_.lock);
  pool_.stats.in_use -= size;
  dropped_bytes_ += size;
  for (const Ticket& ticket : waits) keep_latest(latest_waits_, *ticket.timeline, ticket.count);
}

// The lender cannot ask for blocks back, so a host that runs far ahead of the device waits here.
void BorrowedBlocks::give_back_finished() {
  std::vector<Ticket> finished;  // released after the lock
  std::unique_lock guard(pool_.lock);
  if (latest_waits_.empty()) return;
  const auto passed =
      std::partition(latest_waits_.begin(), latest_waits_.end(),
                     [](const Ticket& ticket) { return !ticket.timeline->reached(ticket.count); });
  finished.assign(passed, latest_waits_.end());
  latest_waits_.erase(passed, latest_waits_.end());
  const bool backed_up = dropped_bytes_ > default_budget_of(pool_.device);
  guard.unlock();
  if (backed_up) wait_for_dropped();
}

void BorrowedBlocks::wait_for_dropped() {
  std::unique_lock guard(pool_.lock);
  if (dropped_bytes_ == 0) return;
  const std::vector<Ticket> latest = latest_waits_;
  guard.unlock();
  for (const Ticket& ticket : latest) wait_to_reuse(ticket);
  // This also waits for the background thread, which may be giving the same blocks back.
  const Blocking blocking;
  release_ready();
}

}  // namespace usm

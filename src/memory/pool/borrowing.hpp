// Device memory from another library's allocator, block by block, in place of a pool's slabs.
#pragma once

#include <optional>

#include "memory/pool/pool.hpp"

namespace usm {

// An allocator that reuses a freed block at once, but only on the queue that it was asked for.
class Lender {
 public:
  struct Lent {
    void* pointer;  // aligned as the device's allocations are
    Owner give_back;
  };

  // Earlier work on the block may still be on `queue`, which lives as long as the process.
  // Nothing if this thread cannot ask. Throws USMEM_ERROR_OUT_OF_MEMORY.
  virtual std::optional<Lent> lend(Queue& queue, size_t size) = 0;

 protected:
  ~Lender() = default;
};

// Out of memory, by the lender's rules.
class LenderExhausted : public Error {
 public:
  explicit LenderExhausted(const std::string& message)
      : Error(USMEM_ERROR_OUT_OF_MEMORY, message) {}
};

// From now on the back end's device pools borrow, and keep no free slabs. There is one lender,
// which lives as long as the process.
void start_borrowing(const Backend& backend, Lender& lender);
bool is_borrowing(const Backend& backend);

// The blocks that one pool has borrowed.
class BorrowedBlocks {
 public:
  explicit BorrowedBlocks(PoolState& pool) : pool_(pool) {}

  // Null if the pool must use its own slabs.
  Ref<Allocation> allocate(Queue& queue, size_t size, size_t alignment);
  // Gives back the dropped blocks, once their work has ended.
  void wait_for_dropped();

 private:
  class Block;

  void count_taken(size_t size);
  void uncount_taken(size_t size) noexcept;
  void note_dropped(size_t size, const std::vector<Ticket>& waits);
  void give_back_finished();
  std::optional<Lender::Lent> ask(Queue& queue, size_t size);

  PoolState& pool_;
  // Under the pool's lock.
  std::vector<Ticket> latest_waits_;
  size_t dropped_bytes_ = 0;
};

}  // namespace usm

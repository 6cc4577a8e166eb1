// Allocating and freeing while a profile, USMEM_CHECK or AddressSanitizer watches, or pools borrow.
#include "memory/pool/pool_state.hpp"
#include "memory/pool/sanitizer.hpp"
#include "memory/records/profile_hooks.hpp"

namespace usm {

Ref<Allocation> PoolState::allocate_watched(Queue& queue, const BlockRequest& request) {
  // Guards need room around a block, and poison needs it after it is freed.
  Ref<Allocation> lent =
      inspector ? nullptr : borrowed.allocate(queue, request.asked, request.alignment);
  if (!lent) return allocate_own(queue, request);
  trace::note_allocation(*lent, queue);
  return lent;
}

Ref<Allocation> PoolState::allocate_own(Queue& queue, const BlockRequest& request) {
  Ref<Allocation> allocation = inspector ? inspector->allocate(queue, request)
                                         : obtain(queue, request)->hand_out(context, request.asked);
  show_to_program(allocation->address(), request.asked);
  trace::note_allocation(*allocation, queue);
  return allocation;
}

void PoolState::release_watched(Block& block) noexcept {
  trace::note_free(block, inspector ? inspector->counted_size(block) : block.span->size);
  if (inspector) return inspector->drop(block);
  // Queued work may still use the block, with calls that the sanitizer checks.
  if (block.waits.empty()) hide_from_program(block.start(), block.span->size);
  release(block);
}

void PoolState::show_to_program(const Address& start, size_t size) const noexcept {
  if (tells_sanitizer) allow_access(start.pointer, size);
}

void PoolState::hide_from_program(const Address& start, size_t size) const noexcept {
  if (tells_sanitizer) forbid_access(start.pointer, size);
}

}  // namespace usm

// Sleeping on a word of memory. Unlike a condition variable, it has no state for a fork to break.
#pragma once

#include <atomic>
#include <climits>
#include <cstdint>

namespace usm {

// Returns at once unless `word` is `seen`, and may return early. A negative timeout is none.
void sleep_while_equal(std::atomic<uint32_t>& word, uint32_t seen, int64_t timeout_ns = -1);
void wake_sleepers(std::atomic<uint32_t>& word, int count = INT_MAX);

// With these, one call wakes any chosen set of sleepers: those whose mask meets the waker's.
void sleep_with_mask(std::atomic<uint32_t>& word, uint32_t seen, uint32_t mask);
// Needs only the word's address, so the word may be gone.
void wake_matching(std::atomic<uint32_t>* word, uint32_t mask);

}  // namespace usm

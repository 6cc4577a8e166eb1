// Sleeping on a word of memory. Unlike a condition variable, it has no state for a fork to break.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

namespace usm {

// Returns at once unless `word` is `seen`, and may return early. A negative timeout is none.
inline void sleep_while_equal(std::atomic<uint32_t>& word, uint32_t seen, int64_t timeout_ns = -1) {
  const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, timeout_ns < 0 ? nullptr : &timeout, nullptr,
          0);
}

inline void wake_sleepers(std::atomic<uint32_t>& word, int count = INT_MAX) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, count, nullptr, nullptr, 0);
}

}  // namespace usm

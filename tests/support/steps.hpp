// Counts the machine instructions of a call, which no load on the machine changes.
#pragma once

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstdint>

namespace usm::testing {

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
inline constexpr bool can_count_steps = true;

// With the processor's trap flag set, each instruction of this thread raises SIGTRAP.
[[gnu::naked, gnu::noinline]] inline void toggle_single_stepping() {
  asm("pushfq; xorq $0x100, (%rsp); popfq; ret");
}
#else
inline constexpr bool can_count_steps = false;
inline void toggle_single_stepping() {}
#endif

// The least of two calls, which leaves out waits for locks and the growth of containers.
// The action must not throw or start a thread, except on its first call, which is not counted.
template <class Action>
size_t steps_of(const Action& action) {
  static thread_local volatile size_t steps = 0;
  const auto before = std::signal(SIGTRAP, [](int) { steps = steps + 1; });
  action();
  size_t least = SIZE_MAX;
  for (int call = 0; call < 2; ++call) {
    steps = 0;
    toggle_single_stepping();
    action();
    toggle_single_stepping();
    least = std::min(least, size_t{steps});
  }
  std::signal(SIGTRAP, before);
  return least;
}

}  // namespace usm::testing

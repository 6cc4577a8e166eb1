// Exit, fork and the environment.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/lock.hpp"
#include "os/threads.hpp"

namespace usm {

namespace detail {
extern std::atomic<uint32_t> fork_count;
void* make_once(std::atomic<void*>& instance, LongLock& making, void* (*make)());
}  // namespace detail

// Grows by one in the child of each fork. Driver handles of an older generation are unusable.
inline uint32_t fork_generation() noexcept {
  return detail::fork_count.load(std::memory_order_relaxed);
}

// `action` runs in the parent before each fork, while no ShortLock is held.
void before_fork(void (*action)());

// Once exit has begun, nothing is released to a driver: destructors would race its shutdown.
bool is_exiting() noexcept;
// Waits for background threads to leave their ExitGuard. Runs by itself at exit.
void begin_exit() noexcept;
// Call after loading a driver, so that begin_exit runs before the driver's own exit handlers.
void watch_exit();

// USMEM_EXIT_WAIT: how long exit waits while no work finishes. Throws if the value is bad.
std::chrono::duration<double> exit_patience();

// Held by a background thread while it calls a driver. False once exit has begun.
class ExitGuard {
 public:
  ExitGuard() noexcept;
  ~ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  explicit operator bool() const noexcept { return !is_exiting(); }
  // Whether this thread holds one, and exit is waiting for it.
  static bool must_leave() noexcept;
};

// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);

// One T for the process, never destroyed, and made anew in the child of a fork.
template <class T>
T& per_process() {
  struct Instance {
    uint32_t generation = fork_generation();
    T value;
  };
  static std::atomic<Instance*> current{nullptr};
  Instance* seen = current.load(std::memory_order_acquire);
  if (seen == nullptr || seen->generation != fork_generation()) [[unlikely]] {
    auto* fresh = new Instance;
    if (current.compare_exchange_strong(seen, fresh, std::memory_order_acq_rel))
      return fresh->value;
    delete fresh;
  }
  return seen->value;
}

// One T for the process, never destroyed, which the child of a fork inherits.
template <class T>
T& immortal() {
  // Not a guarded static: a child forked while another thread made it would wait for ever.
  static constinit std::atomic<void*> instance{nullptr};
  static constinit LongLock making;
  void* made = instance.load(std::memory_order_acquire);
  if (made == nullptr) [[unlikely]] {
    made = detail::make_once(instance, making, []() -> void* { return new T; });
  }
  return *static_cast<T*>(made);
}

}  // namespace usm

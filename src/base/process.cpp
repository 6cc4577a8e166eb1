#include "base/process.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/lock.hpp"

namespace usm {

std::atomic<uint32_t> detail::fork_count{0};

namespace {

constexpr double usual_exit_patience_s = 30;

std::atomic<bool> exit_begun{false};
std::atomic<int> threads_in_drivers{0};
thread_local int exit_guard_depth = 0;

struct ForkActions {
  ShortLock lock;
  std::vector<void (*)()> list;
};

void prepare_fork() {
  auto& actions = immortal<ForkActions>();
  std::unique_lock guard(actions.lock);
  const auto list = actions.list;
  guard.unlock();
  for (auto action : list) action();
  ShortLock::lock_all();
}

void enter_child() {
  detail::fork_count.fetch_add(1, std::memory_order_relaxed);
  threads_in_drivers.store(0);
  ShortLock::unlock_all();
}

[[gnu::constructor]] void watch_process() {
  around_forks(prepare_fork, ShortLock::unlock_all, enter_child);
  watch_exit();
}

}  // namespace

void* detail::make_once(std::atomic<void*>& instance, LongLock& making, void* (*make)()) {
  const std::lock_guard guard(making);
  if (instance.load() == nullptr) instance.store(make());
  return instance.load();
}

void before_fork(void (*action)()) {
  auto& actions = immortal<ForkActions>();
  const std::lock_guard guard(actions.lock);
  actions.list.push_back(action);
}

bool is_exiting() noexcept { return exit_begun.load(); }

void begin_exit() noexcept {
  if (exit_begun.exchange(true)) return;
  // Bounded, because a thread stuck behind a hung device must not stop the process from ending.
  for (int waited_ms = 0; threads_in_drivers.load() != 0 && waited_ms < 2000; ++waited_ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void watch_exit() { std::atexit(begin_exit); }

std::chrono::duration<double> exit_patience() {
  double seconds = usual_exit_patience_s;
  if (const auto text = environment("USMEM_EXIT_WAIT")) {
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, seconds);
    if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(seconds) || seconds < 0) {
      fail(USMEM_ERROR_INVALID_VALUE, "USMEM_EXIT_WAIT is '", *text,
           "'; set it to a number of seconds, 0 or more, or unset it");
    }
  }
  return std::chrono::duration<double>(seconds);
}

ExitGuard::ExitGuard() noexcept {
  if (exit_guard_depth++ == 0) threads_in_drivers.fetch_add(1);
}

ExitGuard::~ExitGuard() {
  if (--exit_guard_depth == 0) threads_in_drivers.fetch_sub(1);
}

bool ExitGuard::must_leave() noexcept { return is_exiting() && exit_guard_depth != 0; }

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace usm

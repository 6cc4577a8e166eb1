#include "base/blocking.hpp"

#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "base/process.hpp"

namespace usm {
namespace {

std::atomic<const BlockingHooks*> blocking_hooks{nullptr};
thread_local void* released_token = nullptr;
thread_local int uninterruptible_depth = 0;

}  // namespace

void set_blocking_hooks(const BlockingHooks* hooks) noexcept { blocking_hooks.store(hooks); }

Blocking::Blocking() noexcept {
  const BlockingHooks* hooks = blocking_hooks.load(std::memory_order_acquire);
  if (hooks == nullptr || released_token != nullptr) return;
  released_token = hooks->release();
  released_ = released_token != nullptr;
}

Blocking::~Blocking() {
  if (released_) blocking_hooks.load()->reacquire(std::exchange(released_token, nullptr));
}

void check_interrupt() {
  if (ExitGuard::must_leave()) fail(USMEM_ERROR_INTERRUPTED, "the process is exiting");
  if (released_token == nullptr || uninterruptible_depth != 0) return;
  const BlockingHooks* hooks = blocking_hooks.load();
  hooks->reacquire(std::exchange(released_token, nullptr));
  const bool interrupted = hooks->interrupted();
  released_token = hooks->release();
  if (interrupted) fail(USMEM_ERROR_INTERRUPTED, "interrupted");
}

Uninterruptible::Uninterruptible() noexcept { ++uninterruptible_depth; }
Uninterruptible::~Uninterruptible() { --uninterruptible_depth; }

}  // namespace usm

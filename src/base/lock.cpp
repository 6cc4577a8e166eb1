#include "base/lock.hpp"

#include <mutex>
#include <thread>

#include "base/process.hpp"
#include "os/futex.hpp"

namespace usm {
namespace {

std::mutex lock_list_mutex;
ShortLock* first_lock = nullptr;

}  // namespace

ShortLock::ShortLock() {
  const std::lock_guard guard(lock_list_mutex);
  next_ = first_lock;
  if (next_) next_->previous_ = this;
  first_lock = this;
}

ShortLock::~ShortLock() {
  const std::lock_guard guard(lock_list_mutex);
  (previous_ ? previous_->next_ : first_lock) = next_;
  if (next_) next_->previous_ = previous_;
}

void ShortLock::lock_contended() noexcept {
  for (int attempt = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++attempt) {
    if (attempt > 2000) {
      // Yielding is not enough when the holder has a lower priority.
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else if (attempt > 200) {
      std::this_thread::yield();
    }
  }
}

void ShortLock::lock_all() noexcept {
  // Locks may nest in any order, so back off completely whenever one stays taken.
  const auto take = [](ShortLock& lock) {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      if (lock.try_lock()) return true;
    }
    return false;
  };
  for (;;) {
    lock_list_mutex.lock();
    ShortLock* refused = first_lock;
    while (refused && take(*refused)) refused = refused->next_;
    if (refused == nullptr) return;
    for (ShortLock* lock = first_lock; lock != refused; lock = lock->next_) lock->unlock();
    lock_list_mutex.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

void ShortLock::unlock_all() noexcept {
  for (ShortLock* lock = first_lock; lock; lock = lock->next_) lock->unlock();
  lock_list_mutex.unlock();
}

bool LongLock::try_lock() noexcept {
  const uint32_t held = fork_generation() + 1;
  return holder_.exchange(held, std::memory_order_acquire) != held;
}

void LongLock::lock() noexcept {
  while (!try_lock()) sleep_while_equal(holder_, fork_generation() + 1);
}

void LongLock::unlock() noexcept {
  holder_.store(0, std::memory_order_release);
  wake_sleepers(holder_, 1);
}

}  // namespace usm

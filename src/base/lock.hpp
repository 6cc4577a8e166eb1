// Two locks that leave the child of a fork able to go on.
#pragma once

#include <atomic>
#include <cstdint>

namespace usm {

// Guards data for a few instructions: never across a driver call, a wait or Python code.
// A fork takes every one first, so the child finds the data whole.
class ShortLock {
 public:
  ShortLock();
  ~ShortLock();
  ShortLock(const ShortLock&) = delete;
  ShortLock& operator=(const ShortLock&) = delete;

  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }
  bool try_lock() noexcept { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

  static void lock_all() noexcept;
  static void unlock_all() noexcept;

 private:
  void lock_contended() noexcept;

  std::atomic<bool> held_{false};
  ShortLock* previous_ = nullptr;
  ShortLock* next_ = nullptr;
};

// May be held across anything slow; enter a Blocking scope before taking it. The child of a fork
// finds it free, so it must guard nothing that the child needs and a fork could leave half done.
class LongLock {
 public:
  void lock() noexcept;
  bool try_lock() noexcept;
  void unlock() noexcept;

 private:
  std::atomic<uint32_t> holder_{0};  // 0, or one more than the holder's fork generation
};

}  // namespace usm

// Lets threads sleep until something that they watch has changed.
#pragma once

#include "os/futex.hpp"

namespace usm {

// Read rings() before looking at the state, so that no change is missed.
class Doorbell {
 public:
  uint32_t rings() const { return rings_.load(); }

  // Costs a system call only if a thread sleeps.
  void ring() {
    rings_.fetch_add(1);
    if (sleepers_.load() != 0) wake_sleepers(rings_);
  }

  // May return early.
  void sleep_until_after(uint32_t seen) {
    sleepers_.fetch_add(1);
    sleep_while_equal(rings_, seen);
    sleepers_.fetch_sub(1);
  }

 private:
  std::atomic<uint32_t> rings_{0};
  std::atomic<uint32_t> sleepers_{0};
};

}  // namespace usm

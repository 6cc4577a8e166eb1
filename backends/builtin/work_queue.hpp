// A queue of the built-in CPU: one worker thread, which exists only while there is work.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "base/lock.hpp"
#include "base/process.hpp"
#include "base/ref.hpp"

namespace usm::builtin {

class WorkQueue final : public RefCounted {
 public:
  // Reports failure by throwing.
  using Task = std::function<void()>;

  static Ref<WorkQueue> create();

  // Returns the task's position, counted from 1.
  uint64_t submit(Task task);
  uint64_t submitted();
  bool is_idle() { return wait(submitted(), 0); }
  // Whether the task at `position` has run. A negative timeout is none.
  bool wait(uint64_t position, int64_t timeout_ns);
  // Moves the first unclaimed failure up to `position` into an empty `slot`, and returns what the
  // slot holds. That is one step, so that of two threads with one slot neither sees success.
  std::string claim_failure(uint64_t position, std::string& slot);

 private:
  struct Failure {
    uint64_t position;
    std::string message;
  };

  WorkQueue() = default;
  ~WorkQueue() override;
  void forget_parent_work();
  bool run_next();
  void work();

  ShortLock lock_;
  std::deque<Task> tasks_;
  std::deque<Failure> failures_;
  uint64_t submitted_ = 0;
  uint64_t completed_ = 0;
  bool has_worker_ = false;
  bool worker_sleeps_ = false;
  bool has_waiters_ = false;
  uint32_t generation_ = fork_generation();
  std::atomic<uint32_t> arrivals_{0};
  std::atomic<uint32_t> departures_{0};
};

}  // namespace usm::builtin

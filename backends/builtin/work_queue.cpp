#include "builtin/work_queue.hpp"

#include <chrono>

#include "base/weak_table.hpp"
#include "os/futex.hpp"

namespace usm::builtin {
namespace {

constexpr int64_t worker_linger_ns = 200'000'000;

struct LiveQueues : WeakTable<WorkQueue> {
  LiveQueues() { before_fork(finish_all); }

  // The child has no workers, so work that it may rely on must be done before it exists.
  static void finish_all() {
    for (const Ref<WorkQueue>& queue : immortal<LiveQueues>().all()) {
      queue->wait(queue->submitted(), -1);
    }
  }
};

}  // namespace

Ref<WorkQueue> WorkQueue::create() {
  const auto queue = Ref<WorkQueue>::adopt(new WorkQueue);
  return immortal<LiveQueues>().enter(queue.get(), queue);
}

WorkQueue::~WorkQueue() { immortal<LiveQueues>().remove(this, this); }

// What other threads submitted during a fork is the parent's to run.
void WorkQueue::forget_parent_work() {
  if (generation_ == fork_generation()) return;
  generation_ = fork_generation();
  // Leaked: destroying the tasks here would run other code under the lock.
  if (!tasks_.empty()) (new std::deque<Task>)->swap(tasks_);
  completed_ = submitted_;
  has_worker_ = worker_sleeps_ = has_waiters_ = false;
}

uint64_t WorkQueue::submitted() {
  const std::lock_guard guard(lock_);
  return submitted_;
}

uint64_t WorkQueue::submit(Task task) {
  std::unique_lock guard(lock_);
  forget_parent_work();
  if (!has_worker_) {
    // Under the lock, so that a failure to start leaves no task that nothing will run.
    start_thread("usmem-queue", [self = Ref<WorkQueue>(*this)] { self->work(); });
    has_worker_ = true;
  }
  tasks_.push_back(std::move(task));
  const uint64_t position = ++submitted_;
  const bool wake = std::exchange(worker_sleeps_, false);
  arrivals_.fetch_add(1);
  guard.unlock();
  if (wake) wake_sleepers(arrivals_);
  return position;
}

bool WorkQueue::run_next() {
  std::unique_lock guard(lock_);
  if (tasks_.empty()) return false;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  guard.unlock();

  std::string failure;
  try {
    task();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  task = nullptr;

  guard.lock();
  ++completed_;
  if (!failure.empty()) failures_.push_back({completed_, std::move(failure)});
  const bool wake = std::exchange(has_waiters_, false);
  departures_.fetch_add(1);
  guard.unlock();
  if (wake) wake_sleepers(departures_);
  return true;
}

void WorkQueue::work() {
  for (bool lingered = false;;) {
    if (run_next()) {
      lingered = false;
      continue;
    }
    std::unique_lock guard(lock_);
    if (!tasks_.empty()) continue;
    worker_sleeps_ = has_worker_ = !lingered;
    if (lingered) return;
    const uint32_t seen = arrivals_.load();
    guard.unlock();
    sleep_while_equal(arrivals_, seen, worker_linger_ns);
    lingered = true;
  }
}

bool WorkQueue::wait(uint64_t position, int64_t timeout_ns) {
  using Clock = std::chrono::steady_clock;
  const auto start = timeout_ns > 0 ? Clock::now() : Clock::time_point();
  for (int64_t left_ns = timeout_ns;;) {
    std::unique_lock guard(lock_);
    forget_parent_work();
    if (completed_ >= position) return true;
    if (left_ns == 0) return false;
    has_waiters_ = true;
    const uint32_t seen = departures_.load();
    guard.unlock();
    sleep_while_equal(departures_, seen, left_ns);
    if (timeout_ns > 0) {
      const auto spent = std::chrono::nanoseconds(Clock::now() - start).count();
      left_ns = std::max<int64_t>(0, timeout_ns - spent);
    }
  }
}

std::string WorkQueue::claim_failure(uint64_t position, std::string& slot) {
  const std::lock_guard guard(lock_);
  if (slot.empty() && !failures_.empty() && failures_.front().position <= position) {
    slot = std::move(failures_.front().message);
    failures_.pop_front();
  }
  return slot;
}

}  // namespace usm::builtin

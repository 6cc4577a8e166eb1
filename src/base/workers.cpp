// A caller offers its job straight to free workers, and takes back the offers that were not picked
// up by the time its own part is done. There is no queue and no lock, so no call waits for another.
#include "base/workers.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/small_vector.hpp"
#include "os/cpu_quota.hpp"
#include "os/futex.hpp"
#include "os/threads.hpp"

namespace usm {
namespace {

constexpr int most_threads = 1024;

int configured_thread_count() {
  if (const auto text = environment("USMEM_NUM_THREADS")) {
    int count = 0;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, count).ptr != end || count < 1 || count > most_threads) {
      fail(USMEM_ERROR_INVALID_VALUE, "USMEM_NUM_THREADS is '", *text,
           "'; set it to a whole number from 1 to ", most_threads, ", or unset it");
    }
    return count;
  }
  const int cores = allowed_cores();
  return std::clamp(std::min(cores, cpu_quota().value_or(cores)), 1, most_threads);
}

// Long enough to bridge the gap between two copies in a loop.
constexpr std::chrono::microseconds longest_poll{300};
// Long enough for a caller to find that its earlier work is complete.
constexpr std::chrono::microseconds longest_roused_poll{40};

class ParallelJob {
 public:
  explicit ParallelJob(FunctionRef<void(int)> body) : body_(body) {}

  void run_part(int index) noexcept {
    try {
      body_(index);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
  void run_next_part() noexcept { run_part(next_index_.fetch_add(1)); }

  void add_helper() { helpers_.fetch_add(1); }
  // The job may be gone once the count has fallen; a wake needs only its address.
  void remove_helper() {
    std::atomic<uint32_t>* word = &helpers_;
    if (word->fetch_sub(1) == (caller_asleep | 1)) wake_matching(word, ~0U);
  }

  void finish() {
    if (!poll_for(longest_poll, [this] { return helpers_.load() == 0; })) {
      for (uint32_t seen = helpers_ |= caller_asleep; seen != caller_asleep; seen = helpers_) {
        sleep_with_mask(helpers_, seen, ~0U);
      }
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr uint32_t caller_asleep = 1U << 31;

  FunctionRef<void(int)> body_;
  std::atomic<int> next_index_{1};
  std::atomic<uint32_t> helpers_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

class WorkerPool {
 public:
  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  void run(int width, FunctionRef<void(int)> body) {
    ParallelJob job(body);
    SmallVector<size_t, 64> offered(std::min(width, threads()) - 1);
    size_t offers = 0;
    uint32_t sleepers = 0;
    // Always from the front, so that a loop of narrow jobs keeps meeting the same, awake, workers.
    for (size_t index = 0; index < workers_.size() && offers < offered.size(); ++index) {
      if (!offer(index, job)) continue;
      offered[offers++] = index;
      sleepers |= claim_sleeper(index);
    }
    wake(sleepers);
    job.run_part(0);
    for (size_t n = 0; n < offers; ++n) {
      void* expected = &job;
      if (workers_[offered[n]].job.compare_exchange_strong(expected, nullptr)) job.remove_helper();
    }
    job.finish();
  }

  void rouse(int width) {
    uint32_t sleepers = 0;
    int wanted = width - 1;
    for (size_t index = 0; index < workers_.size() && wanted > 0; ++index) {
      if (workers_[index].job.load() != nullptr) continue;
      --wanted;
      sleepers |= claim_sleeper(index);
    }
    wake(sleepers);
  }

 private:
  struct alignas(64) Worker {
    std::atomic<void*> job{nullptr};  // null when free, the job on offer, or the Worker when busy
    std::atomic<bool> asleep{false};
    std::atomic<bool> started{false};
  };

  static uint32_t wake_mask(size_t index) { return 1U << (index % 32); }

  // The mask that wakes the worker; 0 if it is awake, or another call is waking it.
  uint32_t claim_sleeper(size_t index) {
    std::atomic<bool>& asleep = workers_[index].asleep;
    return asleep.load() && asleep.exchange(false) ? wake_mask(index) : 0;
  }

  void wake(uint32_t sleepers) {
    if (sleepers == 0) return;
    bell_.fetch_add(1);
    wake_matching(&bell_, sleepers);
  }

  bool offer(size_t index, ParallelJob& job) noexcept {
    Worker& worker = workers_[index];
    if (worker.job.load() != nullptr) return false;
    if (!worker.started.load() && !worker.started.exchange(true)) {
      try {
        start_thread("usmem-worker", [this, index] { serve(index); });
      } catch (const std::exception&) {
        // At the process's limit of threads the job still gets done, by those it has.
        worker.started.store(false);
        return false;
      }
    }
    job.add_helper();
    void* expected = nullptr;
    if (worker.job.compare_exchange_strong(expected, &job)) return true;
    job.remove_helper();
    return false;
  }

  [[noreturn]] void serve(size_t index) {
    Worker& worker = workers_[index];
    const auto is_offered = [&worker] { return worker.job.load() != nullptr; };
    // The cores are shared with other programs, so a worker polls only while jobs come so close
    // together that polling would have caught the last one.
    bool expects_job = false;
    while (true) {
      const auto idle_since = std::chrono::steady_clock::now();
      if (!expects_job || !poll_for(longest_poll, is_offered)) {
        const uint32_t rung = bell_.load();
        worker.asleep.store(true);
        if (!is_offered()) sleep_with_mask(bell_, rung, wake_mask(index));
        worker.asleep.store(false);
        expects_job = std::chrono::steady_clock::now() - idle_since < longest_poll;
        poll_for(longest_roused_poll, is_offered);
      }
      void* offered = worker.job.load();
      if (offered == nullptr || !worker.job.compare_exchange_strong(offered, &worker)) continue;
      auto* job = static_cast<ParallelJob*>(offered);
      job->run_next_part();
      worker.job.store(nullptr);  // first, so that the caller's next job finds this worker free
      job->remove_helper();
    }
  }

  std::vector<Worker> workers_ = std::vector<Worker>(configured_thread_count() - 1);
  std::atomic<uint32_t> bell_{0};
};

}  // namespace

bool poll_for(std::chrono::microseconds most, FunctionRef<bool()> ready) {
  constexpr std::chrono::microseconds before_yielding{30};
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int poll = 0; poll < 32; ++poll) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
      if (ready()) return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > most) return false;
    if (waited > before_yielding) std::this_thread::yield();
  }
}

void rouse_workers(int width) {
  if (width > 1) per_process<WorkerPool>().rouse(width);
}

int thread_count() { return per_process<WorkerPool>().threads(); }

void run_parallel(int width, FunctionRef<void(int)> body) {
  if (width <= 1) return body(0);
  per_process<WorkerPool>().run(width, body);
}

}  // namespace usm

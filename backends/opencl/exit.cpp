#include "opencl/exit.hpp"

#include <unistd.h>

#include <chrono>

#include "base/error.hpp"

namespace usm::opencl {
namespace {

constexpr std::chrono::seconds longest_exit_wait{10};

std::atomic<pid_t> process_with_kernels{0};

void finish_kernels() noexcept {
  // The child of a fork has none of the runtime's threads.
  if (process_with_kernels != getpid() || is_exiting()) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_exit_wait;
  report_if_fails("finishing OpenCL kernels at exit", [deadline] {
    for (Ref<Queue>& queue : Queue::all()) {
      if (!queue->has_run_kernels || queue->is_idle()) continue;
      const std::chrono::nanoseconds left = deadline - std::chrono::steady_clock::now();
      // Neither is released, since releasing a busy queue may wait for it.
      Event::record(*queue.leak()).leak()->wait(left.count());
    }
  });
}

// A compiler registers exit handlers as it goes, so none of ours is sure to run before them. The
// main thread's thread-local objects are destroyed before them all.
struct MainThreadEnd {
  ~MainThreadEnd() { finish_kernels(); }
};

[[gnu::constructor]] void watch_main_thread() {
  if (gettid() != getpid()) return;
  thread_local const MainThreadEnd end;
}

}  // namespace

void finish_before_exit(Queue& queue) {
  if (!queue.device->is_processor || queue.has_run_kernels.exchange(true)) return;
  process_with_kernels = getpid();
  watch_main_thread();
}

}  // namespace usm::opencl

// Programs that end with work still queued. Each runs in a new process.
#include "base/blocking.hpp"
#include "order/host_task.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ExitedWithCode;

class ExitWithWork : public ::testing::Test {
 protected:
  static constexpr int unfinished = 7;

  ExitWithWork() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static Data& written() { return immortal<Data>(); }
  // The check is registered before any back end starts, so it runs after all of our handlers.
  static Queue& begin(const char* filter, size_t size) {
    setenv("USMEM_BACKENDS", "builtin,test", 1);
    written().resize(size);
    std::atexit([] { _exit(written() == Data(written().size(), 1) ? 0 : unfinished); });
    return default_queue_of(select_device(filter));
  }
  static void download_on_a_dropped_queue(size_t size) {
    Queue& first = begin("test:0", size);
    const Ref<Queue> queue = Queue::create(first.context(), first.device());
    const Memory source = allocate(*queue, USMEM_KIND_DEVICE, size);
    fill_bytes_async(source, 1);
    copy_bytes_async(viewing(written()), source, size);
  }
  static void queue_slow_tasks(size_t count, std::chrono::milliseconds each) {
    Queue& queue = begin("builtin", count);
    for (size_t task = 0; task < count; ++task) {
      submit_host_task(queue, [task, each] {
        for (auto spent = 0ms; spent < each; spent += 10ms) {
          check_interrupt();
          std::this_thread::sleep_for(10ms);
        }
        written()[task] = 1;
      });
      queue.barrier();
    }
  }
};

TEST_F(ExitWithWork, FinishesADriversCopy) {
  EXPECT_EXIT((download_on_a_dropped_queue(kib), std::exit(0)), ExitedWithCode(0), "^$");
}

TEST_F(ExitWithWork, FinishesAStagedCopy) {
  EXPECT_EXIT((download_on_a_dropped_queue(32 * mib), std::exit(0)), ExitedWithCode(0), "^$");
}

TEST_F(ExitWithWork, FinishesItWhenAnotherThreadExits) {
  EXPECT_EXIT((download_on_a_dropped_queue(kib), std::thread([] { std::exit(0); }).join()),
              ExitedWithCode(0), "^$");
}

TEST_F(ExitWithWork, OutlastsItsPatienceWhileWorkKeepsFinishing) {
  EXPECT_EXIT((setenv("USMEM_EXIT_WAIT", "1", 1), queue_slow_tasks(60, 20ms), std::exit(0)),
              ExitedWithCode(0), "^$");
}

TEST_F(ExitWithWork, SaysWhatItGaveUp) {
  EXPECT_EXIT((setenv("USMEM_EXIT_WAIT", "0.1", 1), queue_slow_tasks(2, 1h), std::exit(0)),
              ExitedWithCode(unfinished), "gave up .* of 1 builtin queue.* USMEM_EXIT_WAIT");
}

TEST_F(ExitWithWork, ReportsAFailure) {
  EXPECT_EXIT((download_on_a_dropped_queue(kib), testdev::lose_device(), std::exit(0)),
              ExitedWithCode(unfinished), "at exit: .*the test device is lost");
}

}  // namespace
}  // namespace usm::testing

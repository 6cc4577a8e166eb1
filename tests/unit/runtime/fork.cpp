#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/process.hpp"

namespace usm {
namespace {

struct SlowToMake {
  static inline std::atomic<bool> begun{false};
  static inline std::atomic<bool> may_end{false};
  SlowToMake() {
    begun = true;
    while (!may_end) std::this_thread::yield();
  }
};

TEST(Fork, TheChildMakesWhatAnotherThreadWasStillMaking) {
  std::thread maker([] { immortal<SlowToMake>(); });
  while (!SlowToMake::begun) std::this_thread::yield();
  const pid_t child = fork();
  SlowToMake::may_end = true;
  if (child == 0) {
    alarm(5);
    immortal<SlowToMake>();
    _exit(0);
  }
  maker.join();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace usm

#include "base/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "in_child.hpp"
#include "os/cpu_quota.hpp"

namespace usm::testing {
namespace {

void with_four_threads(const std::function<void()>& body) {
  in_child_with({{"USMEM_NUM_THREADS", "4"}}, body);
}

// Returns only if four bodies run at once. Gives a bit for each index that was seen.
unsigned meet_on_four_threads(const std::function<void(int)>& then = [](int) {}) {
  std::atomic<int> arrived{0};
  std::atomic<unsigned> indices{0};
  run_parallel(100, [&](int index) {
    indices |= 1U << index;
    for (++arrived; arrived < 4;) std::this_thread::yield();
    then(index);
  });
  return indices;
}

// Plain writes, so that ThreadSanitizer checks that returning orders them.
int count_in_parallel(int items, int depth) {
  std::vector<int> counts(items);
  std::atomic<int> next{0};
  run_parallel(4, [&](int) {
    for (int item = next++; item < items; item = next++) {
      counts[item] += depth == 0 ? 1 : count_in_parallel(items, depth - 1);
    }
  });
  int total = 0;
  for (const int count : counts) total += count;
  return total;
}

TEST(Workers, AllTakePartWhetherNewAwakeOrAsleep) {
  with_four_threads([] {
    EXPECT_EQ(thread_count(), 4);
    for (const int pause_ms : {0, 0, 30}) {
      std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
      EXPECT_EQ(meet_on_four_threads(), 0b1111U);
    }
  });
}

// A thread that polls is running, or ready to, and one that sleeps is neither.
TEST(Workers, SleepWhenIdleAndAfterBeingRousedInVain) {
  with_four_threads([] {
    const auto all_come_to_sleep = [] {
      const auto sleepers = [] {
        return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"),
                                     [](const auto& task) {
                                       std::string id;
                                       std::string name;
                                       std::string state;
                                       std::ifstream(task.path() / "stat") >> id >> name >> state;
                                       return name == "(usmem-worker)" && state == "S";
                                     });
      };
      return poll_for(std::chrono::seconds(20), [&] { return sleepers() == 3; });
    };
    for (int job = 0; job < 20; ++job) meet_on_four_threads();
    EXPECT_TRUE(all_come_to_sleep());
    rouse_workers(4);
    EXPECT_TRUE(all_come_to_sleep());
    rouse_workers(4);
    EXPECT_EQ(meet_on_four_threads(), 0b1111U);
  });
}

TEST(Workers, RethrowsOnceEveryBodyHasEnded) {
  with_four_threads([] {
    std::atomic<bool> slowest_ended{false};
    const auto body = [&](int index) {
      if (index == 1) fail(USMEM_ERROR_INTERNAL, "from a worker");
      if (index != 2) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      slowest_ended = true;
    };
    EXPECT_EQ(error_text_of([&] { meet_on_four_threads(body); }), "from a worker");
    EXPECT_TRUE(slowest_ended);
    EXPECT_EQ(meet_on_four_threads(), 0b1111U);
  });
}

TEST(Workers, ServeManyCallersAndNestedCalls) {
  with_four_threads([] {
    std::vector<std::jthread> callers(5);
    for (std::jthread& caller : callers) {
      caller = std::jthread([] {
        for (int round = 0; round < 300; ++round) ASSERT_EQ(count_in_parallel(20, 1), 400);
      });
    }
  });
}

TEST(Workers, StartAfreshInAForkedChild) {
  USM_SKIP_IF_EMULATED();
  with_four_threads([] {
    meet_on_four_threads();
    with_four_threads([] { EXPECT_EQ(meet_on_four_threads(), 0b1111U); });
  });
}

TEST(Workers, ABadCountIsAnError) {
  for (const char* value : {"0", "-2", "four", "2.5", "3 ", "99999999999"}) {
    in_child_with({{"USMEM_NUM_THREADS", value}}, [value] {
      EXPECT_TRUE(error_text_of(thread_count).starts_with(concat("USMEM_NUM_THREADS is '", value)));
    });
  }
}

TEST(Workers, TheDefaultRespectsAffinity) {
  in_child_with({{"USMEM_NUM_THREADS", nullptr}}, [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(thread_count(), 1);
  });
}

std::optional<int> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const std::string root = concat(::testing::TempDir(), "usmem-cgroups-", getpid());
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const auto quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheTightestOfTheAncestorsInVersion2) {
  EXPECT_EQ(quota_with({{"/proc/self/mountinfo", "30 2 0:26 / /cg rw shared:4 - cgroup2 none rw"},
                        {"/proc/self/cgroup", "0::/a/b/c"},
                        {"/cg/a/cpu.max", "250000 100000"},
                        {"/cg/a/b/cpu.max", "800000 100000"},
                        {"/cg/a/b/c/cpu.max", "max 100000"}}),
            3);
}

TEST(CpuQuota, FindsAContainersOwnGroupInVersion1) {
  EXPECT_EQ(quota_with({{"/proc/self/mountinfo",
                         "31 2 0:27 /box /set rw - cgroup cgroup rw,cpuset\n"
                         "32 2 0:28 /box /cg rw - cgroup cgroup rw,cpu,cpuacct"},
                        {"/proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/box/job"},
                        {"/cg/cpu.cfs_quota_us", "-1"},
                        {"/cg/cpu.cfs_period_us", "100000"},
                        {"/cg/job/cpu.cfs_quota_us", "50000"},
                        {"/cg/job/cpu.cfs_period_us", "100000"}}),
            1);
}

TEST(CpuQuota, IsAbsentWithoutCgroups) { EXPECT_EQ(quota_with({}), std::nullopt); }

}  // namespace
}  // namespace usm::testing

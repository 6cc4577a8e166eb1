// Fails each back-end call of each scenario in turn.
#include <set>

#include "copy/staging/buffers.hpp"
#include "proof/fault_kernels.hpp"
#include "proof/fault_scenarios.hpp"

namespace usm::testing {
namespace {

// Counts the failures that the runtime prints, having no caller to give them to. Sanitizers write
// to the descriptor, so their reports still show.
class PrintedFailures {
 public:
  PrintedFailures() {
    const auto count = [](void* self, const char* text, size_t size) {
      if (std::string_view(text, size).find("injected") != std::string_view::npos) {
        ++static_cast<PrintedFailures*>(self)->count_;
      }
      return static_cast<ssize_t>(size);
    };
    stderr = fopencookie(this, "w", {nullptr, count, nullptr, nullptr});
    setlinebuf(stderr);
  }
  ~PrintedFailures() { std::fclose(std::exchange(stderr, before_)); }
  size_t count() const { return count_; }

 private:
  FILE* before_ = stderr;
  std::atomic<size_t> count_{0};
};

template <class Action>
std::optional<Error> error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

// Failed work is reported by each queue that ran it or depended on it. True if any did.
bool finish_queues(World& world) {
  bool failed = false;
  for (Queue* queue : {&*world.one, &*world.two, &*world.peer, &*world.apart, &*world.host}) {
    if (error_of([&] { queue->wait(); })) failed = true;
    queue->wait();
  }
  return failed;
}

void expect_lost(World& world) {
  const auto error = error_of([&] { holding(*world.one, USMEM_KIND_DEVICE, Data(64)); });
  EXPECT_TRUE(error) << "a lost device took a copy";
}

void prepare_kernels(const Scenario& scenario) {
  if (scenario.kernels != Kernels::none) install_test_compiler();
  if (scenario.kernels != Kernels::cached) return;
  {
    World earlier;
    scenario.run(earlier);
  }
  EXPECT_TRUE(once_all_work_has_run(release_ready));
}

// False once the scenario has fewer calls than `skip`.
bool fail_one_call(const Scenario& scenario, size_t skip, usmem_status status) {
  prepare_kernels(scenario);
  const Holdings before;
  const PrintedFailures printed;
  bool reported = false;
  bool injected = false;
  bool rebuilt = false;
  {
    World world;
    const size_t builds = testdev::call_count("build");
    testdev::fail_call("", skip, status);
    const auto error = error_of([&] { scenario.run(world); });
    if (error) {
      EXPECT_NE(std::string_view(error->what()).find(" failed: "), std::string_view::npos)
          << error->what();
    }
    injected = testdev::disarm_failure();
    rebuilt = scenario.kernels == Kernels::cached && testdev::call_count("build") > builds;
    EXPECT_TRUE(injected || !rebuilt) << "the cache was not used";
    EXPECT_TRUE(injected || !error);
    SCOPED_TRACE("the call that failed is " + testdev::last_failed_call());
    if (injected && status == USMEM_ERROR_DEVICE_LOST) {
      expect_lost(world);
      reported = true;
    } else {
      reported = finish_queues(world) || error;
      const auto again = error_of([&] { scenario.run(world); });
      EXPECT_FALSE(again && reported) << "the next call did not work: " << again->what();
      reported = reported || again;
      if (!again) {
        EXPECT_EQ(staging_of(*world.context, test_device(0)).leased_buffers(), 0U);
      }
    }
  }
  const std::string call = testdev::last_failed_call();
  // The pool of the host outlives the world, and holds a freed block's work until it next looks.
  Pool& host_pool = pool_of(default_queue_of(host_device()), USMEM_KIND_HOST);
  for (int queues = 0; error_of([&] { host_pool.trim(); }) && queues < 4; ++queues) {
  }
  EXPECT_TRUE(before.are_back()) << call;
  testdev::reset();
  // A marker that only a poll wanted is asked for again, and so is memory. A cached kernel that
  // does not load is compiled again.
  const bool is_retried =
      call.starts_with("record") || (rebuilt && (call == "load" || call == "open_kernel")) ||
      (status == USMEM_ERROR_OUT_OF_MEMORY && (call == "allocate" || call == "query"));
  EXPECT_TRUE(!injected || reported || printed.count() != 0 || is_retried)
      << "the failure of " << call << " was swallowed";
  return injected;
}

TEST(Faults, EachIsReportedAndLeaksNothingAndTheNextCallWorks) {
  uint64_t faults = 0;
  std::set<std::string> failed_calls;
  // Background threads make some of the calls, so later rounds meet other orders.
  for (uint64_t round = 0; round < (scaled(1) + 4) / 5; ++round) {
    for (const Scenario& scenario : fault_scenarios()) {
      for (const usmem_status status :
           {USMEM_ERROR_DRIVER, USMEM_ERROR_OUT_OF_MEMORY, USMEM_ERROR_DEVICE_LOST}) {
        size_t skip = 0;
        for (; !HasFailure(); ++skip) {
          SCOPED_TRACE(concat(scenario.name, ", call ", skip, ", status ", status));
          if (!fail_one_call(scenario, skip, status)) break;
          failed_calls.insert(concat(scenario.name, ' ', testdev::last_failed_call()));
        }
        ASSERT_GT(skip, 2U) << scenario.name;
        faults += skip;
      }
    }
  }
  for (const char* call :
       {"users_kernel build", "users_binary load", "users_kernel open_kernel",
        "users_kernel launch", "copy_kernels build", "cached_copy_kernels load",
        "copy_kernels open_kernel", "copy_kernels launch", "converting_kernels launch",
        "converted_in_scratch launch", "batch_in_tables launch", "batch_async launch",
        "stacked_columns launch", "rows_by_kernels launch", "rows_through_scratch launch",
        "pinned_rows launch"}) {
    EXPECT_TRUE(failed_calls.contains(call)) << call << " was never made to fail";
  }
  print_count(concat("faults in ", fault_scenarios().size(), " scenarios"), "injected faults",
              faults);
}

}  // namespace
}  // namespace usm::testing

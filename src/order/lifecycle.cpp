#include "order/lifecycle.hpp"

#include <cmath>
#include <cstdio>
#include <map>
#include <thread>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "device/backend_list.hpp"
#include "order/timeline.hpp"
#include "os/threads.hpp"

namespace usm {
namespace {

constexpr int64_t exit_round_ns = 50'000'000;

// Every call that leaves work queued records a marker behind it. Recording another here could
// touch a stream that its owner has destroyed.
std::vector<Ticket> unfinished_marked_work() {
  std::vector<Ticket> work;
  if (is_exiting()) return work;
  for (const Ref<Timeline>& timeline : Timeline::of_all_queues()) {
    if (timeline->backend().is_inherited()) continue;
    const uint64_t count = timeline->last_marked();
    if (!timeline->passed(count)) work.push_back({timeline, count});
  }
  return work;
}

void give_up_at_exit(const std::vector<Ticket>& work, const std::string& why) {
  std::map<std::string, size_t> by_backend;
  for (const Ticket& ticket : work) ++by_backend[ticket.timeline->backend().name()];
  std::vector<std::string> places;
  places.reserve(by_backend.size());
  for (const auto& [name, count] : by_backend) places.push_back(counted(count, name + " queue"));
  std::fputs(concat("usmem: exit gave up the unfinished work of ", join(places),
                    ", so what it was "
                    "to write is incomplete: ",
                    why, '\n')
                 .c_str(),
             stderr);
  // Releasing a busy queue, or memory, may wait in the driver for that same work.
  begin_exit();
}

// Waits a little for each queue, and removes those that have finished. True if any work did.
bool wait_one_round(std::vector<Ticket>& work) {
  const int64_t share_ns = std::max<int64_t>(1, exit_round_ns / std::ssize(work));
  bool progressed = false;
  std::erase_if(work, [&](const Ticket& ticket) {
    Timeline& timeline = *ticket.timeline;
    if (!timeline.reached(ticket.count)) progressed |= timeline.pass_oldest_marker(share_ns);
    timeline.poll_markers(ticket.count);
    if (!timeline.reached(ticket.count)) return false;
    report_if_fails("finishing queued work at exit", [&] { timeline.wait(ticket.count); });
    progressed = true;
    return true;
  });
  return progressed;
}

void finish_or_give_up(std::vector<Ticket> work) {
  using Clock = std::chrono::steady_clock;
  const auto patience = exit_patience();
  const Blocking blocking;
  for (auto last_progress = Clock::now(); !work.empty();) {
    try {
      check_interrupt();
    } catch (const Error&) {
      give_up_at_exit(work, "the wait was interrupted");
      throw;
    }
    if (wait_one_round(work)) {
      last_progress = Clock::now();
    } else if (Clock::now() - last_progress >= patience) {
      return give_up_at_exit(work,
                             concat("nothing finished for ", std::llround(patience.count() * 1000),
                                    " ms; wait for the work before the program ends, or set "
                                    "USMEM_EXIT_WAIT to more seconds"));
    }
  }
}

// The exiting thread has lost its thread-local objects, which back ends need, so another waits.
void finish_on_another_thread() {
  std::vector<Ticket> work = unfinished_marked_work();
  if (work.empty()) return;
  constexpr const char* doing = "finishing queued work at exit";
  report_if_fails(doing, [&] {
    std::thread([&] {
      report_if_fails(doing, [&] { finish_or_give_up(std::move(work)); });
    }).join();
  });
}

// A driver's compiler registers exit handlers as it goes, so none of ours is sure to run before
// them. The main thread's thread-local objects are destroyed before them all.
struct MainThreadEnd {
  ~MainThreadEnd() { finish_on_another_thread(); }
};

[[gnu::constructor]] void watch_main_thread() {
  if (!is_main_thread()) return;
  thread_local const MainThreadEnd end;
}

// The child cannot ask a driver whether work on the memory that it inherits had finished.
void note_progress_before_fork() {
  if (is_exiting()) return;
  for (const Ref<Timeline>& timeline : Timeline::of_all_queues()) {
    if (timeline->writes_beyond_backend.load()) timeline->poll_markers(timeline->submitted());
  }
}

// Renewed for each driver, so that our exit and fork handlers run before its own.
void watch_queued_work() {
  watch_main_thread();
  std::atexit(finish_on_another_thread);  // for an exit() on another thread
  around_forks(note_progress_before_fork, nullptr, nullptr);
}

[[gnu::constructor]] void watch_each_driver() { after_each_start(watch_queued_work); }

}  // namespace

void finish_queued_work() {
  std::vector<Ticket> work = unfinished_marked_work();
  if (!work.empty()) finish_or_give_up(std::move(work));
}

}  // namespace usm

#include "order/reaper.hpp"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "order/backlog.hpp"
#include "os/futex.hpp"

namespace usm {
namespace {

constexpr int64_t shortest_nap_ns = 500'000;
constexpr int64_t longest_nap_ns = 50'000'000;
constexpr size_t timelines_seen_by_a_wait = 8;

struct AfterWork : Waiter {
  Owner held;
};

struct AfterCondition {
  std::function<bool()> ready;
  Owner held;
};

struct Graveyard {
  ShortLock lock;
  Backlog<AfterWork> after_work;  // each made with `new`
  std::list<AfterCondition> conditional;
  std::atomic<size_t> after_work_count{0};
  std::atomic<uint32_t> arrivals{0};
  std::atomic<bool> asleep{false};
  LongLock polling;
};

void reap_forever() {
  auto& graveyard = immortal<Graveyard>();
  for (int64_t nap_ns = shortest_nap_ns;; nap_ns = std::min(2 * nap_ns, longest_nap_ns)) {
    const uint32_t seen = graveyard.arrivals.load();
    std::atomic<uint32_t> never{0};
    sleep_while_equal(never, 0, nap_ns);
    {
      const ExitGuard guard;
      if (!guard) return;
      if (!release_ready()) continue;
    }
    graveyard.asleep.store(true);
    sleep_while_equal(graveyard.arrivals, seen);
    graveyard.asleep.store(false);
    nap_ns = shortest_nap_ns;
  }
}

void wake_reaper(Graveyard& graveyard) {
  graveyard.arrivals.fetch_add(1);
  if (graveyard.asleep.load()) wake_sleepers(graveyard.arrivals);

  struct Reaper {
    std::atomic<bool> started{false};
  };
  auto& reaper = per_process<Reaper>();
  if (is_exiting() || reaper.started.exchange(true)) return;
  try {
    start_thread("usmem-reaper", reap_forever);
  } catch (const std::exception& error) {
    reaper.started.store(false);
    report_failure("starting the thread that releases memory", error);
  }
}

// The latest ticket on each timeline. Polling it advances the timeline as far as it has got.
std::vector<Ticket> latest_retired_tickets(Graveyard& graveyard) {
  const std::lock_guard guard(graveyard.lock);
  return graveyard.after_work.latest_tickets();
}

void release_reached(Timeline* first, size_t most_others) noexcept {
  auto& graveyard = immortal<Graveyard>();
  if (graveyard.after_work_count.load(std::memory_order_relaxed) == 0) return;
  std::vector<std::unique_ptr<AfterWork>> complete;  // released after the lock
  const std::lock_guard guard(graveyard.lock);
  const auto take = [&](AfterWork& retired) { complete.emplace_back(&retired); };
  if (first != nullptr) graveyard.after_work.advance(first, take);
  graveyard.after_work.visit_timelines(most_others, [&](Timeline& timeline, uint64_t /*latest*/) {
    if (&timeline != first) graveyard.after_work.advance(&timeline, take);
  });
  if (!complete.empty()) graveyard.after_work_count.fetch_sub(complete.size());
}

}  // namespace

void release_when(std::function<bool()> ready, Owner held) {
  auto& graveyard = immortal<Graveyard>();
  {
    const std::lock_guard guard(graveyard.lock);
    graveyard.conditional.push_back({std::move(ready), std::move(held)});
  }
  wake_reaper(graveyard);
}

void release_after(std::vector<Ticket> tickets, Owner held) {
  auto& graveyard = immortal<Graveyard>();
  auto* retired = new AfterWork{{std::move(tickets)}, std::move(held)};
  {
    const std::lock_guard guard(graveyard.lock);
    graveyard.after_work.add(*retired);
    graveyard.after_work_count.fetch_add(1);
  }
  wake_reaper(graveyard);
}

void release_completed(Timeline* waited_for) noexcept {
  release_reached(waited_for, timelines_seen_by_a_wait);
}

void release_completed() noexcept { release_reached(nullptr, SIZE_MAX); }

void wait_for_releases() {
  for (const Ticket& ticket : latest_retired_tickets(immortal<Graveyard>())) wait_to_reuse(ticket);
  release_completed();
}

bool release_ready() noexcept {
  auto& graveyard = immortal<Graveyard>();
  const std::lock_guard one_at_a_time(graveyard.polling);
  for (const Ticket& ticket : latest_retired_tickets(graveyard))
    ticket.timeline->poll(ticket.count);
  release_completed();

  std::list<AfterCondition> waiting;
  std::unique_lock guard(graveyard.lock);
  waiting.swap(graveyard.conditional);
  guard.unlock();
  waiting.remove_if([](AfterCondition& retired) {
    bool ready = false;
    report_if_fails("releasing memory", [&] { ready = retired.ready(); });
    return ready;
  });
  guard.lock();
  graveyard.conditional.splice(graveyard.conditional.end(), waiting);
  return graveyard.conditional.empty() && graveyard.after_work_count.load() == 0;
}

}  // namespace usm

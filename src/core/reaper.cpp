#include "core/reaper.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/futex.hpp"

namespace usm {
namespace {

constexpr int64_t shortest_nap_ns = 500'000;
constexpr int64_t longest_nap_ns = 50'000'000;

struct Retired {
  std::vector<Stamp> stamps;
  std::function<bool()> ready;
  Owner held;
};

struct Graveyard {
  ShortLock lock;
  std::list<Retired> stamped;
  std::list<Retired> conditional;
  std::atomic<size_t> stamped_count{0};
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

void retire(std::list<Retired> Graveyard::*list, Retired retired) {
  auto& graveyard = immortal<Graveyard>();
  {
    const std::lock_guard guard(graveyard.lock);
    (graveyard.*list).push_back(std::move(retired));
    graveyard.stamped_count.store(graveyard.stamped.size());
  }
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

// The latest stamp on each timeline. Polling it advances the timeline as far as it has got.
std::vector<Stamp> latest_retired_stamps(Graveyard& graveyard) {
  std::vector<Stamp> latest;
  const std::lock_guard guard(graveyard.lock);
  for (const Retired& retired : graveyard.stamped) {
    for (const Stamp& stamp : retired.stamps) keep_latest(latest, *stamp.timeline, stamp.count);
  }
  return latest;
}

}  // namespace

void release_when(std::function<bool()> ready, Owner held) {
  retire(&Graveyard::conditional, {{}, std::move(ready), std::move(held)});
}

void release_after(std::vector<Stamp> stamps, Owner held) {
  retire(&Graveyard::stamped, {std::move(stamps), nullptr, std::move(held)});
}

void release_completed() noexcept {
  auto& graveyard = immortal<Graveyard>();
  if (graveyard.stamped_count.load(std::memory_order_relaxed) == 0) return;
  std::list<Retired> complete;  // released after the lock
  const std::lock_guard guard(graveyard.lock);
  for (auto next = graveyard.stamped.begin(); next != graveyard.stamped.end();) {
    const auto entry = next++;
    if (std::all_of(entry->stamps.begin(), entry->stamps.end(),
                    [](const Stamp& stamp) { return stamp.timeline->reached(stamp.count); })) {
      complete.splice(complete.end(), graveyard.stamped, entry);
    }
  }
  graveyard.stamped_count.store(graveyard.stamped.size());
}

void wait_for_releases() {
  for (const Stamp& stamp : latest_retired_stamps(immortal<Graveyard>())) {
    stamp.timeline->wait(stamp.count);
  }
  release_completed();
}

bool release_ready() noexcept {
  auto& graveyard = immortal<Graveyard>();
  const std::lock_guard one_at_a_time(graveyard.polling);
  for (const Stamp& stamp : latest_retired_stamps(graveyard)) stamp.timeline->poll(stamp.count);
  release_completed();

  std::list<Retired> waiting;
  std::unique_lock guard(graveyard.lock);
  waiting.swap(graveyard.conditional);
  guard.unlock();
  waiting.remove_if([](Retired& retired) {
    bool ready = false;
    report_if_fails("releasing memory", [&] { ready = retired.ready(); });
    return ready;
  });
  guard.lock();
  graveyard.conditional.splice(graveyard.conditional.end(), waiting);
  return graveyard.conditional.empty() && graveyard.stamped.empty();
}

}  // namespace usm

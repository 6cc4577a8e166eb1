#include "profile/in_flight.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "memory/records/profile_hooks.hpp"
#include "os/futex.hpp"
#include "profile/profile.hpp"

namespace usm::trace {
namespace {

constexpr size_t most_flights = 4096;
constexpr int64_t shortest_look_interval = 10'000;
constexpr int64_t longest_look_interval = 5'000'000;

// A change lies between the last look that missed it and the first that saw it. A start takes the
// earlier of those times and an end the later, so a rate is never overstated.
struct Flight {
  Transfer transfer;
  std::vector<Ticket> before;  // empty once it has started
  Ticket end;
  int64_t last_look;

  // The queues were asked at `asked` or later. True once it has ended.
  bool update(int64_t asked) {
    const bool has_ended = end.timeline->reached(end.count);
    const bool was_waiting = !before.empty();
    std::erase_if(before, [&](const Ticket& ticket) {
      return has_ended || ticket.timeline->reached(ticket.count);
    });
    const int64_t seen = now_ns();
    if (!before.empty()) {
      transfer.started = asked;
    } else if (was_waiting) {
      transfer.slack += seen - transfer.started;
    }
    if (has_ended) {
      transfer.ended = seen;
      transfer.slack += seen - last_look;
    }
    last_look = asked;
    return has_ended;
  }
};

struct Flights {
  ShortLock lock;
  std::list<Flight> arrived;
  std::atomic<uint32_t> arrivals{0};
  std::atomic<size_t> count{0};
  std::atomic<bool> has_thread{false};
  LongLock looking;
  std::list<Flight> followed;
  int64_t last_change = 0;
};

// Needs `looking` held.
void look(Flights& flights) {
  {
    const std::lock_guard guard(flights.lock);
    if (!flights.arrived.empty()) flights.last_change = now_ns();
    flights.followed.splice(flights.followed.end(), flights.arrived);
  }
  std::vector<Ticket> latest;
  for (const Flight& flight : flights.followed) {
    keep_latest(latest, *flight.end.timeline, flight.end.count);
    for (const Ticket& ticket : flight.before) keep_latest(latest, *ticket.timeline, ticket.count);
  }
  const int64_t asked = now_ns();
  for (const Ticket& ticket : latest) ticket.timeline->poll_markers(ticket.count);
  flights.count -= flights.followed.remove_if([&](Flight& flight) {
    const size_t waited_for = flight.before.size();
    const bool has_ended = flight.update(asked);
    if (has_ended || waited_for != flight.before.size()) flights.last_change = asked;
    if (has_ended) note_transfer(flight.transfer);
    return has_ended || !is_recording();
  });
}

void follow_forever() {
  auto& flights = per_process<Flights>();
  for (;;) {
    const uint32_t seen = flights.arrivals.load();
    int64_t interval = -1;
    {
      const ExitGuard guard;
      if (!guard) return;
      const std::lock_guard one_at_a_time(flights.looking);
      report_if_fails("timing transfers", [&] { look(flights); });
      // A long transfer needs fewer looks for the same precision.
      if (!flights.followed.empty()) {
        interval = std::clamp((now_ns() - flights.last_change) / 64, shortest_look_interval,
                              longest_look_interval);
      }
    }
    sleep_while_equal(flights.arrivals, seen, interval);
  }
}

}  // namespace

void follow_transfer(Transfer transfer, std::vector<Ticket> before, Ticket end) {
  const int64_t returned = now_ns();
  Flight flight{std::move(transfer), std::move(before), std::move(end), returned};
  if (flight.end.timeline) flight.end.timeline->poll_markers(flight.end.count);
  if (!flight.end.timeline || flight.end.timeline->reached(flight.end.count)) {
    flight.transfer.ended = now_ns();
    if (!flight.before.empty()) flight.transfer.slack = returned - flight.transfer.started;
    return note_transfer(flight.transfer);
  }
  auto& flights = per_process<Flights>();
  if (flights.count.load() >= most_flights) return note_transfer(flight.transfer);
  {
    const std::lock_guard guard(flights.lock);
    flights.arrived.push_back(std::move(flight));
    ++flights.count;
  }
  ++flights.arrivals;
  wake_sleepers(flights.arrivals);
  if (!flights.has_thread.exchange(true)) {
    report_if_fails("starting the thread that times transfers",
                    [] { start_thread("usmem-profile", follow_forever); });
  }
}

void with_unfinished_transfers(
    FunctionRef<void(const std::vector<const Transfer*>&)> action) noexcept {
  auto& flights = per_process<Flights>();
  const std::lock_guard one_at_a_time(flights.looking);
  std::vector<const Transfer*> unfinished;
  report_if_fails("timing transfers", [&] {
    if (!is_exiting()) look(flights);
    for (const Flight& flight : flights.followed) unfinished.push_back(&flight.transfer);
  });
  report_if_fails("stopping a profile", [&] { action(unfinished); });
}

}  // namespace usm::trace

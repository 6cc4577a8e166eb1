// Items that wait for queued work, indexed so that finding the finished ones visits no others.
#pragma once

#include <set>

#include "order/timeline.hpp"

namespace usm {

struct Waiter {
  std::vector<Ticket> waits;  // fixed while it is in a Backlog
  size_t unreached = 0;
};

// Does not own its items, which derive from Waiter. The owner guards it with a lock.
template <class Item>
class Backlog {
 public:
  // The item must wait for something.
  void add(Item& item) {
    item.unreached = 0;
    for (const Ticket& ticket : item.waits) {
      item.unreached += entries_.insert({ticket.timeline.get(), ticket.count, &item}).second;
    }
  }
  void remove(Item& item) {
    for (const Ticket& ticket : item.waits)
      entries_.erase({ticket.timeline.get(), ticket.count, &item});
  }

  // Notes how far a timeline has got, and calls finished(item) for each item that leaves.
  // The call must not change the backlog.
  template <class Finished>
  void advance(Timeline* timeline, const Finished& finished) {
    auto entry = entries_.lower_bound({timeline, 0, nullptr});
    while (entry != entries_.end()) {
      const auto [awaited, count, item] = *entry;
      if (awaited != timeline || !awaited->reached(count)) return;
      entry = entries_.erase(entry);
      if (--item->unreached == 0) finished(*item);
    }
  }

  // Calls visit(timeline, latest count) for up to `most` of the timelines, each once. The next
  // call goes on where this one ended, so all have their turn. `visit` may call advance().
  template <class Visit>
  void visit_timelines(size_t most, const Visit& visit) {
    Timeline* const ended_at = last_visited_;
    bool wrapped = false;
    for (; most != 0; --most) {
      auto next = entries_.lower_bound(beyond(last_visited_));
      if (next == entries_.end() && !std::exchange(wrapped, true)) next = entries_.begin();
      if (next == entries_.end()) return;
      Timeline* timeline = next->timeline;
      if (wrapped && std::greater()(timeline, ended_at)) return;
      last_visited_ = timeline;
      visit(*timeline, std::prev(entries_.lower_bound(beyond(timeline)))->count);
    }
  }
  std::vector<Ticket> latest_tickets(size_t most = SIZE_MAX) {
    std::vector<Ticket> latest;
    visit_timelines(most, [&](Timeline& timeline, uint64_t count) {
      latest.push_back({timeline, count});
    });
    return latest;
  }

 private:
  struct Entry {
    Timeline* timeline;
    uint64_t count;
    Item* item;
    auto operator<=>(const Entry&) const =
        default;  // NOLINT(modernize-use-nullptr): it compares with 0
  };
  static Entry beyond(Timeline* timeline) { return {timeline, UINT64_MAX, nullptr}; }

  std::set<Entry> entries_;
  Timeline* last_visited_ = nullptr;  // only compared: it may have gone
};

}  // namespace usm

#include "order/ticket_set.hpp"

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>

namespace usm {
namespace {

template <class Condition>
void move_tickets_if(std::vector<Ticket>& from, std::vector<Ticket>& to,
                     const Condition& condition) {
  const size_t before = to.size();
  for (Ticket& ticket : from) {
    if (condition(ticket)) to.push_back(std::move(ticket));
  }
  if (to.size() == before) return;
  std::erase_if(from, [](const Ticket& ticket) { return !ticket.timeline; });
}

}  // namespace

void TicketSet::add(Timeline& timeline, uint64_t count) {
  for (Ticket& recent : std::span(tickets_).last(std::min(tickets_.size(), few))) {
    if (recent.timeline.get() != &timeline) continue;
    recent.count = std::max(recent.count, count);
    return;
  }
  tickets_.push_back({timeline, count});
}

void TicketSet::remove_passed(std::vector<Ticket>& removed) {
  move_tickets_if(tickets_, removed,
                  [](const Ticket& ticket) { return ticket.timeline->passed(ticket.count); });
  crowded_at_ = std::min(crowded_at_, 2 * std::max(tickets_.size(), few));
}

void TicketSet::remove_others(const Timeline& timeline, std::vector<Ticket>& removed) {
  move_tickets_if(tickets_, removed,
                  [&](const Ticket& ticket) { return ticket.timeline.get() != &timeline; });
}

void TicketSet::prune(ShortLock& lock) {
  std::vector<Ticket> removed;
  std::unique_lock guard(lock);
  const std::vector<Ticket> asked = tickets_;
  guard.unlock();
  for (const Ticket& ticket : asked) ticket.timeline->poll_markers(ticket.count);

  const std::lock_guard again(lock);
  remove_passed(removed);
  std::unordered_map<const Timeline*, Ticket*> first_of;
  move_tickets_if(tickets_, removed, [&](Ticket& ticket) {
    const auto [first, is_new] = first_of.emplace(ticket.timeline.get(), &ticket);
    first->second->count = std::max(first->second->count, ticket.count);
    return !is_new;
  });
  crowded_at_ = 2 * std::max(tickets_.size(), few);
}

}  // namespace usm

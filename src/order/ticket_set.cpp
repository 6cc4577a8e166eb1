#include "order/ticket_set.hpp"

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>

namespace usm {
namespace {

template <class Condition>
void move_stamps_if(std::vector<Stamp>& from, std::vector<Stamp>& to, const Condition& condition) {
  const size_t before = to.size();
  for (Stamp& stamp : from) {
    if (condition(stamp)) to.push_back(std::move(stamp));
  }
  if (to.size() == before) return;
  std::erase_if(from, [](const Stamp& stamp) { return !stamp.timeline; });
}

}  // namespace

void StampSet::add(Timeline& timeline, uint64_t count) {
  for (Stamp& recent : std::span(stamps_).last(std::min(stamps_.size(), few))) {
    if (recent.timeline.get() != &timeline) continue;
    recent.count = std::max(recent.count, count);
    return;
  }
  stamps_.push_back({timeline, count});
}

void StampSet::remove_passed(std::vector<Stamp>& removed) {
  move_stamps_if(stamps_, removed,
                 [](const Stamp& stamp) { return stamp.timeline->passed(stamp.count); });
  crowded_at_ = std::min(crowded_at_, 2 * std::max(stamps_.size(), few));
}

void StampSet::remove_others(const Timeline& timeline, std::vector<Stamp>& removed) {
  move_stamps_if(stamps_, removed,
                 [&](const Stamp& stamp) { return stamp.timeline.get() != &timeline; });
}

void StampSet::prune(ShortLock& lock) {
  std::vector<Stamp> removed;
  std::unique_lock guard(lock);
  const std::vector<Stamp> asked = stamps_;
  guard.unlock();
  for (const Stamp& stamp : asked) stamp.timeline->poll_marks(stamp.count);

  const std::lock_guard again(lock);
  remove_passed(removed);
  std::unordered_map<const Timeline*, Stamp*> first_of;
  move_stamps_if(stamps_, removed, [&](Stamp& stamp) {
    const auto [first, is_new] = first_of.emplace(stamp.timeline.get(), &stamp);
    first->second->count = std::max(first->second->count, stamp.count);
    return !is_new;
  });
  crowded_at_ = 2 * std::max(stamps_.size(), few);
}

}  // namespace usm

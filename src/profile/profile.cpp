#include "profile/profile.hpp"

#include <algorithm>
#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "memory/pool/pool.hpp"
#include "memory/records/profile_hooks.hpp"
#include "profile/in_flight.hpp"
#include "profile/report/reports.hpp"
#include "profile/transfers.hpp"

namespace usm::trace {

namespace {

constexpr size_t owners_named = 5;

struct Recorders {
  ShortLock lock;  // for the recordings too
  std::vector<Recording*> active;
};

template <class Note>
void tell_recordings(const Note& note) {
  auto& recorders = immortal<Recorders>();
  const std::lock_guard guard(recorders.lock);
  for (Recording* recording : recorders.active) note(*recording);
}

void add_what_pools_hold(Recording& recording) {
  for (const Ref<Context>& context : Context::all()) {
    for (Pool* pool : pools_in(*context)) {
      const PoolStats stats = pool->stats();
      if (stats.reserved == 0) continue;
      const Place place{&pool->device(), pool->kind()};
      recording.add_earlier(place, stats.in_use);
      recording.set_reserved(pool->identity(), place, stats.reserved);
    }
  }
}

void record_allocation(const Allocation& allocation, Queue& queue) {
  const Site& site = current_site();
  tell_recordings([&](Recording& recording) { recording.allocated(allocation, queue, site); });
}

void record_free(const Allocation& allocation, size_t pooled_size) {
  const Site& site = current_site();
  tell_recordings([&](Recording& recording) { recording.freed(allocation, pooled_size, site); });
}

void record_reserved(const void* owner, Device& device, usmem_kind kind, size_t bytes) {
  tell_recordings([&](Recording& recording) {
    recording.set_reserved(owner, {&device, kind}, bytes);
  });
}

std::string largest_owners_text(const Device& device) {
  auto& recorders = immortal<Recorders>();
  std::unique_lock guard(recorders.lock);
  if (recorders.active.empty()) return "";
  const Recording& oldest = *recorders.active.front();
  std::vector<Share> owners;
  for (size_t level = 1; level < oldest.levels.size(); ++level) {
    if (oldest.levels[level].place.device != &device) continue;
    for (const Share& share : live_shares(oldest, level)) owners.push_back(share);
  }
  guard.unlock();
  if (owners.empty()) return "";
  sort_largest_first(owners);
  owners.resize(std::min(owners.size(), owners_named));
  std::string text = ". The largest owners on the device are:";
  for (const Share& owner : owners) {
    text += concat(
        "\n  ", describe_bytes(owner.amount.bytes), " of ", kind_name(owner.place.kind), " memory ",
        owner.site
            ? concat("in ", counted(owner.amount.count, "allocation"), " from ", owner.site->text())
            : "from before the profile");
  }
  return text;
}

constexpr MemoryHooks recording_hooks{record_allocation, record_free, record_reserved,
                                      largest_owners_text};

}  // namespace

Profile::Profile(size_t most_entries) : recording_(most_entries) {
  memory_hooks.store(&recording_hooks);
  transfer_hook.store(time_transfer);
  add_what_pools_hold(recording_);
  auto& recorders = immortal<Recorders>();
  const std::lock_guard guard(recorders.lock);
  recorders.active.push_back(&recording_);
  watchers.fetch_or(watcher_profile);
}

void Profile::stop() noexcept {
  const Blocking blocking;
  with_unfinished_transfers([this](const std::vector<const Transfer*>& unfinished) {
    auto& recorders = immortal<Recorders>();
    std::unique_lock guard(recorders.lock);
    if (std::erase(recorders.active, &recording_) == 0) return;
    if (recorders.active.empty()) watchers.fetch_and(~watcher_profile);
    guard.unlock();
    for (const Transfer* transfer : unfinished) recording_.transferred(*transfer);
    recording_.finish();
    stopped_.store(true);
  });
}

const std::string& Profile::text(Format format) {
  if (!stopped_.load()) {
    fail(USMEM_ERROR_INVALID_VALUE, "the profile is still recording; stop it first");
  }
  const Blocking blocking;
  const std::lock_guard one_at_a_time(writing_);
  constexpr std::array writers{summary_text, html_text, perfetto_text, json_text};
  const auto index = static_cast<size_t>(format);
  if (texts_[index].empty()) texts_[index] = writers[index](recording_);
  return texts_[index];
}

void note_transfer(const Transfer& transfer) noexcept {
  report_if_fails("recording a transfer", [&] {
    tell_recordings([&](Recording& recording) { recording.transferred(transfer); });
  });
}

}  // namespace usm::trace

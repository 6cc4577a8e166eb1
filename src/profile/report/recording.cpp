#include "profile/report/recording.hpp"

#include <algorithm>
#include <chrono>

namespace usm::trace {
namespace {

constexpr size_t most_samples = 4096;
constexpr size_t most_queues = 1024;

void add_sample(std::vector<Sample>& samples, int64_t step, const Sample& next) {
  if (samples.empty() || samples.back().time / step != next.time / step) {
    samples.push_back(next);
    return;
  }
  Sample& last = samples.back();
  last = {last.time, std::max(last.most_in_use, next.most_in_use),
          std::max(last.most_reserved, next.most_reserved), next.in_use, next.reserved};
}

// When the samples are too many their stretches double, which keeps every high point.
void sample(Level& level, int64_t time) {
  add_sample(level.samples, level.sample_step,
             {time, level.in_use, level.reserved, level.in_use, level.reserved});
  while (level.samples.size() > most_samples) {
    level.sample_step *= 2;
    for (const Sample& finer : std::exchange(level.samples, {})) {
      add_sample(level.samples, level.sample_step, finer);
    }
  }
}

}  // namespace

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string Place::text() const {
  if (is_file) return "a file";
  return device ? concat(device->label(), ' ', kind_name(kind)) : "ordinary host memory";
}

const char* action_name(Action action) {
  constexpr const char* names[] = {"allocate", "free", "copy", "fill"};
  return names[static_cast<size_t>(action)];
}

Recording::Recording(size_t most_entries) : most_entries(most_entries) {}

uint32_t Recording::level_of(const Place& place) {
  for (uint32_t index = 1; index < levels.size(); ++index) {
    if (levels[index].place == place) return index;
  }
  levels.push_back({place});
  return levels.size() - 1;
}

uint16_t Recording::number_of(Timeline& queue, Device& device) {
  if (const auto found = queues_.find(&queue); found != queues_.end()) return found->second.second;
  if (queues_.size() == most_queues) return 0;
  const auto number = static_cast<uint16_t>(queue_devices.size());
  queue_devices.push_back(&device);
  queues_.try_emplace(&queue, queue, number);
  return number;
}

std::string Recording::queue_name(size_t queue) const {
  return queue ? concat("queue ", queue, " on ", queue_devices[queue]->label()) : "unknown queue";
}

void Recording::move(size_t level, int64_t time, int64_t in_use, int64_t earlier,
                     int64_t reserved) {
  for (Level* moved : {&levels[0], &levels[level]}) {
    moved->in_use += in_use;
    moved->earlier += earlier;
    moved->reserved += reserved;
    moved->most_reserved = std::max(moved->most_reserved, moved->reserved);
    if (moved->in_use > moved->peak) {
      moved->peak = moved->in_use;
      moved->peak_time = time;
      moved->earlier_at_peak = moved->earlier;
      ++moved->peaks;
    }
    sample(*moved, time);
  }
}

Amount Recording::at_peak(const Holder& holder, size_t level) const {
  const Holder::Saved& saved = level == 0 ? holder.at_total_peak : holder.at_own_peak;
  return saved.peak == levels[level].peaks ? saved.live : holder.live;
}

void Recording::hold(Holder& holder, const Amount& change) {
  holder.at_total_peak = {levels[0].peaks, at_peak(holder, 0)};
  holder.at_own_peak = {levels[holder.level].peaks, at_peak(holder, holder.level)};
  holder.live.add(change);
}

void Recording::keep(const Entry& entry) {
  if (entries.size() < most_entries) {
    entries.push_back(entry);
  } else {
    ++dropped_entries;
  }
}

void Recording::add_earlier(const Place& place, size_t in_use) {
  const auto bytes = static_cast<int64_t>(in_use);
  move(level_of(place), 0, bytes, bytes, 0);
}

void Recording::allocated(const Allocation& allocation, Queue& queue, const Site& site) {
  const int64_t time = now_ns() - start;
  const Amount amount{static_cast<int64_t>(allocation.size()), 1};
  const uint32_t level = level_of({&allocation.device(), allocation.kind()});
  const uint16_t number = number_of(queue.timeline(), queue.device());
  Holder& holder = holders.try_emplace({&site, level}, Holder{&site, level}).first->second;
  live_[&allocation] = {&holder, number};
  holder.total.add(amount);
  allocations.add(amount);
  hold(holder, amount);
  move(level, time, amount.bytes, 0, 0);
  keep({.action = Action::allocate,
        .queue = number,
        .to = level,
        .bytes = amount.bytes,
        .called = time,
        .site = &site});
}

void Recording::freed(const Allocation& allocation, size_t pooled_size, const Site& site) {
  Entry entry{.action = Action::free,
              .to = level_of({&allocation.device(), allocation.kind()}),
              .bytes = static_cast<int64_t>(allocation.size()),
              .called = now_ns() - start,
              .site = &site};
  if (const auto known = live_.extract(&allocation)) {
    Holder& holder = *known.mapped().holder;
    entry.queue = known.mapped().queue;
    entry.origin = holder.site;
    hold(holder, {-entry.bytes, -1});
    move(entry.to, entry.called, -entry.bytes, 0, 0);
  } else {
    const int64_t bytes = std::min(static_cast<int64_t>(pooled_size), levels[entry.to].earlier);
    move(entry.to, entry.called, -bytes, -bytes, 0);
  }
  frees.add({entry.bytes, 1});
  keep(entry);
}

void Recording::set_reserved(const void* owner, const Place& place, size_t bytes) {
  const auto now = static_cast<int64_t>(bytes);
  const int64_t before = std::exchange(reserved_by_owner_[owner], now);
  if (now == 0) reserved_by_owner_.erase(owner);
  move(level_of(place), now_ns() - start, 0, 0, now - before);
}

void Recording::transferred(const Transfer& transfer) {
  if (transfer.called < start) return;
  const Entry entry{.action = transfer.action,
                    .blocks = transfer.blocks,
                    .queue = number_of(*transfer.queue, *transfer.queue_device),
                    .from = transfer.action == Action::copy ? level_of(transfer.from) : 0,
                    .to = level_of(transfer.to),
                    .bytes = transfer.bytes,
                    .called = transfer.called - start,
                    .started = transfer.started - start,
                    .ended = transfer.ended < 0 ? -1 : transfer.ended - start,
                    .slack = transfer.slack,
                    .site = transfer.site};
  const std::tuple key(entry.site, entry.action, entry.blocks, entry.from, entry.to);
  Flow& flow = flows.try_emplace(key, Flow{entry}).first->second;
  flow.total.add({entry.bytes, 1});
  flow.unfinished += entry.ended < 0 ? 1 : 0;
  if (entry.is_timed()) {
    flow.timed.add({entry.bytes, 1});
    flow.timed_ns += entry.ended - entry.started;
  }
  keep(entry);
}

void Recording::finish() {
  duration = now_ns() - start;
  live_ = {};
  queues_.clear();
}

}  // namespace usm::trace

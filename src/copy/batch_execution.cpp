#include "copy/batch_execution.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "base/blocking.hpp"
#include "copy/captured.hpp"
#include "copy/overlap.hpp"
#include "copy/overlap_many.hpp"
#include "copy/profile_hook.hpp"
#include "copy/staging/pipeline.hpp"
#include "layout/axes.hpp"
#include "order/capture.hpp"

namespace usm {
namespace {

// What the items of one request have in common. A profile gives a transfer one place at each end.
struct GroupKey {
  using Place = std::tuple<const Device*, usmem_kind, EndKind>;

  Queue* runner;
  const RequestedConversion* conversion;
  Place dst{};
  Place src{};

  auto fields() const { return std::tie(runner, conversion, dst, src); }
  bool operator==(const GroupKey&) const = default;
  bool operator<(const GroupKey& other) const { return fields() < other.fields(); }
};

GroupKey::Place grouped_place(const End& end) {
  if (end.memory->allocation->is_pageable()) return {nullptr, USMEM_KIND_UNKNOWN, end.kind};
  return {&end.memory->allocation->device(), end.memory->kind(), end.kind};
}

Event carry_out_recorded(const Request& request) {
  if (!trace::is_recording() || CapturedCall::current()) [[likely]] {
    return carry_out(request);
  }
  return record_transfer(request, trace::Action::copy, [&] { return carry_out(request); });
}

Event carry_out_in_groups(std::span<const Item> items, const BatchConversions& conversions,
                          const Schedule& schedule) {
  if (items.empty()) return carry_out({items, schedule});
  const bool is_recording = trace::is_recording();
  const auto key_of = [&](const Item& item) {
    GroupKey key{&queue_to_run_on({{&item, 1}, schedule}), conversions.of(item)};
    if (is_recording) {
      key.dst = grouped_place(item.dst);
      key.src = grouped_place(item.src);
    }
    return key;
  };
  const GroupKey first = key_of(items[0]);
  if (std::ranges::all_of(items, [&](const Item& item) { return key_of(item) == first; })) {
    return carry_out_recorded({items, schedule, first.conversion});
  }
  // In the order of their first items, so that a call does the same each time.
  std::vector<std::vector<Item>> groups;
  std::map<GroupKey, size_t> known;
  for (const Item& item : items) {
    const auto [found, is_new] = known.try_emplace(key_of(item), groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(item);
  }
  std::vector<Event> events;
  events.reserve(groups.size());
  for (const std::vector<Item>& group : groups) {
    events.push_back(carry_out_recorded({group, schedule, conversions.of(group[0])}));
  }
  if (schedule.wait) return {};
  return (schedule.queue ? schedule.queue : first.runner)->barrier(events);
}

Event carry_out_after_saving(std::span<Item> items, std::span<const size_t> set_aside,
                             const BatchConversions& conversions, const Schedule& schedule) {
  if (set_aside.empty()) return carry_out_in_groups(items, conversions, schedule);
  std::vector<Item> saving;
  std::vector<Memory> asides;
  asides.reserve(set_aside.size());  // Items point at them.
  for (const size_t position : set_aside) {
    Item& item = items[position];
    if (changes_nothing({{&item, 1}, schedule, conversions.of(item)})) {
      item.shape.axes = {{0, 1, 1}};
      item.walk = {};
      continue;
    }
    const Detour detour = detour_through(asides.emplace_back(allocate_aside_for(item)), item);
    saving.push_back(detour.saving);
    item = detour.writing;
  }
  const Event saved = carry_out_in_groups(saving, {}, schedule);
  return carry_out_in_groups(items, conversions, {schedule.queue, {&saved, 1}, schedule.wait});
}

// Plans for this many items stay in the cache.
constexpr size_t items_in_window = 1024;

void describe_from(const Batch& batch, size_t first, std::span<Item> items) {
  for (Item& item : items) batch.describe(first++, item);
}

void carry_out_in_windows(const Batch& batch, const Schedule& schedule) {
  const Blocking blocking;
  const size_t windows = (batch.count + items_in_window - 1) / items_in_window;
  std::vector<Item> room((batch.count + windows - 1) / windows);
  int64_t uninterrupted = 0;
  for (size_t first = 0; first < batch.count; first += room.size()) {
    if (uninterrupted >= uninterrupted_bytes) check_interrupt();
    uninterrupted %= uninterrupted_bytes;
    const auto items = std::span(room).first(std::min(room.size(), batch.count - first));
    describe_from(batch, first, items);
    carry_out_in_groups(items, batch.conversions, schedule);
    for (const Item& item : items) uninterrupted += count_of(item.shape.axes) * item.shape.itemsize;
  }
}

// What must be known of all items before the first is carried out.
struct Survey {
  std::vector<size_t> set_aside;
  // Each item whose ends lie elsewhere than those of the one before it.
  std::vector<Item> samples;

  void sample(const Item& item) {
    const auto is_beside = [](const End& one, const End& other) {
      return one.kind == other.kind && one.memory->queue == other.memory->queue;
    };
    if (samples.empty() || !is_beside(item.dst, samples.back().dst) ||
        !is_beside(item.src, samples.back().src)) {
      samples.push_back(item);
    }
  }
  bool has_file() const {
    return std::ranges::any_of(samples, [](const Item& item) {
      return item.dst.kind == EndKind::file || item.src.kind == EndKind::file;
    });
  }
};

Survey survey_of(const Batch& batch, OverlapFinder::ItemAt item_at) {
  const bool may_overlap = batch.destinations != Destinations::fresh;
  Survey survey;
  OverlapFinder finder(may_overlap ? batch.count : 0);
  for (size_t position = 0; position < batch.count; ++position) {
    const Item& item = item_at(position);
    survey.sample(item);
    if (may_overlap) finder.add(position, item);
  }
  Overlaps overlaps = std::move(finder).find(item_at);
  if (overlaps.destinations) {
    const auto [earlier, later] = *overlaps.destinations;
    throw ItemError("pair", later,
                    Error(USMEM_ERROR_INVALID_VALUE,
                          concat("the destination shares bytes with that of pair ", earlier,
                                 "; give each pair a destination of its own")));
  }
  survey.set_aside = std::move(overlaps.sources);
  return survey;
}

}  // namespace

size_t BatchConversions::index_for(DType to, DType from) {
  return Conversion{to, from}.working_type() == Scalar::float64 ? 1 : 0;
}

const RequestedConversion* BatchConversions::of(const Item& item) const {
  const auto& [narrow, wide] = by_working_type;
  if (narrow && !narrow->coefficients) return &*narrow;
  const auto& own = by_working_type[narrow || wide ? index_for(item.dst.dtype, item.src.dtype) : 0];
  return own ? &*own : nullptr;
}

Event carry_out_batch(const Batch& batch, const Schedule& schedule) {
  // Work that is not waited for stays whole, for its one event, and so does a profile's transfer.
  const bool is_whole = batch.count <= items_in_window || !schedule.wait || trace::is_recording();
  std::vector<Item> items(is_whole ? batch.count : 1);
  if (is_whole) describe_from(batch, 0, items);
  const Survey survey = survey_of(batch, [&](size_t position) -> const Item& {
    if (!is_whole) batch.describe(position, items[0]);
    return items[is_whole ? position : 0];
  });
  const Ref<Queue> capturing = capturing_queue_for(survey.samples, schedule.queue);
  if (!is_whole) {
    // A file's regions are put in the order in which they lie.
    if (!capturing && survey.set_aside.empty() && !survey.has_file()) {
      carry_out_in_windows(batch, schedule);
      return {};
    }
    items.resize(batch.count);
    describe_from(batch, 0, items);
  }
  const auto run = [&](std::span<Item> all, const Schedule& when) {
    return carry_out_after_saving(all, survey.set_aside, batch.conversions, when);
  };
  return capturing ? capture_items(items, *capturing, schedule.depends, run) : run(items, schedule);
}

}  // namespace usm

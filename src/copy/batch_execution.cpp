#include "copy/batch_execution.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/blocking.hpp"
#include "copy/captured.hpp"
#include "copy/overlap.hpp"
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

// Plans for a window of items stay in the cache. Work that is not waited for stays whole, for its
// one event, and so do a file's regions, which are put in the order in which they lie.
Event carry_out_in_windows(const Request& request) {
  constexpr size_t window = 1024;
  const auto has_file = [](const Item& item) {
    return item.dst.kind == EndKind::file || item.src.kind == EndKind::file;
  };
  std::span<const Item> left = request.items;
  if (left.size() <= window || !request.schedule.wait || std::ranges::any_of(left, has_file)) {
    return carry_out(request);
  }
  const Blocking blocking;
  int64_t uninterrupted = 0;
  for (size_t windows = (left.size() + window - 1) / window; windows != 0; --windows) {
    if (uninterrupted >= uninterrupted_bytes) check_interrupt();
    uninterrupted %= uninterrupted_bytes;
    const std::span<const Item> items = left.first(left.size() / windows);
    carry_out({items, request.schedule, request.conversion});
    for (const Item& item : items) uninterrupted += count_of(item.shape.axes) * item.shape.itemsize;
    left = left.subspan(items.size());
  }
  return {};
}

Event carry_out_recorded(const Request& request) {
  if (!trace::is_recording() || CapturedCall::current()) [[likely]] {
    return carry_out_in_windows(request);
  }
  return record_transfer(request, trace::Action::copy,
                         [&] { return carry_out_in_windows(request); });
}

Event carry_out_in_groups(const Batch& batch, const Schedule& schedule) {
  const std::span<const Item> items = batch.items;
  if (items.empty()) return carry_out({items, schedule});
  const bool is_recording = trace::is_recording();
  const auto key_of = [&](const Item& item) {
    GroupKey key{&queue_to_run_on({{&item, 1}, schedule}), batch.conversion_of(item)};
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
    events.push_back(carry_out_recorded({group, schedule, batch.conversion_of(group[0])}));
  }
  if (schedule.wait) return {};
  return (schedule.queue ? schedule.queue : first.runner)->barrier(events);
}

Event carry_out_after_saving(Batch& batch, std::span<const size_t> set_aside,
                             const Schedule& schedule) {
  if (set_aside.empty()) return carry_out_in_groups(batch, schedule);
  Batch saving(set_aside.size());
  std::vector<Memory> asides;
  asides.reserve(set_aside.size());  // Items point at them.
  for (const size_t position : set_aside) {
    Item& item = batch.items[position];
    if (changes_nothing({{&item, 1}, schedule, batch.conversion_of(item)})) {
      item.shape.axes = {{0, 1, 1}};
      item.walk = {};
      continue;
    }
    const Detour detour = detour_through(asides.emplace_back(allocate_aside_for(item)), item);
    saving.items.push_back(detour.saving);
    item = detour.writing;
  }
  const Event saved = carry_out_in_groups(saving, schedule);
  return carry_out_in_groups(batch, {schedule.queue, {&saved, 1}, schedule.wait});
}

}  // namespace

Item& Batch::add(const Array& dst, int64_t offset, const Array& src) {
  return items.emplace_back(Item{End::in(dst.memory, dst.offset + offset, dst.dtype),
                                 End::in(src.memory, src.offset, src.dtype),
                                 {{}, dst.layout.itemsize}});
}

size_t Batch::conversion_index(DType to, DType from) {
  return Conversion{to, from}.working_type() == Scalar::float64 ? 1 : 0;
}

const RequestedConversion* Batch::conversion_of(const Item& item) const {
  if (conversions[0] && !conversions[0]->coefficients) return &*conversions[0];
  if (!conversions[0] && !conversions[1]) return nullptr;
  return &*conversions[conversion_index(item.dst.dtype, item.src.dtype)];
}

Event carry_out_batch(Batch& batch, std::span<const size_t> set_aside, const Schedule& schedule) {
  const Ref<Queue> capturing = capturing_queue_for(batch.items, schedule.queue);
  if (!capturing) return carry_out_after_saving(batch, set_aside, schedule);
  return capture_items(batch.items, *capturing, schedule.depends,
                       [&](std::span<Item> items, const Schedule& captured) {
                         batch.items.assign(items.begin(), items.end());
                         return carry_out_after_saving(batch, set_aside, captured);
                       });
}

}  // namespace usm

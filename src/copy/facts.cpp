#include "copy/facts.hpp"

#include "copy/device/copy_kernels.hpp"
#include "copy/row_indices.hpp"

namespace usm {
namespace {

// Asked for each copy and never remembered, since the owner may unpin between two of them.
Reach reach_of_host_run(const char* start, int64_t bytes, Queue& queue) {
  Device& device = queue.device();
  // Where other libraries share the default queue, what they pin is the default context's.
  const Context& context =
      device.traits().shares_default_queue ? device.default_context() : queue.context();
  usmem_be_pointer_info range{};
  queue.backend().call(&usmem_backend::query_pointer, context.handle(),
                       static_cast<const void*>(start), &range);
  if (range.kind != USMEM_KIND_HOST || range.base == nullptr) return Reach::outside;
  const int64_t room = static_cast<const char*>(range.base) + range.size - start;
  return bytes <= room ? Reach::pinned : Reach::part_pinned;
}

EndFacts facts_of(const End& end, const Queue& queue) {
  const Reach reach = is_on_device_of(end, queue)    ? Reach::device
                      : is_in_context_of(end, queue) ? Reach::context
                                                     : Reach::outside;
  // Another library's buffer has no pointer, even where our own memory has.
  const bool host_can_touch =
      end.kind == EndKind::device
          ? end.address.pointer && end.memory->allocation->device().traits().has_only_host_memory
          : end.kind == EndKind::host;
  return {end.kind, reach, host_can_touch};
}

void add_facts_of_rows(ItemFacts& item, const Move& move, Queue& queue) {
  const RowIndices& rows = *rows_of(move);
  item.is_indexed = true;
  if (move.src.rows == nullptr || move.src.kind != EndKind::host ||
      item.dst.reach != Reach::device ||
      queue.device().number("kernels_read_pinned").value_or(0) == 0) {
    return;
  }
  const int64_t element = move.converting ? move.src.dtype.itemsize() : move.plan.element;
  item.row_bytes = contiguous_in_table(rows.indexing, move.plan.axes, element);
  const char* start = static_cast<const char*>(rows.table.pointer) + rows.reach.begin;
  item.src.reach = item.src.reach == Reach::context
                       ? Reach::pinned
                       : reach_of_host_run(start, rows.reach.size(), queue);
}

ItemFacts facts_of(const Move& move, Queue& queue) {
  const CopyPlan& plan = move.plan;
  ItemFacts item{facts_of(move.dst, queue), facts_of(move.src, queue), plan.method, plan.nbytes(),
                 plan.method == CopyMethod::rows ? plan.axes.back().extent * plan.element : 0};
  if (rows_of(move)) add_facts_of_rows(item, move, queue);
  item.converts = move.converting.has_value();
  return item;
}

// A batch mostly has one pair of types, so the device is asked only when that changes.
void note_conversion_kernels(std::span<ItemFacts> items, std::span<const Move> moves, Queue& queue,
                             bool wait) {
  const Conversion* asked = nullptr;
  bool answer = false;
  for (size_t index = 0; index < items.size(); ++index) {
    const std::optional<Converting>& converting = moves[index].converting;
    if (!converting || !could_use_kernel(items[index], wait)) continue;
    const Conversion& conversion = converting->conversion;
    if (!asked || asked->to != conversion.to || asked->from != conversion.from) {
      asked = &conversion;
      answer = copy_kernels_of(queue.context(), queue.device()).can_convert(conversion);
    }
    items[index].has_conversion_kernel = answer;
  }
}

void note_pinning(ItemFacts& item, const Move& move, Queue& queue) {
  const CopyPlan& plan = move.plan;
  if (plan.method != CopyMethod::run || item.converts || item.is_indexed) return;
  const auto look_for_pinning = [&](EndFacts& facts, const EndFacts& other, const End& end,
                                    int64_t offset) {
    if (facts.kind == EndKind::host && facts.reach == Reach::outside &&
        other.kind == EndKind::device) {
      const char* start = static_cast<const char*>(end.address.pointer) + offset;
      facts.reach = reach_of_host_run(start, item.bytes, queue);
    }
  };
  look_for_pinning(item.dst, item.src, move.dst, plan.dst_offset);
  look_for_pinning(item.src, item.dst, move.src, plan.src_offset);
}

}  // namespace

bool is_in_context_of(const End& end, const Queue& queue) {
  return end.memory && !end.memory->allocation->is_pageable() &&
         &end.memory->allocation->context() == &queue.context();
}

bool is_on_device_of(const End& end, const Queue& queue) {
  return is_in_context_of(end, queue) && end.memory->kind() != USMEM_KIND_HOST &&
         &end.memory->allocation->device() == &queue.device();
}

Route route_of(std::span<const Move> moves, Queue& queue, bool wait) {
  SmallVector<ItemFacts, 4> items;
  for (const Move& move : moves) items.push_back(facts_of(move, queue));
  note_conversion_kernels(items, moves, queue, wait);
  const DeviceTraits& traits = queue.device().traits();
  // The driver is not asked about items that will be packed whatever it says.
  const bool packs = wait && packs_small_items(items, wait);
  for (size_t index = 0; traits.wants_staging && index < items.size(); ++index) {
    if (packs && could_be_packed(items[index], wait)) continue;
    note_pinning(items[index], moves[index], queue);
  }
  const auto needs_to_know = [&](const ItemFacts& item) { return could_use_kernel(item, wait); };
  const bool has_kernels =
      (could_use_tables(items, wait) || std::ranges::any_of(items, needs_to_know)) &&
      copy_kernels_of(queue.context(), queue.device()).available();
  return choose_route(
      items, {traits.runs_on_host, traits.wants_staging, queue.is_shared(), has_kernels}, wait);
}

}  // namespace usm

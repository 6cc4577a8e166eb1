#include "copy/request.hpp"

#include <optional>

#include "base/blocking.hpp"
#include "copy/captured.hpp"
#include "copy/execution.hpp"
#include "copy/facts.hpp"
#include "device/discovery.hpp"
#include "layout/axes.hpp"
#include "layout/casting.hpp"

namespace usm {
namespace {

bool is_one_run(const Axes& axes, const Conversion& conversion) {
  Axis inner{1, conversion.to.itemsize(), conversion.from.itemsize()};
  for (size_t index = axes.size(); index-- > 0; inner = axes[index]) {
    if (!continues(axes[index], inner)) return false;
  }
  return true;
}

Move plan_converting_item(const Item& item, const RequestedConversion& requested) {
  if (count_of(item.shape.axes) == 0) return {item.dst, item.src, {}};
  Conversion conversion{item.dst.dtype, item.src.dtype, requested.saturate, requested.coefficients};
  const ConversionPlan plan = simplified(item.walk.over(item.shape.axes));
  return {item.dst,
          item.src,
          {is_one_run(plan.axes, conversion) ? CopyMethod::run : CopyMethod::gather,
           std::max(conversion.to.itemsize(), conversion.from.itemsize()), plan.axes,
           plan.dst_offset, plan.src_offset},
          Converting{std::move(conversion),
                     {plan.varying_axis, plan.first_coefficient, plan.coefficient_step}}};
}

Move plan_item(const Item& item, const Request& request) {
  if (request.converts(item)) return plan_converting_item(item, *request.conversion);
  return {item.dst, item.src, plan_plain_copy(item)};
}

bool is_brief(std::span<const Move> moves) {
  int64_t bytes = 0;
  for (const Move& move : moves) {
    if (move.dst.kind == EndKind::device || move.src.kind == EndKind::device) return false;
    if (has_file_end(move)) return false;
    bytes += move.plan.nbytes();
  }
  return bytes < least_blocking_bytes;
}

Event route_and_execute(std::span<const Move> moves, Queue& runner, const Schedule& schedule) {
  std::optional<Blocking> blocking;
  if (!is_brief(moves)) blocking.emplace();
  const Route route = route_of(moves, runner, schedule.wait);
  check_against_capture(route, runner);
  Queue* asked = schedule.queue;
  if (asked == nullptr || asked == &runner) {
    return execute(moves, route, {&runner, schedule.depends, schedule.wait});
  }
  // Work that was asked of one queue and must run on another keeps its place in the first.
  const Event before = asked->barrier(schedule.depends);
  Event done = execute(moves, route, {&runner, {&before, 1}, schedule.wait});
  asked->order_after(done);
  return done;
}

// The first end for which `test` holds, or null.
template <class Test>
const End* find_end(std::span<const Item> items, const Test& test) {
  for (const Item& item : items) {
    if (test(item.dst)) return &item.dst;
    if (test(item.src)) return &item.src;
  }
  return nullptr;
}

// A back end fills only its own memory, host memory included.
Queue& queue_to_fill(const End& dst, Queue* asked) {
  const Device& home = dst.memory->allocation->device();
  const bool reaches = asked && (asked->device().traits().runs_on_host
                                     ? home.traits().runs_on_host
                                     : is_in_context_of(dst, *asked) && &home == &asked->device());
  return reaches ? *asked : *dst.memory->queue;
}

}  // namespace

CopyPlan plan_plain_copy(const Item& item) {
  if (item.dst.dtype.swapped == item.src.dtype.swapped) return plan_copy(item.shape);
  // Each element's bytes are walked backwards in the source, from its last.
  const int64_t unit = item.dst.dtype.swap_unit();
  CopyShape bytes{item.shape.axes, 1};
  bytes.axes.push_back({item.shape.itemsize / unit, unit, unit});
  bytes.axes.push_back({unit, 1, -1});
  CopyPlan plan = plan_copy(bytes);
  plan.src_offset += unit - 1;
  return plan;
}

bool Request::converts(const Item& item) const {
  if (conversion == nullptr) return false;
  const Scalar scalar = item.dst.dtype.scalar;
  // Between equal types, saturation still changes infinity, and any true byte becomes 1.
  return scalar != item.src.dtype.scalar || conversion->coefficients || scalar == Scalar::boolean ||
         (conversion->saturate && !is_integer_type(scalar));
}

Queue& queue_to_run_on(const Request& request) {
  const std::span<const Item> items = request.items;
  Queue* asked = request.schedule.queue;
  if (!items.empty() && items[0].src.kind == EndKind::constant) {
    return queue_to_fill(items[0].dst, asked);
  }
  const auto is_device = [](const End& end) { return end.kind == EndKind::device; };
  const auto suits = [&](const End& end) { return is_device(end) && is_on_device_of(end, *asked); };
  if (asked && find_end(items, suits)) return *asked;
  if (const End* end = find_end(items, is_device)) return *end->memory->queue;
  if (asked) return *asked;
  const End* ours =
      find_end(items, [](const End& end) { return end.address.kind != USMEM_KIND_UNKNOWN; });
  return ours ? *ours->memory->queue : default_queue_of(host_device());
}

Event carry_out(const Request& request) {
  Queue& runner = queue_to_run_on(request);
  if (request.items.size() == 1) {
    const Move move = plan_item(request.items[0], request);
    return route_and_execute({&move, 1}, runner, request.schedule);
  }
  std::vector<Move> moves;
  moves.reserve(request.items.size());
  for (const Item& item : request.items) moves.push_back(plan_item(item, request));
  return route_and_execute(moves, runner, request.schedule);
}

void wait_until_host_may_copy(const Request& request) {
  Queue& runner = queue_to_run_on(request);
  Queue* asked = request.schedule.queue;
  if (asked && asked != &runner) wait_for_queued_work(*asked);
  wait_for_queued_work(runner);
  for (const Item& item : request.items) wait_for_ends(item.dst, item.src, runner);
}

}  // namespace usm

#include "copy/overlap.hpp"

#include <numeric>

#include "base/blocking.hpp"
#include "copy/staging/chunks.hpp"
#include "device/discovery.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

// A conversion in place sets this much aside at a time.
constexpr int64_t in_place_part_bytes = int64_t{16} << 20;

// How far `to` lies beyond `from`; nothing if they are in different buffers.
std::optional<int64_t> distance_between(const Address& from, const Address& to) {
  if (from.pointer && to.pointer) {
    return reinterpret_cast<intptr_t>(to.pointer) - reinterpret_cast<intptr_t>(from.pointer);
  }
  if (from.base != to.base) return std::nullopt;
  return static_cast<int64_t>(to.offset - from.offset);
}

// Whether the two sides keep to different parts of some period, as two columns of a matrix do.
// The source's lowest byte lies `distance` beyond the destination's.
bool takes_turns(const Item& item, int64_t distance) {
  const auto keep_apart = [&](int64_t period) {
    int64_t written = item.shape.itemsize;
    int64_t read = item.source_itemsize();
    for (const Axis& axis : item.shape.axes) {
      written += std::abs(axis.dst_stride % period) * (axis.extent - 1);
      read += std::abs(axis.src_stride % period) * (axis.extent - 1);
    }
    const int64_t gap = distance % period + (distance % period < 0 ? period : 0);
    return written <= gap && read <= period - gap;
  };
  int64_t common = 0;
  for (const Axis& axis : item.shape.axes) {
    if (axis.extent == 1) continue;
    if (keep_apart(std::abs(axis.dst_stride))) return true;
    common = std::gcd(common, std::gcd(axis.dst_stride, axis.src_stride));
  }
  return common != 0 && keep_apart(common);
}

// Each element of the destination lies just where its own source does.
bool is_in_place(const Item& item) {
  return item.shape.itemsize == item.source_itemsize() &&
         distance_between(item.dst.address, item.src.address) == 0 &&
         std::ranges::all_of(item.shape.axes, [](const Axis& axis) {
           return axis.extent == 1 || axis.dst_stride == axis.src_stride;
         });
}

CopyShape source_shape(const Item& item) { return {item.shape.axes, item.source_itemsize()}; }

Packing packed_source(const Item& item) {
  return pack_like(source_shape(item), &Axis::src_stride, false);
}

Event carry_out_through(const Memory& aside, const Item& item, const Schedule& schedule,
                        const RequestedConversion* conversion) {
  const auto [saving, writing] = detour_through(aside, item);
  const Event saved = carry_out({{&saving, 1}, schedule});
  return carry_out({{&writing, 1}, {schedule.queue, {&saved, 1}, schedule.wait}, conversion});
}

Event convert_in_place(const Request& request) {
  const Item& item = request.items[0];
  const Chunks chunks({CopyMethod::gather, item.shape.itemsize, item.shape.axes}, &Axis::dst_stride,
                      in_place_part_bytes);
  const auto part_at = [&](int64_t index) {
    const Chunk chunk = chunks[index];
    Item part{item.dst, item.src, chunk.shape,
              item.walk.from(chunks.start_along(item.walk.axis, index))};
    part.dst.address = be::advance(part.dst.address, chunk.dst_offset);
    part.src.address = be::advance(part.src.address, chunk.src_offset);
    return part;
  };
  // No part is larger than the first.
  const Memory aside = allocate_aside_for(part_at(0));
  std::optional<Blocking> blocking;
  if (chunks.count() > 1) blocking.emplace();
  Schedule schedule = request.schedule;
  Event done;
  for (int64_t index = 0; index < chunks.count(); ++index) {
    if (index != 0 && schedule.wait) check_interrupt();
    done = carry_out_through(aside, part_at(index), schedule, request.conversion);
    schedule.depends = {&done, 1};
  }
  return done;
}

}  // namespace

bool may_overlap(const Request& request) {
  const Item& item = request.items[0];
  const Axes& axes = item.shape.axes;
  const auto distance = distance_between(item.dst.address, item.src.address);
  if (!distance || count_of(axes) == 0) return false;
  const Extent written = reach_of(axes, &Axis::dst_stride, item.shape.itemsize);
  const Extent read = reach_of(axes, &Axis::src_stride, item.source_itemsize());
  if (written.begin >= *distance + read.end || *distance + read.begin >= written.end) return false;
  // A driver may refuse a copy between rows of one buffer, whether or not they meet.
  const bool is_on_host = item.dst.kind == EndKind::host && item.src.kind == EndKind::host;
  return !is_on_host || !takes_turns(item, *distance + read.begin - written.begin);
}

bool may_share_bytes(const Array& one, const Array& other) {
  const Extent first = extent_of(one.layout);
  const Extent second = extent_of(other.layout);
  const auto distance = distance_between(one.address(), other.address());
  return distance && first.size() != 0 && second.size() != 0 &&
         first.begin < *distance + second.end && *distance + second.begin < first.end;
}

bool changes_nothing(const Request& request) {
  const Item& item = request.items[0];
  return item.dst.dtype == item.src.dtype && !request.converts(item) && is_in_place(item);
}

Event carry_out_from_aside(const Request& request) {
  const Item& item = request.items[0];
  if (request.converts(item) && is_in_place(item)) return convert_in_place(request);
  return carry_out_through(allocate_aside_for(item), item, request.schedule, request.conversion);
}

Memory allocate_aside_for(const Item& item) {
  const int64_t bytes = packed_source(item).bytes;
  // Arrays that change places with the host's, to make room on a device, need no more room there.
  return item.dst.kind != EndKind::device || item.src.kind != EndKind::device
             ? allocate(default_queue_of(host_device()), USMEM_KIND_HOST, bytes)
             : allocate(*item.dst.memory->queue, USMEM_KIND_DEVICE, bytes);
}

Detour detour_through(const Memory& aside, const Item& item) {
  const Packing packing = packed_source(item);
  const End between = End::in(aside, packing.offset, item.src.dtype);
  const CopyShape distinct = without_repeats(source_shape(item), &Axis::src_stride);
  return {{between, item.src, with_packed(distinct, &Axis::dst_stride, packing)},
          {item.dst, between, with_packed(item.shape, &Axis::src_stride, packing), item.walk}};
}

}  // namespace usm

// Sorting by lowest and highest bytes settles nearly every batch. What is left goes to footprints.
#include "copy/overlap_many.hpp"

#include <algorithm>
#include <array>

#include "layout/axes.hpp"
#include "layout/footprints.hpp"

namespace usm {
namespace {

// A comparison sort of a few thousand ranges takes longer than a GPU needs to copy them.
void sort_by_begin(std::vector<EndRange>& ranges) {
  constexpr size_t least_counted = 128;
  if (ranges.size() < least_counted) return void(std::ranges::sort(ranges, {}, &EndRange::begin));
  uint64_t differing = 0;
  for (const EndRange& range : ranges) differing |= range.begin ^ ranges[0].begin;
  constexpr int digit_bits = 10;
  constexpr uint64_t digits = uint64_t{1} << digit_bits;
  std::vector<EndRange> sorted(ranges.size());
  while (differing != 0) {
    const int shift = __builtin_ctzll(differing);
    differing &= ~((digits - 1) << shift);
    const auto digit = [shift](const EndRange& range) { return (range.begin >> shift) % digits; };
    std::array<size_t, digits> places{};
    for (const EndRange& range : ranges) ++places[digit(range)];
    size_t place = 0;
    for (size_t& count : places) place += std::exchange(count, place);
    for (const EndRange& range : ranges) sorted[places[digit(range)]++] = range;
    ranges.swap(sorted);
  }
}

}  // namespace

void OverlapFinder::add(size_t position, const Item& item) {
  const Axes& axes = item.shape.axes;
  if (count_of(axes) == 0) return;
  add_end(item.dst, reach_of(axes, &Axis::dst_stride, item.shape.itemsize), 2 * position);
  add_end(item.src, reach_of(axes, &Axis::src_stride, item.source_itemsize()), 2 * position + 1);
}

void OverlapFinder::add_end(const End& end, Extent reach, size_t owner) {
  const Address& address = end.address;
  const uint64_t zero =
      address.pointer ? reinterpret_cast<uintptr_t>(address.pointer) : address.offset;
  (address.pointer ? by_pointer_ : in_buffers_[address.base])
      .push_back({zero + reach.begin, zero + reach.end, owner});
}

// Another library's view of a buffer may have no pointer where ours has one.
void OverlapFinder::move_to_buffers(ItemAt item_at) {
  std::erase_if(by_pointer_, [&](const EndRange& range) {
    const Item& item = item_at(range.position());
    const Address& address = (range.is_source() ? item.src : item.dst).address;
    const auto buffer = in_buffers_.find(address.base);
    if (buffer == in_buffers_.end()) return false;
    const uint64_t start = reinterpret_cast<uintptr_t>(address.pointer) - address.offset;
    buffer->second.push_back({range.begin - start, range.end - start, range.owner});
    return true;
  });
}

Overlaps OverlapFinder::find(ItemAt item_at) && {
  if (!in_buffers_.empty()) move_to_buffers(item_at);
  sweep(by_pointer_, item_at);
  for (auto& [buffer, ranges] : in_buffers_) sweep(ranges, item_at);
  std::ranges::sort(found_.sources);
  return std::move(found_);
}

void OverlapFinder::sweep(std::vector<EndRange>& ranges, ItemAt item_at) {
  sort_by_begin(ranges);
  for (size_t first = 0, next = 0; first < ranges.size() && !found_.destinations; first = next) {
    uint64_t end = ranges[first].end;
    for (next = first + 1; next < ranges.size() && ranges[next].begin < end; ++next) {
      end = std::max(end, ranges[next].end);
    }
    if (next - first > 1) look_closer(std::span(ranges).subspan(first, next - first), item_at);
  }
}

void OverlapFinder::look_closer(std::span<const EndRange> cluster, ItemAt item_at) {
  if (std::ranges::all_of(cluster, &EndRange::is_source)) return;
  std::vector<Footprint> footprints;
  footprints.reserve(cluster.size());
  for (const EndRange& range : cluster) {
    const Item& item = item_at(range.position());
    const auto begin = static_cast<int64_t>(range.begin - cluster[0].begin);
    footprints.push_back(
        range.is_source()
            ? Footprint::of(item.shape.axes, &Axis::src_stride, item.source_itemsize(), begin)
            : Footprint::of(item.shape.axes, &Axis::dst_stride, item.shape.itemsize, begin));
    footprints.back().is_written = !range.is_source();
  }
  const Sharing sharing = find_sharing(footprints);
  for (const size_t index : sharing.reads) found_.sources.push_back(cluster[index].position());
  if (!sharing.writes) return;
  const size_t one = cluster[sharing.writes->first].position();
  const size_t other = cluster[sharing.writes->second].position();
  found_.destinations = std::pair(std::min(one, other), std::max(one, other));
}

bool are_destinations_alone(std::vector<EndRange>& ranges) {
  sort_by_begin(ranges);
  uint64_t reached = 0;
  uint64_t written = 0;
  for (const EndRange& range : ranges) {
    if (range.begin < (range.is_source() ? written : reached)) return false;
    reached = std::max(reached, range.end);
    if (!range.is_source()) written = range.end;
  }
  return true;
}

}  // namespace usm

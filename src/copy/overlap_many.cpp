// Sorting by lowest and highest bytes settles nearly every batch. What is left goes to footprints.
#include "copy/overlap_many.hpp"

#include <algorithm>
#include <array>
#include <map>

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

class OverlapFinder {
 public:
  explicit OverlapFinder(std::span<const Item> items) : items_(items) {
    // Another library's view of a buffer may have no pointer where ours has one.
    for (const Item& item : items) {
      if (!item.dst.address.pointer) in_buffers_[item.dst.address.base];
      if (!item.src.address.pointer) in_buffers_[item.src.address.base];
    }
    by_pointer_.reserve(2 * items.size());
    for (size_t position = 0; position < items.size(); ++position) {
      const Item& item = items[position];
      const Axes& axes = item.shape.axes;
      if (count_of(axes) == 0) continue;
      add(item.dst, reach_of(axes, &Axis::dst_stride, item.shape.itemsize), 2 * position);
      add(item.src, reach_of(axes, &Axis::src_stride, item.source_itemsize()), 2 * position + 1);
    }
  }

  Overlaps find() && {
    sweep(by_pointer_);
    for (auto& [buffer, ranges] : in_buffers_) sweep(ranges);
    std::ranges::sort(found_.sources);
    return std::move(found_);
  }

 private:
  void add(const End& end, Extent reach, size_t owner) {
    const auto buffer = in_buffers_.find(end.address.base);
    const bool has_pointer = buffer == in_buffers_.end();
    const uint64_t zero =
        has_pointer ? reinterpret_cast<uintptr_t>(end.address.pointer) : end.address.offset;
    (has_pointer ? by_pointer_ : buffer->second)
        .push_back({zero + reach.begin, zero + reach.end, owner});
  }

  void sweep(std::vector<EndRange>& ranges) {
    sort_by_begin(ranges);
    for (size_t first = 0, next = 0; first < ranges.size() && !found_.destinations; first = next) {
      uint64_t end = ranges[first].end;
      for (next = first + 1; next < ranges.size() && ranges[next].begin < end; ++next) {
        end = std::max(end, ranges[next].end);
      }
      if (next - first > 1) look_closer(std::span(ranges).subspan(first, next - first));
    }
  }

  void look_closer(std::span<const EndRange> cluster) {
    if (std::ranges::all_of(cluster, &EndRange::is_source)) return;
    std::vector<Footprint> footprints;
    footprints.reserve(cluster.size());
    for (const EndRange& range : cluster) {
      const Item& item = items_[range.position()];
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

  const std::span<const Item> items_;
  std::vector<EndRange> by_pointer_;
  std::map<const void*, std::vector<EndRange>> in_buffers_;
  Overlaps found_;
};

}  // namespace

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

Overlaps find_overlaps(std::span<const Item> items) { return OverlapFinder(items).find(); }

}  // namespace usm

// Whether a layout's elements leave gaps, or share bytes.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "layout/layout.hpp"

namespace usm {
namespace {

struct SortedAxis {
  int64_t stride;  // without its sign
  int64_t last;    // the largest index
};
using SortedAxes = SmallVector<SortedAxis, 8>;

SortedAxes by_rising_stride(const Layout& layout) {
  SortedAxes axes;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] < 2) continue;
    axes.push_back({std::abs(layout.strides[axis]), layout.shape[axis] - 1});
  }
  std::sort(axes.begin(), axes.end(),
            [](const SortedAxis& a, const SortedAxis& b) { return a.stride < b.stride; });
  return axes;
}

// Whether moves along `axes`, each of either sign, can bring `distance` to less than an element.
// `reach` is the most that they can move it. Without `moved`, standing still does not count.
bool can_close(std::span<const SortedAxis> axes, int64_t reach, int64_t distance, int64_t itemsize,
               bool moved) {
  distance = std::abs(distance);
  if (moved && distance < itemsize) return true;
  if (axes.empty()) return false;

  int64_t grid = 0;
  for (const SortedAxis& axis : axes) grid = std::gcd(grid, axis.stride);
  if (std::min(distance % grid, grid - distance % grid) >= itemsize) return false;

  const auto [stride, last] = axes.back();
  const int64_t inner_reach = reach - stride * last;
  const int64_t slack = inner_reach + itemsize - 1;
  // The first move may be taken as positive, since the search is symmetric.
  const int64_t lowest = moved ? std::max(-last, (distance - slack) / stride) : 0;
  const uint64_t furthest = static_cast<uint64_t>(distance) + slack;  // may need all 64 bits
  const auto highest = static_cast<int64_t>(std::min<uint64_t>(last, furthest / stride));
  for (int64_t steps = lowest; steps <= highest; ++steps) {
    if (can_close(axes.first(axes.size() - 1), inner_reach, distance - steps * stride, itemsize,
                  moved || steps != 0)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_dense(const Layout& layout) {
  if (layout.count() == 0) return true;
  int64_t expected = layout.itemsize;
  for (const SortedAxis& axis : by_rising_stride(layout)) {
    if (axis.stride != expected) return false;
    expected *= axis.last + 1;
  }
  return true;
}

bool overlaps_itself(const Layout& layout) {
  if (is_c_contiguous(layout)) return false;
  const SortedAxes axes = by_rising_stride(layout);
  int64_t span = layout.itemsize;
  bool nested = true;
  for (const SortedAxis& axis : axes) {
    if (axis.stride < layout.itemsize) return true;
    nested = nested && axis.stride >= span;
    span += axis.stride * axis.last;
  }
  if (nested) return false;
  if (layout.nbytes() > span) return true;
  return can_close(axes, span - layout.itemsize, 0, layout.itemsize, false);
}

}  // namespace usm

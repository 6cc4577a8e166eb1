// Whether a layout's elements leave gaps, or share bytes.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/error.hpp"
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

// The problem is subset sum, so no method is quick for every rank. Two axes need fewer steps than
// this up to 2^38 elements.
constexpr int64_t most_overlap_steps = int64_t{1} << 22;

class OverlapSearch {
 public:
  OverlapSearch(const Layout& layout, const SortedAxes& axes) : layout_(layout), axes_(axes) {
    for (const SortedAxis& axis : axes) {
      grids_.push_back(std::gcd(grids_.empty() ? 0 : grids_.back(), axis.stride));
    }
  }

  // Whether moves along the first `rank` axes, each of either sign, can bring `distance` to less
  // than an element. `reach` is the most that they can move it. Without `moved`, standing still
  // does not count.
  bool can_close(size_t rank, int64_t reach, int64_t distance, bool moved) {
    if (++steps_ > most_overlap_steps) refuse();
    const int64_t itemsize = layout_.itemsize;
    distance = std::abs(distance);
    if (moved && distance < itemsize) return true;
    if (rank == 0) return false;

    const int64_t grid = grids_[rank - 1];
    if (std::min(distance % grid, grid - distance % grid) >= itemsize) return false;

    const auto [stride, last] = axes_[rank - 1];
    const int64_t inner_reach = reach - stride * last;
    const int64_t slack = inner_reach + itemsize - 1;
    // The first move may be taken as positive, since the search is symmetric.
    const int64_t lowest = moved ? std::max(-last, (distance - slack) / stride) : 0;
    const uint64_t furthest = static_cast<uint64_t>(distance) + slack;  // may need all 64 bits
    const auto highest = static_cast<int64_t>(std::min<uint64_t>(last, furthest / stride));
    for (int64_t move = lowest; move <= highest; ++move) {
      if (can_close(rank - 1, inner_reach, distance - move * stride, moved || move != 0)) {
        return true;
      }
    }
    return false;
  }

 private:
  [[noreturn]] void refuse() const {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot tell in ", most_overlap_steps,
         " steps whether a destination with shape ", to_string(layout_.shape), " and byte strides ",
         to_string(layout_.strides),
         " overlaps itself, because so many of its axes interleave; write to it in parts, by "
         "indexing some of its axes");
  }

  const Layout& layout_;
  const SortedAxes& axes_;
  Dims grids_;  // the greatest common divisor of the strides up to each axis
  int64_t steps_ = 0;
};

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
  return OverlapSearch(layout, axes).can_close(axes.size(), span - layout.itemsize, 0, false);
}

}  // namespace usm

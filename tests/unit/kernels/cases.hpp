// Copies between strided views, for the kernels' tests.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "copy/device/launch.hpp"
#include "copy/device/piece.hpp"

namespace usm::kernel_test {

struct Case {
  CopyShape shape;
  // Bytes between an aligned address and the lowest element.
  int64_t dst_skew = 0;
  int64_t src_skew = 0;

  Extent reach(int64_t Axis::*stride) const { return reach_of(shape.axes, stride, shape.itemsize); }
  std::string text() const {
    std::string text = concat("itemsize ", shape.itemsize, ", skews ", dst_skew, " and ", src_skew);
    for (const auto& [extent, dst, src] : shape.axes) {
      text += concat(" {", extent, ", ", dst, ", ", src, "}");
    }
    return text;
  }
};

using Numbers = std::vector<int64_t>;

// A C-ordered source of `extents`, whose axes go to a C-ordered destination in `order`.
inline Case permuted(int64_t itemsize, const Numbers& extents, const Numbers& order) {
  Case made{{Axes(extents.size()), itemsize}};
  int64_t dst = itemsize;
  int64_t src = itemsize;
  for (size_t index = extents.size(); index-- > 0;) {
    made.shape.axes[index].extent = extents[index];
    made.shape.axes[index].src_stride = std::exchange(src, src * extents[index]);
    made.shape.axes[order[index]].dst_stride = std::exchange(dst, dst * extents[order[index]]);
  }
  return made;
}

inline Case skewed(Case copy) {
  copy.dst_skew = 3 * copy.shape.itemsize;
  copy.src_skew = copy.shape.itemsize;
  return copy;
}

inline std::vector<KernelLaunch> launches_of(const Case& copy, const KernelLimits& limits = {}) {
  const uint64_t dst = copy.dst_skew - copy.reach(&Axis::dst_stride).begin;
  const uint64_t src = copy.src_skew - copy.reach(&Axis::src_stride).begin;
  const CopyPlan plan = plan_aligned_copy(copy.shape, dst, src);
  std::vector<KernelLaunch> launches;
  for_each_launch(plan, {dst, plan.dst_offset}, {src, plan.src_offset}, limits,
                  [&](const KernelLaunch& launch) { launches.push_back(launch); });
  return launches;
}

// One case, a little over a tile in size, for each form of each kernel.
inline std::vector<Case> cases_of_each_form(int64_t size) {
  const int64_t vector = 16 / size;
  return {
      {{{{9, 40 * size, size}, {7, 3 * size, -9 * size}}, size}},
      {{{{9, 307 * size, 311 * size}, {301, size, size}}, size}, size, 3 * size},
      {{{{9, 307 * size, size}, {301, size, 0}}, size}, size, 0},
      {{{{9, 307 * size, 700 * size}, {301, size, -2 * size}}, size}},
      permuted(size, {2, 130 * vector, 3}, {0, 2, 1}),
      permuted(size, {2, 2, 130 * vector}, {0, 2, 1}),
      permuted(size, {size < 4 ? 240 : 480 / size, size == 1 ? 112 : 56}, {1, 0}),
      permuted(size, {131, 67}, {1, 0}),
      permuted(size, {7, 3, 5, 6, 11}, {4, 3, 2, 1, 0}),
      permuted(size, {1501, 3}, {1, 0}),
      permuted(size, {3, 1501}, {1, 0}),
      permuted(size, {19, 23, 7}, {1, 0, 2}),
      skewed(permuted(size, {2, 9001 / size, 3}, {0, 2, 1})),
      skewed(permuted(size, {17001 / 6 / size, 6}, {1, 0})),
      skewed(permuted(size, {6, 17001 / 6 / size}, {1, 0})),
      skewed(permuted(size, {77, 131 / size + 3}, {1, 0})),
      skewed(permuted(size, {531 / size + 64, 3, 47}, {2, 1, 0})),
      skewed(permuted(size, {2, 401 / size + 2, 259}, {0, 2, 1})),
      skewed(permuted(size, {301 / size + 2, 43, 5}, {2, 1, 0})),
      permuted(size, {8, 36, 4, 12}, {3, 2, 1, 0}),
      skewed(permuted(size, {331 / size + 9, 37, 3}, {1, 0, 2})),
      skewed(permuted(size, {101, 19, 7}, {1, 0, 2})),
      {{{{37, 300 * size, -3 * size}, {71, 2 * size, 210 * size}}, size}},
  };
}

class RandomCases {
 public:
  explicit RandomCases(unsigned seed) : random_(seed) {}

  // Any order, gaps, steps, reversals and broadcasting, of about `elements` at most.
  Case next(int64_t itemsize, int64_t elements) {
    const bool aligned = one_in(4);
    Case made{{extents(between(elements / 4, elements), aligned ? 16 / itemsize : 1), itemsize}};
    lay_out(made.shape, &Axis::dst_stride, aligned);
    lay_out(made.shape, &Axis::src_stride, aligned);
    if (aligned) return made;
    for (Axis& axis : made.shape.axes) {
      if (one_in(16)) axis.src_stride = 0;
      if (one_in(30)) axis.src_stride = itemsize;  // a sliding window
    }
    made.dst_skew = one_in(10) ? between(0, 15) : between(0, 15) * itemsize;
    made.src_skew = one_in(10) ? between(0, 15) : between(0, 15) * itemsize;
    if (one_in(20)) {
      made.shape.axes.push_back({itemsize, 1, -1});
      made.shape.itemsize = 1;
    }
    return made;
  }

 private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  Axes extents(int64_t elements, int64_t multiple) {
    Axes axes;
    for (int64_t others = between(0, multiple > 1 ? 2 : 5); others > 0 && elements > 8; --others) {
      int64_t extent = between(2, std::min(int64_t{4} << between(0, 6), elements / 2));
      if (extent > 8) extent = divide_up(extent, multiple) * multiple;
      axes.push_back({extent, 0, 0});
      elements = divide_up(elements, extent);
    }
    axes.push_back({divide_up(elements, multiple) * multiple, 0, 0});
    return axes;
  }

  void lay_out(CopyShape& shape, int64_t Axis::*stride, bool aligned) {
    for (size_t index = shape.axes.size(); index-- > 1;) {
      std::swap(shape.axes[index], shape.axes[between(0, static_cast<int64_t>(index))]);
    }
    int64_t next = shape.itemsize * (!aligned && one_in(8) ? between(2, 3) : 1);
    for (Axis& axis : shape.axes) {
      axis.*stride = !aligned && one_in(10) ? -next : next;
      next *= axis.extent;
      if (one_in(5)) next += between(1, 3) * (aligned ? 16 : shape.itemsize);
    }
  }

  std::mt19937_64 random_;
};

}  // namespace usm::kernel_test

#include "copy/file/window.hpp"

#include <algorithm>
#include <cstdlib>

namespace usm {

FileWindow::FileWindow(const Axes& axes, int64_t Axis::*file_side, int64_t element,
                       int64_t most_gap)
    : run_bytes(element) {
  const auto stride_of = [&](int64_t axis) { return std::abs(axes[axis].*file_side); };
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].extent > 1 && stride_of(axis) != 0) order.push_back(axis);
  }
  std::ranges::sort(order, {}, stride_of);
  for (; inner < order.size(); ++inner) {
    const int64_t gap = stride_of(order[inner]) - run_bytes;
    if (gap > most_gap) break;
    widest_gap = std::max(widest_gap, gap);
    run_bytes += (axes[order[inner]].extent - 1) * stride_of(order[inner]);
  }
  for (size_t outer = inner; outer < order.size(); ++outer) runs *= axes[order[outer]].extent;
}

int64_t cost_of(const FileWindow& window) {
  constexpr double call_bytes = 4096;
  constexpr double most = 0x1p62;
  const double run = static_cast<double>(window.run_bytes) + call_bytes;
  return static_cast<int64_t>(std::min(static_cast<double>(window.runs) * run - call_bytes, most));
}

}  // namespace usm

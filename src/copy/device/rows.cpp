#include "copy/device/rows.hpp"

#include <algorithm>

namespace usm {

void copy_by_rows(const Backend& backend, Handle queue, const CopyPlan& plan, const Address& dst,
                  const Address& src) {
  Axes axes = plan.axes;
  int64_t width = plan.element;
  if (!axes.empty() && axes.back().dst_stride == width && axes.back().src_stride == width) {
    width *= axes.back().extent;
    axes.pop_back();
  }

  // The longest axis that a pitched copy can take makes for the fewest calls.
  Axis rows{1, 0, 0};
  const auto row_count = [&](const Axis& axis) {
    return axis.src_stride >= width ? axis.extent : 1;
  };
  const Axis* longest = std::max_element(
      axes.begin(), axes.end(),
      [&](const Axis& one, const Axis& other) { return row_count(one) < row_count(other); });
  if (backend.has(&usmem_backend::copy_rows) && longest != axes.end() && row_count(*longest) > 1) {
    rows = *longest;
    axes.erase(longest - axes.begin());
  }

  int64_t calls = 1;
  for (const Axis& axis : axes) calls *= axis.extent;
  for (int64_t call = 0; call < calls; ++call) {
    int64_t dst_offset = plan.dst_offset;
    int64_t src_offset = plan.src_offset;
    int64_t rest = call;
    for (size_t axis = axes.size(); axis-- > 0; rest /= axes[axis].extent) {
      dst_offset += rest % axes[axis].extent * axes[axis].dst_stride;
      src_offset += rest % axes[axis].extent * axes[axis].src_stride;
    }
    const Address to = be::advance(dst, dst_offset);
    const Address from = be::advance(src, src_offset);
    if (rows.extent == 1) {
      backend.call(&usmem_backend::copy, queue, &to, &from, width, 0U);
    } else {
      backend.call(&usmem_backend::copy_rows, queue, &to, rows.dst_stride, &from, rows.src_stride,
                   width, rows.extent);
    }
  }
}

}  // namespace usm

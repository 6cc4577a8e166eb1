#include "layout/plan.hpp"

#include <algorithm>
#include <cstdlib>

#include "layout/axes.hpp"

namespace usm {
namespace {

constexpr int64_t widest_element = 16;
constexpr int64_t longest_short_axis = 8;

// The largest power of two that divides `bits`, up to the widest element.
int64_t element_dividing(uint64_t bits) {
  bits |= widest_element;
  return static_cast<int64_t>(bits & (0 - bits));
}

// Drops axes of one element, and orders the rest by falling, positive destination stride.
// False if there are no elements.
bool collect_plan_axes(const CopyShape& shape, CopyPlan& plan) {
  for (const Axis& axis : shape.axes) {
    if (axis.extent == 0) return false;
  }
  for (Axis axis : shape.axes) {
    if (axis.extent == 1) continue;
    if (axis.dst_stride < 0) {
      plan.dst_offset += (axis.extent - 1) * axis.dst_stride;
      plan.src_offset += (axis.extent - 1) * axis.src_stride;
      axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
    }
    size_t place = plan.axes.size();
    plan.axes.push_back(axis);
    for (; place > 0 && plan.axes[place - 1].dst_stride < axis.dst_stride; --place) {
      plan.axes[place] = plan.axes[place - 1];
    }
    plan.axes[place] = axis;
  }
  return true;
}

void merge_plan_axes(Axes& axes) {
  size_t kept = 0;
  for (Axis inner : axes) {
    if (kept > 0 && continues(axes[kept - 1], inner)) {
      inner.extent *= axes[--kept].extent;
    }
    axes[kept++] = inner;
  }
  axes.resize(kept);
}

// Takes the bytes that are contiguous on both sides off the plan's axes, and returns their number.
int64_t take_contiguous_bytes(CopyPlan& plan, int64_t itemsize) {
  if (plan.axes.empty()) return itemsize;
  const Axis last = plan.axes.back();
  if (last.dst_stride != itemsize || last.src_stride != itemsize) return itemsize;
  plan.axes.pop_back();
  return last.extent * itemsize;
}

int find_read_axis(const Axes& axes) {
  int found = -1;
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t stride = std::abs(axes[index].src_stride);
    if (stride != 0 && (found < 0 || stride <= std::abs(axes[found].src_stride))) {
      found = static_cast<int>(index);
    }
  }
  return found;
}

CopyMethod choose_copy_method(const CopyPlan& plan) {
  if (plan.axes.empty()) return CopyMethod::run;
  const Axis& last = plan.axes.back();
  if (last.src_stride == 0) return CopyMethod::broadcast;
  if (last.dst_stride != plan.element) return CopyMethod::gather;
  if (last.src_stride == plan.element) {
    return plan.axes.size() == 1 ? CopyMethod::run : CopyMethod::rows;
  }
  const Axis& read = plan.axes[plan.read_axis];
  if (read.src_stride != plan.element) return CopyMethod::gather;
  return std::min(read.extent, last.extent) <= longest_short_axis ? CopyMethod::short_axis
                                                                  : CopyMethod::transpose;
}

// `alignment` returns bits that the element's size must also divide.
template <class Alignment>
CopyPlan make_copy_plan(const CopyShape& shape, Alignment alignment) {
  CopyPlan plan;
  plan.element = shape.itemsize;
  if (!collect_plan_axes(shape, plan)) return plan;
  merge_plan_axes(plan.axes);
  // Cutting the contiguous bytes up afresh both widens and narrows.
  const int64_t contiguous = take_contiguous_bytes(plan, shape.itemsize);
  plan.element = element_dividing(contiguous | alignment(plan));
  if (contiguous > plan.element) {
    plan.axes.push_back({contiguous / plan.element, plan.element, plan.element});
  }
  plan.read_axis = find_read_axis(plan.axes);
  plan.method = choose_copy_method(plan);
  return plan;
}

}  // namespace

CopyPlan plan_copy(const CopyShape& shape) {
  return make_copy_plan(shape, [](const CopyPlan&) { return uint64_t{0}; });
}

CopyPlan plan_aligned_copy(const CopyShape& shape, uint64_t dst_address, uint64_t src_address,
                           uint64_t skew) {
  return make_copy_plan(shape, [=](const CopyPlan& plan) {
    uint64_t bits = (dst_address + plan.dst_offset) | (src_address + plan.src_offset) | skew;
    for (const Axis& axis : plan.axes) bits |= axis.dst_stride | axis.src_stride;
    return bits;
  });
}

}  // namespace usm

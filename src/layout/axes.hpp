// Arithmetic on the axes of a copy, for the planner and for the host's and devices' kernels.
#pragma once

#include "layout/layout.hpp"
#include "layout/plan.hpp"

namespace usm {

inline int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
inline int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

inline int64_t count_of(const Axes& axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

// Whether one step of `outer` is a whole walk of `inner` on both sides, so that they are one axis.
inline bool continues(const Axis& outer, const Axis& inner) {
  return outer.dst_stride == inner.dst_stride * inner.extent &&
         outer.src_stride == inner.src_stride * inner.extent;
}

// From the first element to the ends of all of them, on one side.
inline Extent reach_of(const Axes& axes, int64_t Axis::*stride, int64_t element) {
  Extent reach{0, element};
  for (const Axis& axis : axes) {
    (axis.*stride < 0 ? reach.begin : reach.end) += (axis.extent - 1) * axis.*stride;
  }
  return reach;
}

// All the bytes of one side; empty if it has gaps.
template <class Byte>
std::span<Byte> dense_bytes(const CopyPlan& plan, int64_t Axis::*side, Byte* plan_zero) {
  const Extent reach = reach_of(plan.axes, side, plan.element);
  if (reach.size() != plan.nbytes()) return {};
  return {plan_zero + reach.begin, static_cast<size_t>(reach.size())};
}

}  // namespace usm

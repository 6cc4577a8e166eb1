#include "layout/conversion.hpp"

#include <algorithm>

#include "layout/axes.hpp"

namespace usm {
namespace {

bool needs_float64(Scalar scalar) {
  return scalar == Scalar::float64 || scalar == Scalar::int32 || scalar == Scalar::int64 ||
         scalar == Scalar::uint32 || scalar == Scalar::uint64;
}

}  // namespace

Scalar Conversion::working_type() const {
  return needs_float64(to.scalar) || needs_float64(from.scalar) ? Scalar::float64 : Scalar::float32;
}

ConversionPlan simplified(const ConversionPlan& plan) {
  ConversionPlan result = plan;
  result.axes.clear();
  result.varying_axis = -1;
  SmallVector<int, 8> order;
  for (int index = 0; index < std::ssize(plan.axes); ++index) {
    if (plan.axes[index].extent != 1) order.push_back(index);
  }
  std::ranges::sort(order, std::greater<>(),
                    [&](int index) { return std::abs(plan.axes[index].dst_stride); });
  for (const int index : order) {
    Axis axis = plan.axes[index];
    const bool varies = index == plan.varying_axis;
    if (axis.dst_stride < 0) {
      const int64_t last = axis.extent - 1;
      result.dst_offset += last * axis.dst_stride;
      result.src_offset += last * axis.src_stride;
      axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
      if (varies) {
        result.first_coefficient += last * plan.coefficient_step;
        result.coefficient_step = -plan.coefficient_step;
      }
    }
    const int outer = static_cast<int>(result.axes.size()) - 1;
    if (!varies && outer >= 0 && outer != result.varying_axis &&
        continues(result.axes.back(), axis)) {
      axis.extent *= result.axes.back().extent;
      result.axes.pop_back();
    }
    if (varies) result.varying_axis = static_cast<int>(result.axes.size());
    result.axes.push_back(axis);
  }
  return result;
}

}  // namespace usm

// What a converting copy does to each element, and the axes that it walks. Pure: no devices.
#pragma once

#include <memory>
#include <vector>

#include "layout/dtype.hpp"
#include "layout/plan.hpp"

namespace usm {

// Both have one value, or one for each index of the varying axis. Each is exact in the working
// type. An absent scale is 1, and an absent bias is -0, which changes no value, not even a zero.
struct Coefficients {
  std::vector<double> scale;
  std::vector<double> bias;
};

struct Conversion {
  DType to;
  DType from;
  bool saturate = false;
  std::shared_ptr<const Coefficients> coefficients;  // null without scale and bias

  // The type in which scale and bias are applied: float32 or float64.
  Scalar working_type() const;
};

// Strides count bytes, and need not be multiples of the elements' sizes.
struct ConversionPlan {
  Axes axes;
  int varying_axis = -1;  // along which the coefficients differ, if any
  // Index i of that axis takes coefficient first + i * step. Without one, all take the first.
  int64_t first_coefficient = 0;
  int64_t coefficient_step = 1;
  // From the caller's element zero to the plan's.
  int64_t dst_offset = 0;
  int64_t src_offset = 0;
};

// The same work, with extents above 1, by falling destination stride, which is positive, and merged
// where one axis continues another. The varying axis is never merged. No extent may be 0.
ConversionPlan simplified(const ConversionPlan& plan);

}  // namespace usm

// A conversion as it goes with a copy that is planned, and then cut into parts. Pure.
#pragma once

#include <optional>

#include "layout/conversion.hpp"

namespace usm {

// Index i of the axis takes coefficient first + i * step. Without an axis, all take the first.
struct CoefficientWalk {
  // Not constexpr: g++ would then zero the whole of each struct that holds one, which a small copy
  // feels.
  CoefficientWalk(int axis = -1, int64_t first = 0, int64_t step = 1)
      : axis(axis), first(first), step(step) {}

  int axis;
  int64_t first;
  int64_t step;

  // That of a part which begins at this index of the axis.
  CoefficientWalk from(int64_t index) const { return {axis, first + index * step, step}; }
  ConversionPlan over(const Axes& axes, int64_t dst_offset = 0, int64_t src_offset = 0) const {
    return {axes, axis, first, step, dst_offset, src_offset};
  }
};

// Goes with a CopyPlan whose axes count elements, which nothing may merge or reorder.
struct Converting {
  Conversion conversion;
  CoefficientWalk walk;

  // Not constexpr, for the same reason.
  static std::optional<Converting> none() { return std::nullopt; }
};

}  // namespace usm

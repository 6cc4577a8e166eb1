// Conversions between strided views, for the kernels' tests.
#pragma once

#include <map>

#include "unit/kernels/cases.hpp"

namespace usm::kernel_test {

// Each is exact in float32, and most products with them are not.
inline std::shared_ptr<const Coefficients> some_coefficients(int64_t count, int64_t seed = 0) {
  Coefficients made;
  for (int64_t index = seed; index < seed + count; ++index) {
    made.scale.push_back(static_cast<double>(0x9e3779 - index % 9973 * 1111) * 0x1p-24);
    made.bias.push_back(static_cast<double>(index % 8191 * 2003 - 0x7f4a7d) * 0x1p-19);
  }
  return std::make_shared<const Coefficients>(std::move(made));
}

struct ConversionCase {
  Conversion conversion;
  ConversionPlan plan;
  // Bytes between an aligned address and the lowest element.
  int64_t dst_skew = 0;
  int64_t src_skew = 0;

  // `axes` count elements.
  ConversionCase(DType to, DType from, const Axes& axes) : conversion{to, from}, plan{axes} {
    for (Axis& axis : plan.axes) {
      axis.dst_stride *= to.itemsize();
      axis.src_stride *= from.itemsize();
    }
  }

  // Along no axis, by default.
  ConversionCase scaled(int axis = -1) const {
    ConversionCase made = *this;
    made.plan.varying_axis = axis;
    made.conversion.coefficients = some_coefficients(axis < 0 ? 1 : plan.axes[axis].extent);
    return made;
  }
  ConversionCase saturated() const {
    ConversionCase made = *this;
    made.conversion.saturate = true;
    return made;
  }
  ConversionCase skewed(int64_t dst, int64_t src) const {
    ConversionCase made = *this;
    made.dst_skew = dst;
    made.src_skew = src;
    return made;
  }

  Extent dst_reach() const {
    return reach_of(plan.axes, &Axis::dst_stride, conversion.to.itemsize());
  }
  Extent src_reach() const {
    return reach_of(plan.axes, &Axis::src_stride, conversion.from.itemsize());
  }
  std::string text() const {
    const auto name = [](DType dtype) {
      return concat(dtype.swapped ? "swapped " : "", scalar_name(dtype.scalar));
    };
    std::string text =
        concat(name(conversion.from), " to ", name(conversion.to),
               conversion.saturate ? ", saturated" : "", ", skews ", dst_skew, " and ", src_skew);
    if (conversion.coefficients) text += concat(", scaled along ", plan.varying_axis);
    for (const auto& [extent, dst, src] : plan.axes) {
      text += concat(" {", extent, ", ", dst, ", ", src, "}");
    }
    return text;
  }
};

inline std::vector<KernelLaunch> launches_of(const ConversionCase& job,
                                             const KernelLimits& limits = {}) {
  const ConversionPlan plan = simplified(job.plan);
  const uint64_t dst = job.dst_skew - job.dst_reach().begin;
  const uint64_t src = job.src_skew - job.src_reach().begin;
  std::vector<KernelLaunch> launches;
  for_each_launch(plan, job.conversion, {dst, plan.dst_offset}, {src, plan.src_offset}, limits,
                  [&](const KernelLaunch& launch) { launches.push_back(launch); });
  return launches;
}

inline Axes permutation(const Numbers& extents, const Numbers& order) {
  return permuted(1, extents, order).shape.axes;
}

// Each is a compile, so each also tries another pair of types.
inline std::map<std::string, ConversionCase> conversions_of_each_form() {
  using enum Scalar;
  using Job = ConversionCase;
  return {
      {"dense", Job({bfloat16}, {float32}, {{9000, 1, 1}})},
      {"dense with both ends", Job({float32}, {float64}, {{5002, 1, 1}}).skewed(4, 8)},
      {"cropped", Job({float8_e4m3fn}, {float16}, {{9, 304, 311}, {304, 1, 1}}).scaled(0)},
      {"stepped back", Job({int16, true}, {int64, true}, {{3000, 1, -2}}).saturated()},
      {"unaligned", Job({complex128, true}, {complex64}, {{7, 40, 1}, {9, -3, 7}}).skewed(1, 2)},
      {"columns", Job({float32}, {int32}, {{64, 48, 48}, {48, 1, 1}}).scaled(1)},
      {"split", Job({float16}, {uint8}, permutation({2, 1040, 3}, {0, 2, 1})).scaled(2)},
      {"split back", Job({float32}, {uint16}, {{1001, 1, 4}, {3, 1001, -1}}).scaled(1)},
      {"joined", Job({uint8}, {float32}, permutation({2, 3, 1100}, {0, 2, 1})).scaled(1)},
      {"pixels", Job({float32}, {int8}, {{1100, 3, 3}, {3, 1, 1}}).scaled(1)},
      {"short axes", Job({float16}, {int32},
                         {{11, 630, -1}, {6, 105, -11}, {5, 20, -66}, {2, 10, -330}, {10, 1, -660}})
                         .scaled()},
      {"transposed", Job({bfloat16}, {float64}, permutation({2, 72, 40}, {0, 2, 1})).scaled(2)},
      {"transposed bytes", Job({float16}, {float8_e5m2}, permutation({72, 144}, {1, 0}))},
      {"transposed odd", Job({float8_e5m2}, {float32}, permutation({131, 67}, {1, 0})).scaled(0)},
  };
}

class RandomConversions {
 public:
  explicit RandomConversions(unsigned seed) : layouts_(seed), random_(seed) {}

  ConversionCase next(int64_t elements) {
    const DType from = any_type();
    DType to = any_type();
    while (is_complex(from) && !is_complex(to)) to = any_type();
    Axes axes = layouts_.next(1, elements).shape.axes;
    ConversionCase job(to, from, axes);
    job.conversion.saturate = below(3) == 0;
    if (!is_complex(to) && below(3) != 0) {
      job = job.scaled(static_cast<int>(below(std::ssize(axes) + 1)) - 1);
    }
    if (job.plan.varying_axis >= 0 && below(3) == 0) {
      job.plan.first_coefficient = 2 * axes[job.plan.varying_axis].extent;
      job.plan.coefficient_step = -2;
      job.conversion.coefficients = some_coefficients(job.plan.first_coefficient + 1);
    }
    if (below(10) == 0) job.plan.axes.back().src_stride += 1;
    if (below(2) == 0) return job;
    const bool whole = below(4) != 0;
    return job.skewed(below(16) * (whole ? to.itemsize() : 1),
                      below(16) * (whole ? from.itemsize() : 1));
  }

 private:
  static bool is_complex(DType dtype) { return dtype.swap_unit() != dtype.itemsize(); }
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  DType any_type() {
    // Half of all types have one byte, so the draw leans to the others.
    DType dtype{static_cast<Scalar>(below(below(2) == 0 ? scalar_count : 15))};
    dtype.swapped = dtype.itemsize() > 1 && below(5) == 0;
    return dtype;
  }

  RandomCases layouts_;
  std::mt19937_64 random_;
};

}  // namespace usm::kernel_test

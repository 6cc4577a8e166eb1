// Which scale and bias each element takes, when elements are numbered in a plan's order.
#pragma once

#include "copy/host/convert/steps.hpp"

namespace usm::hostcopy {

class CoefficientOrder {
 public:
  CoefficientOrder(const ConversionPlan& plan, const Coefficients* coefficients);

  // Whether coefficients change too often to be the constants of a step.
  bool is_per_element() const { return extent_ > 1 && repeats_ < 2 * step_values; }
  // Of `count` elements from `index` on, those that can be converted together.
  int64_t span_at(int64_t index, int64_t count) const;

 private:
  friend class CoefficientReader;

  int64_t period() const { return extent_ * repeats_; }

  const double* scale_ = nullptr;  // at index 0 of the varying axis
  const double* bias_ = nullptr;
  int64_t step_;
  int64_t extent_ = 1;
  int64_t repeats_ = 1;  // consecutive elements that take the same
};

// One thread's access to them.
class CoefficientReader {
 public:
  static constexpr int64_t most_per_element = 256;
  // Up to this, one table serves every block.
  static constexpr int64_t short_period = 512;

  explicit CoefficientReader(const CoefficientOrder& order) : order_(order) {}

  // For elements within a span. If they are per element, `count` is at most most_per_element, and
  // no fewer than step_values can be read.
  void point_at(int64_t index, int64_t count, rules::Parameters& parameters);

 private:
  static constexpr int64_t filled_together = 4;
  using Table = std::array<double, short_period + most_per_element + filled_together>;

  void fill_table(int64_t end);

  const CoefficientOrder& order_;
  int64_t table_start_ = 0;  // within the period
  int64_t filled_ = 0;
  alignas(line_bytes) Table scales_;
  alignas(line_bytes) Table biases_;
};

}  // namespace usm::hostcopy

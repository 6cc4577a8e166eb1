#include "copy/host/convert/coefficient_order.hpp"

namespace usm::hostcopy {

CoefficientOrder::CoefficientOrder(const ConversionPlan& plan, const Coefficients* coefficients)
    : step_(plan.coefficient_step) {
  if (coefficients == nullptr) return;
  scale_ = coefficients->scale.data() + plan.first_coefficient;
  bias_ = coefficients->bias.data() + plan.first_coefficient;
  if (plan.varying_axis < 0) return;
  extent_ = plan.axes[plan.varying_axis].extent;
  for (size_t inner = plan.varying_axis + 1; inner < plan.axes.size(); ++inner) {
    repeats_ *= plan.axes[inner].extent;
  }
}

int64_t CoefficientOrder::span_at(int64_t index, int64_t count) const {
  if (extent_ == 1) return count;
  if (!is_per_element()) return std::min(count, repeats_ - index % repeats_);
  if (period() <= CoefficientReader::short_period) return count;
  return std::min(count, period() - index % period());
}

void CoefficientReader::point_at(int64_t index, int64_t count, rules::Parameters& parameters) {
  if (order_.scale_ == nullptr) return;
  const int64_t phase = order_.extent_ == 1 ? 0 : index % order_.period();
  const bool is_long = order_.period() > short_period;
  const bool lie_in_order = order_.repeats_ == 1 && order_.step_ == 1 && count >= step_values;
  if (!order_.is_per_element() || (is_long && lie_in_order)) {
    const int64_t at = phase / order_.repeats_ * order_.step_;
    parameters.scale = order_.scale_ + at;
    parameters.bias = order_.bias_ + at;
    return;
  }
  if (is_long && table_start_ != phase) {
    table_start_ = phase;
    filled_ = 0;
  }
  const int64_t at = phase - table_start_;
  const int64_t end = at + std::max(count, step_values);
  if (filled_ < end) fill_table(end);
  parameters.scale = &scales_[at];
  parameters.bias = &biases_[at];
}

void CoefficientReader::fill_table(int64_t end) {
  int64_t position = (table_start_ + filled_) / order_.repeats_ % order_.extent_;
  int64_t left = order_.repeats_ - (table_start_ + filled_) % order_.repeats_;
  for (int64_t at = filled_; at < end; at += left, left = order_.repeats_) {
    const double scale = order_.scale_[position * order_.step_];
    const double bias = order_.bias_[position * order_.step_];
    // A fixed number at a time is quick. The next position overwrites the excess.
    for (int64_t group = at; group < std::min(at + left, end); group += filled_together) {
      std::fill_n(&scales_[group], filled_together, scale);
      std::fill_n(&biases_[group], filled_together, bias);
    }
    if (++position == order_.extent_) position = 0;
  }
  filled_ = end;
}

}  // namespace usm::hostcopy

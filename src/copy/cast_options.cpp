#include "copy/cast_options.hpp"

#include "copy/host/host_convert.hpp"

namespace usm {
namespace {

// A scale or a bias, as it lies along the destination's axes.
struct Factor {
  const Array* values = nullptr;
  int axis = -1;
  int64_t stride = 0;
};

void check_readable_numbers(const Array& values, const char* name) {
  if (family_of(values.dtype.scalar) == Family::complex) {
    fail(USMEM_ERROR_INVALID_TYPE, name, " must be real, not ", scalar_name(values.dtype.scalar));
  }
  if (!values.memory.is_host_accessible()) {
    fail(USMEM_ERROR_INVALID_VALUE, name, " is in device memory on ",
         values.queue().device().label(), "; pass a number, or an array on the host");
  }
}

Factor checked_factor(const Array* values, const char* name, const Dims& shape) {
  if (values == nullptr) return {};
  check_readable_numbers(*values, name);
  const Layout& layout = values->layout;
  Factor factor{values};
  for (size_t own = 0; own < layout.rank(); ++own) {
    if (layout.shape[own] == 1) continue;
    const int axis = static_cast<int>(std::ssize(shape) - std::ssize(layout.shape) + own);
    if (axis < 0 || layout.shape[own] != shape[axis]) {
      fail(USMEM_ERROR_INVALID_VALUE, name, " has shape ", to_string(layout.shape),
           ", which does not broadcast to the destination's shape ", to_string(shape),
           "; give one value, or one for each index of one axis");
    }
    if (layout.strides[own] == 0) continue;
    if (factor.axis >= 0) {
      fail(USMEM_ERROR_INVALID_VALUE, name, " has shape ", to_string(layout.shape),
           ", so it varies along axes ", factor.axis, " and ", axis,
           " of the destination; it may vary along at most one axis");
    }
    factor = {values, axis, layout.strides[own]};
  }
  return factor;
}

// Rounded once to the working type, by our own rules, which the caller's rounding mode cannot move.
std::vector<double> read_factor(const Factor& factor, int64_t count, Scalar working,
                                double absent) {
  std::vector<double> wide(count, absent);
  if (factor.values == nullptr) return wide;
  const Array& values = *factor.values;
  wait_for_access(values.memory, Access::read);
  const auto convert = [count](DType to, void* dst, DType from, const void* src, int64_t stride) {
    host_convert({{{count, to.itemsize(), stride}}}, {to, from}, dst, src);
  };
  const DType float64{Scalar::float64};
  if (working == Scalar::float64) {
    convert(float64, wide.data(), values.dtype, values.address().pointer, factor.stride);
    return wide;
  }
  std::vector<float> narrow(count);
  convert({working}, narrow.data(), values.dtype, values.address().pointer, factor.stride);
  convert(float64, wide.data(), {working}, narrow.data(), sizeof(float));
  return wide;
}

}  // namespace

CheckedCast checked_cast(DType to, DType from, const Dims& shape, const CastOptions& options) {
  CheckedCast cast{{options.saturate, nullptr}};
  if (!options.scale && !options.bias) {
    check_cast(to.scalar, from.scalar, options.casting);
    return cast;
  }
  if (family_of(to.scalar) == Family::complex || family_of(from.scalar) == Family::complex) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot copy ", scalar_name(from.scalar), " into ",
         scalar_name(to.scalar),
         " with 'scale' or 'bias', which need real types; view complex numbers as pairs of floats");
  }
  const Factor scale = checked_factor(options.scale, "'scale'", shape);
  const Factor bias = checked_factor(options.bias, "'bias'", shape);
  if (scale.axis >= 0 && bias.axis >= 0 && scale.axis != bias.axis) {
    fail(USMEM_ERROR_INVALID_VALUE, "'scale' varies along axis ", scale.axis,
         " and 'bias' along axis ", bias.axis, " of the destination's shape ", to_string(shape),
         "; both must vary along the same axis");
  }
  if (std::ranges::count(shape, 0) != 0) return cast;
  cast.varying_axis = std::max(scale.axis, bias.axis);
  const int64_t count = cast.varying_axis < 0 ? 1 : shape[cast.varying_axis];
  const Scalar working = Conversion{to, from}.working_type();
  cast.conversion.coefficients = std::make_shared<const Coefficients>(
      Coefficients{read_factor(scale, count, working, 1), read_factor(bias, count, working, -0.0)});
  return cast;
}

}  // namespace usm

#include "array/cast_arguments.hpp"

#include "array/ndarray.hpp"
#include "array/viewing.hpp"
#include "memory/import.hpp"

namespace usm::py {
namespace {

bool saturate_from(nb::handle argument) {
  if (!PyLong_Check(argument.ptr()) && !is_numpy_scalar(argument)) {
    fail(USMEM_ERROR_INVALID_TYPE, "'saturate' must be True or False, not ", short_repr(argument));
  }
  return is_true(argument);
}

std::optional<Array> factor_from(nb::handle argument, const char* name, double& number) {
  if (argument.is_none()) return std::nullopt;
  if (PyFloat_CheckExact(argument.ptr())) {
    number = float_value(argument.ptr());
    return Array{
        view_host(&number, sizeof number, true, {}), 0, {{}, {}, sizeof number}, {Scalar::float64}};
  }
  try {
    if (auto view = try_view(argument)) return view;
    return numbers_from(argument);
  } catch (const Error& error) {
    fail(error.status(), name, " must be a number or an array of numbers, but ", error.what());
  }
}

Casting casting_from(nb::handle argument) {
  if (!PyUnicode_Check(argument.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "'casting' must be 'no', 'safe', 'same_kind' or 'unsafe', not ",
         short_repr(argument));
  }
  return parse_casting(text_of(argument));
}

}  // namespace

CastArguments::CastArguments(nb::handle casting, nb::handle scale, nb::handle bias,
                             nb::handle saturate) {
  if (casting) casting_ = casting_from(casting);
  if (saturate) saturate_ = saturate_from(saturate);
  if (scale) scale_ = factor_from(scale, "'scale'", numbers_[0]);
  if (bias) bias_ = factor_from(bias, "'bias'", numbers_[1]);
}

}  // namespace usm::py

#include "layout/minifloat.hpp"

#include <algorithm>
#include <cmath>

namespace usm {
namespace {

enum class Specials : uint8_t {
  ieee,           // the top exponent holds infinity and the NaNs
  top_is_nan,     // "fn": no infinity, and all ones is NaN
  no_minus_zero,  // "fnuz": no infinity, and the bits of -0 are NaN
};

struct MinifloatFormat {
  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;

  int sign() const { return 1 << (exponent_bits + fraction_bits); }
  int infinity() const { return sign() - (1 << fraction_bits); }
  int largest() const {
    if (specials == Specials::ieee) return infinity() - 1;
    return specials == Specials::top_is_nan ? sign() - 2 : sign() - 1;
  }
  int nan() const {
    if (specials == Specials::ieee) return infinity() | 1 << (fraction_bits - 1);
    return largest() + 1;
  }
};

MinifloatFormat minifloat_format(Scalar scalar) {
  constexpr std::array<MinifloatFormat, 8> formats{{{8, 7, 127, Specials::ieee},
                                                    {3, 4, 3, Specials::ieee},
                                                    {4, 3, 7, Specials::ieee},
                                                    {4, 3, 11, Specials::no_minus_zero},
                                                    {4, 3, 7, Specials::top_is_nan},
                                                    {4, 3, 8, Specials::no_minus_zero},
                                                    {5, 2, 15, Specials::ieee},
                                                    {5, 2, 16, Specials::no_minus_zero}}};
  return formats.at(static_cast<size_t>(scalar) - static_cast<size_t>(Scalar::bfloat16));
}

// float8_e8m0fnu is a bare exponent: no sign, no zero, and 255 is NaN.
constexpr int bare_exponent_bias = 127;
constexpr int bare_exponent_nan = 255;

uint16_t encode_bare_exponent(double value) {
  if (!(value > 0) || std::isinf(value)) return bare_exponent_nan;
  int exponent = 0;
  if (std::frexp(value, &exponent) < 0.75) --exponent;
  return std::clamp(exponent + bare_exponent_bias, 0, bare_exponent_nan);
}

}  // namespace

uint16_t encode_minifloat(Scalar scalar, double value) {
  if (scalar == Scalar::float8_e8m0fnu) return encode_bare_exponent(value);
  const MinifloatFormat format = minifloat_format(scalar);
  const int sign = std::signbit(value) ? format.sign() : 0;
  if (std::isnan(value)) return sign | format.nan();
  int magnitude = format.sign();
  if (!std::isinf(value)) {
    const int least = 1 - format.bias;
    const int exponent = value == 0 ? least : std::max(std::ilogb(value), least);
    // The leading one, and any carry from rounding, add to the exponent's field.
    const double steps =
        std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
    magnitude = ((exponent - least) << format.fraction_bits) + static_cast<int>(steps);
  }
  if (magnitude > format.largest()) return sign | (format.largest() + 1);
  if (magnitude == 0 && format.specials == Specials::no_minus_zero) return 0;
  return sign | magnitude;
}

double decode_minifloat(Scalar scalar, uint16_t bits) {
  if (scalar == Scalar::float8_e8m0fnu) {
    return bits == bare_exponent_nan ? NAN : std::ldexp(1.0, bits - bare_exponent_bias);
  }
  const MinifloatFormat format = minifloat_format(scalar);
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  const int magnitude = bits & (format.sign() - 1);
  if (format.specials == Specials::ieee && magnitude == format.infinity()) return sign * INFINITY;
  if (magnitude > format.largest() || bits == format.nan()) return NAN;
  const int field = std::max(magnitude >> format.fraction_bits, 1);
  const int steps = magnitude - ((field - 1) << format.fraction_bits);
  return sign * std::ldexp(steps, field - format.bias - format.fraction_bits);
}

}  // namespace usm

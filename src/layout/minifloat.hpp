// The floating-point types narrower than float32, most of which neither C++ nor NumPy can convert.
#pragma once

#include "layout/dtype.hpp"

namespace usm {

// Whether NumPy lacks the type: bfloat16 and the float8 types.
inline bool is_minifloat(Scalar scalar) { return scalar >= Scalar::bfloat16; }

// Codes are without their sign, unless they are called bits.
struct MinifloatFormat {
  int32_t fraction_bits;
  int32_t bias;
  int32_t sign;
  int32_t largest;      // the next code is infinity, or else NaN
  int32_t nan;          // that which conversions give
  bool has_infinity;    // as in IEEE 754: the top exponent holds it and the NaNs
  bool has_minus_zero;  // if not, its bits are NaN
};

// For float16, bfloat16 and the float8 types. float8_e8m0fnu is a bare exponent, with no sign, no
// zero and no subnormals.
const MinifloatFormat& minifloat_format(Scalar scalar);
double largest_finite(Scalar floating);

}  // namespace usm

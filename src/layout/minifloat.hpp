// bfloat16 and the float8 types, which neither C++ nor NumPy can convert.
#pragma once

#include "layout/dtype.hpp"

namespace usm {

inline bool is_minifloat(Scalar scalar) { return scalar >= Scalar::bfloat16; }

// Rounds to nearest, ties to even. Too large a value becomes infinity, or NaN in a type that has
// no infinity.
uint16_t encode_minifloat(Scalar scalar, double value);
double decode_minifloat(Scalar scalar, uint16_t bits);

}  // namespace usm

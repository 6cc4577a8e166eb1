// Floating-point formats and arithmetic from their definitions, in integers. Shares no code with
// the library, and no mode of the processor affects it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "layout/dtype.hpp"

namespace usm::testing::exact {

__extension__ using Wide = unsigned __int128;

inline int width_of(Wide value) {
  if (value >> 64 != 0) return 128 - __builtin_clzll(static_cast<uint64_t>(value >> 64));
  return value == 0 ? 0 : 64 - __builtin_clzll(static_cast<uint64_t>(value));
}

// If finite, digits * 2^exponent.
struct Number {
  bool negative = false;
  Wide digits = 0;
  int exponent = 0;
  bool infinite = false;
  bool nan = false;

  bool is_zero() const { return digits == 0 && !infinite && !nan; }
  int leading_exponent() const { return exponent + width_of(digits) - 1; }
};

inline constexpr Number not_a_number{.nan = true};

struct Format {
  enum Kind : uint8_t { ieee, finite, unsigned_zero, powers_of_two };

  int exponent_bits;
  int fraction_bits;
  int bias;
  Kind kind = ieee;

  uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t unit() const { return uint64_t{1} << fraction_bits; }
  uint64_t largest() const {
    return sign() - 1 - (kind == ieee ? unit() : kind == unsigned_zero ? 0 : 1);
  }
  uint64_t nan() const { return kind == unsigned_zero ? sign() : sign() - 1; }
};

// Of each part, for a complex type.
inline Format format_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::float16:
      return {5, 10, 15};
    case Scalar::float32:
    case Scalar::complex64:
      return {8, 23, 127};
    case Scalar::bfloat16:
      return {8, 7, 127};
    case Scalar::float8_e3m4:
      return {3, 4, 3};
    case Scalar::float8_e4m3:
      return {4, 3, 7};
    case Scalar::float8_e4m3b11fnuz:
      return {4, 3, 11, Format::unsigned_zero};
    case Scalar::float8_e4m3fn:
      return {4, 3, 7, Format::finite};
    case Scalar::float8_e4m3fnuz:
      return {4, 3, 8, Format::unsigned_zero};
    case Scalar::float8_e5m2:
      return {5, 2, 15};
    case Scalar::float8_e5m2fnuz:
      return {5, 2, 16, Format::unsigned_zero};
    case Scalar::float8_e8m0fnu:
      return {8, 0, 127, Format::powers_of_two};
    default:
      return {11, 52, 1023};
  }
}

inline Number decode(const Format& format, uint64_t bits) {
  if (bits == format.nan()) return not_a_number;
  const bool negative = (bits & format.sign()) != 0;
  const uint64_t magnitude = bits & (format.sign() - 1);
  if (magnitude > format.largest()) {
    if (format.kind != Format::ieee || magnitude != format.largest() + 1) return not_a_number;
    return {.negative = negative, .infinite = true};
  }
  const int field = static_cast<int>(magnitude >> format.fraction_bits);
  const uint64_t fraction = magnitude % format.unit();
  const int exponent = field - format.bias - format.fraction_bits;
  if (field == 0 && format.kind != Format::powers_of_two) return {negative, fraction, exponent + 1};
  return {negative, format.unit() + fraction, exponent};
}

// The magnitude in steps of 2^exponent, which must fit: to nearest and even, or else towards zero.
inline Wide steps_in(const Number& number, int exponent, bool nearest) {
  const int dropped = exponent - number.exponent;
  if (number.digits == 0 || dropped > 126) return 0;
  if (dropped <= 0) return number.digits << -dropped;
  const Wide whole = number.digits >> dropped;
  const Wide rest = number.digits - (whole << dropped);
  const Wide half = Wide{1} << (dropped - 1);
  return whole + (nearest && (rest > half || (rest == half && whole % 2 == 1)) ? 1 : 0);
}

inline uint64_t encode(const Format& format, const Number& number, bool saturate = false) {
  const bool bare = format.kind == Format::powers_of_two;
  if (number.nan || (bare && (number.negative || number.is_zero()))) return format.nan();
  const uint64_t sign = number.negative ? format.sign() : 0;
  Wide magnitude = number.infinite ? format.sign() : 0;
  if (number.digits != 0 && bare) {
    const int top = number.leading_exponent();
    magnitude = std::max(top + format.bias + static_cast<int>(steps_in(number, top, true)) - 1, 0);
  } else if (number.digits != 0) {
    const int top = std::max(number.leading_exponent(), 1 - format.bias);
    magnitude = Wide(top + format.bias - 1) * format.unit() +
                steps_in(number, top - format.fraction_bits, true);
  }
  if (magnitude > format.largest()) {
    if (saturate) return sign | format.largest();
    return format.kind == Format::ieee ? sign | (format.largest() + 1) : format.nan();
  }
  if (magnitude == 0 && format.kind == Format::unsigned_zero) return 0;
  return sign | static_cast<uint64_t>(magnitude);
}

inline Number rounded(const Format& format, const Number& number) {
  return decode(format, encode(format, number));
}

// The operands of these two have at most 53 digits.
inline Number product(const Number& a, const Number& b) {
  const bool infinite = a.infinite || b.infinite;
  if (a.nan || b.nan || (infinite && (a.is_zero() || b.is_zero()))) return not_a_number;
  return {a.negative != b.negative, a.digits * b.digits, a.exponent + b.exponent, infinite};
}

// Exact, unless one is too small to change the other once that is rounded to 53 digits.
inline Number sum(const Number& a, const Number& b) {
  if (a.nan || b.nan || (a.infinite && b.infinite && a.negative != b.negative)) return not_a_number;
  if (a.is_zero() && b.is_zero()) return {a.negative && b.negative};
  if (a.infinite || b.is_zero()) return a;
  if (b.infinite || a.is_zero()) return b;
  const int gap = a.leading_exponent() - b.leading_exponent();
  if (gap > 60) return a;
  if (gap < -60) return b;
  const int exponent = std::min(a.exponent, b.exponent);
  const Wide left = a.digits << (a.exponent - exponent);
  const Wide right = b.digits << (b.exponent - exponent);
  if (a.negative == b.negative) return {a.negative, left + right, exponent};
  if (left == right) return {};
  return left > right ? Number{a.negative, left - right, exponent}
                      : Number{b.negative, right - left, exponent};
}

}  // namespace usm::testing::exact

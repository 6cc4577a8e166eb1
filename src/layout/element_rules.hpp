// The rules from which the host composes every conversion. Each takes one value to another without
// a branch, so that a loop over it compiles to vector instructions. They assume rounding to nearest
// with subnormals kept, and that no multiply is fused with an add.
#pragma once

#include <limits>
#include <type_traits>

#include "layout/minifloat.hpp"

// Unoptimised builds would call std::bit_cast, and every rule, once for each element.
#define USMEM_RULE [[gnu::always_inline]] inline
#define USMEM_BITS(Type, value) __builtin_bit_cast(Type, value)

namespace usm::rules {

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) <= 2,
                                  std::conditional_t<sizeof(Value) == 1, uint8_t, uint16_t>,
                                  std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>>;

// What the rules of one conversion are told at run time.
struct Parameters {
  const MinifloatFormat* from_format = nullptr;
  const MinifloatFormat* to_format = nullptr;
  int64_t lowest_integer = 0;
  uint64_t highest_integer = 0;
  double lowest_float = 0;
  double highest_float = 0;
  const double* scale = nullptr;
  const double* bias = nullptr;
};

template <class Out, class In>
struct Rule {
  using To = Out;
  using From = In;
};

// An integer's low bits, or the nearest float.
template <class To, class From>
struct Cast : Rule<To, From> {
  USMEM_RULE To operator()(From value) const { return static_cast<To>(value); }
};

template <class Bits>
struct SwapBytes : Rule<Bits, Bits> {
  USMEM_RULE Bits operator()(Bits bits) const {
    if constexpr (sizeof(Bits) == 2) return __builtin_bswap16(bits);
    if constexpr (sizeof(Bits) == 4) return __builtin_bswap32(bits);
    if constexpr (sizeof(Bits) == 8) return __builtin_bswap64(bits);
  }
};

template <class From>
struct NotZero : Rule<uint8_t, From> {
  USMEM_RULE uint8_t operator()(From value) const { return value != 0; }
};

template <class Integer>
struct ClampInteger : Rule<Integer, Integer> {
  explicit ClampInteger(const Parameters& given)
      : low(given.lowest_integer), high(given.highest_integer) {}
  USMEM_RULE Integer operator()(Integer value) const {
    value = value < low ? low : value;
    return value > high ? high : value;
  }
  Integer low;
  Integer high;
};

// NaN passes.
template <class Float>
struct ClampFloat : Rule<Float, Float> {
  explicit ClampFloat(const Parameters& given)
      : low(given.lowest_float), high(given.highest_float) {}
  USMEM_RULE Float operator()(Float value) const {
    value = low > value ? low : value;
    return high < value ? high : value;
  }
  Float low;
  Float high;
};

// A 64-bit integer's bits from a float in its range, for instruction sets that round vectors but
// cannot convert them. Each sum leaves half of the integer in the low bits of its fraction.
USMEM_RULE uint64_t truncated_in_halves(double value) {
  const double whole = __builtin_trunc(value);
  const double high = whole + 0x1.8p84;
  const double low = (whole - (high - 0x1.8p84)) + 0x1.8p52;
  return (USMEM_BITS(uint64_t, high) << 32) + USMEM_BITS(uint64_t, low) -
         USMEM_BITS(uint64_t, 0x1.8p52);
}

// Towards zero, clamped; NaN gives 0. Given the bounds as constants, g++ would not use the
// instructions for minimum and maximum.
template <class Integer, class Float, bool InHalves = false>
struct Truncate : Rule<Integer, Float> {
  static constexpr Integer highest = std::numeric_limits<Integer>::max();
  static constexpr int lost_bits =
      std::numeric_limits<Integer>::digits - std::numeric_limits<Float>::digits;
  static constexpr Integer lost = lost_bits > 0 ? (Integer{1} << lost_bits) - 1 : 0;

  static void set_bounds(Parameters& parameters) {
    parameters.lowest_float = std::numeric_limits<Integer>::min();
    parameters.highest_float = highest - lost;
  }
  explicit Truncate(const Parameters& given) : low(given.lowest_float), high(given.highest_float) {}

  USMEM_RULE Integer operator()(Float value) const {
    BitsOf<Float> bits = USMEM_BITS(BitsOf<Float>, value);
    if constexpr (std::is_signed_v<Integer>) bits &= -BitsOf<Float>{!__builtin_isnan(value)};
    Float inside = USMEM_BITS(Float, bits);
    inside = inside > low ? inside : low;
    inside = inside < high ? inside : high;
    using Whole = std::conditional_t<(sizeof(Integer) < 4), int32_t, Integer>;
    auto whole = static_cast<Whole>(inside);
    if constexpr (InHalves) whole = truncated_in_halves(inside);
    return static_cast<Integer>(whole | (value > high ? lost : 0));
  }
  Float low;
  Float high;
};

// To the nearest whole number, ties to even: a sum as large as `whole` has no fraction.
template <class Float>
struct RoundToWhole : Rule<Float, Float> {
  static constexpr Float whole = 1 / std::numeric_limits<Float>::epsilon();
  USMEM_RULE Float operator()(Float value) const {
    const Float shift = value < 0 ? -whole : whole;
    const Float rounded = (value + shift) - shift;
    return (value < 0 ? -value : value) < whole ? rounded : value;
  }
};

template <class Float>
USMEM_RULE Float scale_and_bias(Float value, double scale, double bias) {
  const Float result = value * static_cast<Float>(scale) + static_cast<Float>(bias);
#if defined(__x86_64__)
  return result;
#else
  // Processors differ in the sign of a NaN that they make, as from 0 * infinity. This is x86's.
  constexpr Float made_nan = -std::numeric_limits<Float>::quiet_NaN();
  const bool given_nan = __builtin_isnan(value) || __builtin_isunordered(scale, bias);
  return __builtin_isnan(result) && !given_nan ? made_nan : result;
#endif
}

template <class Float>
struct Scale : Rule<Float, Float> {
  explicit Scale(const Parameters& given) : scale(*given.scale), bias(*given.bias) {}
  USMEM_RULE Float operator()(Float value) const { return scale_and_bias(value, scale, bias); }
  double scale;
  double bias;
};

// Each value has coefficients of its own.
template <class Float>
struct ScaleEach : Rule<Float, Float> {
  explicit ScaleEach(const Parameters& given) : scale(given.scale), bias(given.bias) {}
  USMEM_RULE Float operator()(Float value, int64_t index) const {
    return scale_and_bias(value, scale[index], bias[index]);
  }
  const double* scale;
  const double* bias;
};

// Rounding to odd: the last bit kept is set if any that is dropped was. While two bits more are
// kept than the final type has, rounding to that type gives what one rounding would have.
template <int Dropped, class Bits>
USMEM_RULE Bits rounded_to_odd(Bits bits) {
  constexpr Bits dropped = (Bits{1} << Dropped) - 1;
  return (bits | ((bits & dropped) + dropped)) & ~dropped;
}

template <class Integer>
using FloatAsWideAs = std::conditional_t<sizeof(Integer) == 4, float, double>;

// An integer that the float cannot hold loses as many bits as the largest would have to.
template <class Integer>
struct OddFromInteger : Rule<FloatAsWideAs<Integer>, Integer> {
  using Float = FloatAsWideAs<Integer>;
  using Bits = BitsOf<Integer>;
  static constexpr int digits = std::numeric_limits<Float>::digits;
  static constexpr Bits exact = Bits{1} << digits;
  static constexpr Bits below_zero = std::is_signed_v<Integer> ? exact : 0;

  USMEM_RULE Float operator()(Integer value) const {
    const auto bits = static_cast<Bits>(value);
    const Bits odd = rounded_to_odd<8 * sizeof(Bits) - digits>(bits);
    const Bits kept = bits + below_zero < exact + below_zero ? bits : odd;
    return static_cast<Float>(static_cast<Integer>(kept));
  }
};

// Keeps 13 bits: enough for float16, and so few that float32's subnormals hold them exactly, down
// to where bfloat16 has only zero.
struct OddFromFloat64 : Rule<float, double> {
  USMEM_RULE float operator()(double value) const {
    return static_cast<float>(USMEM_BITS(double, rounded_to_odd<40>(USMEM_BITS(uint64_t, value))));
  }
};

inline constexpr int32_t float32_infinity = 0x7f800000;
inline constexpr int32_t float32_nan = 0x7fc00000;

// Ties go to even. A carry out of the fraction raises the exponent, as it should.
USMEM_RULE uint32_t shifted_to_nearest(uint32_t bits, int32_t shift) {
  return (bits + ((1U << (shift - 1)) - 1) + (bits >> shift & 1)) >> shift;
}

struct DecodeBfloat16 : Rule<float, uint16_t> {
  USMEM_RULE float operator()(uint16_t bits) const {
    return USMEM_BITS(float, static_cast<uint32_t>(bits) << 16);
  }
};

// From a value that is not NaN.
struct RoundToBfloat16 : Rule<uint16_t, float> {
  USMEM_RULE uint16_t operator()(float value) const {
    return shifted_to_nearest(USMEM_BITS(uint32_t, value), 16);
  }
};

struct EncodeBfloat16 : Rule<uint16_t, float> {
  USMEM_RULE uint16_t operator()(float value) const {
    const auto bits = USMEM_BITS(uint32_t, value);
    const uint32_t nan = (bits & 0x80000000) | float32_nan;
    return shifted_to_nearest(__builtin_isnan(value) ? nan : bits, 16);
  }
};

// bfloat16 holds every 8-bit integer.
template <class Byte>
struct ByteToBfloat16 : Rule<uint16_t, Byte> {
  USMEM_RULE uint16_t operator()(Byte value) const {
    return USMEM_BITS(uint32_t, static_cast<float>(value)) >> 16;
  }
};

// A format whose subnormals are normal numbers in float32: float16, and float8 with a sign.
struct NarrowFormat : MinifloatFormat {
  explicit NarrowFormat(const MinifloatFormat& format)
      : MinifloatFormat(format),
        shift(23 - fraction_bits),
        rebias((127 - bias) << 23),
        least(USMEM_BITS(float, rebias + ((1 - fraction_bits) << 23))) {}
  int32_t shift;
  int32_t rebias;
  float least;
};

// As the processors' own instructions for float16 do, so that using those changes no bit.
template <class Bits>
inline constexpr bool keeps_nan_payload = sizeof(Bits) == 2;

template <class Bits>
struct DecodeNarrow : Rule<float, Bits> {
  explicit DecodeNarrow(const Parameters& given)
      : format(*given.from_format), infinity(format.has_infinity ? format.largest + 1 : -1) {}
  USMEM_RULE float operator()(Bits stored) const {
    constexpr int32_t sign = 1 << (8 * sizeof(Bits) - 1);
    const int32_t bits = stored;
    const int32_t code = bits & (sign - 1);
    const int32_t subnormal = USMEM_BITS(int32_t, static_cast<float>(code) * format.least);
    const int32_t normal = (code << format.shift) + format.rebias;
    int32_t wide = code < 1 << format.fraction_bits ? subnormal : normal;
    const int32_t nan = float32_nan | (keeps_nan_payload<Bits> ? code << format.shift : 0);
    wide = (bits == format.nan ? sign : code) > format.largest ? nan : wide;
    wide = code == infinity ? float32_infinity : wide;
    return USMEM_BITS(float, wide | (bits & sign) << (32 - 8 * sizeof(Bits)));
  }
  NarrowFormat format;
  int32_t infinity;
};

template <class Bits>
struct EncodeNarrow : Rule<Bits, float> {
  explicit EncodeNarrow(const Parameters& given)
      : format(*given.to_format),
        aligner(format.least * 0x1p23F),
        least_signed(format.has_minus_zero ? 0 : 1) {}
  USMEM_RULE Bits operator()(float value) const {
    const auto bits = USMEM_BITS(int32_t, value);
    const int32_t magnitude = bits & 0x7fffffff;
    // The last place of this sum is the format's least subnormal.
    const int32_t subnormal =
        USMEM_BITS(int32_t, USMEM_BITS(float, magnitude) + aligner) - USMEM_BITS(int32_t, aligner);
    const int32_t normal = shifted_to_nearest(magnitude - format.rebias, format.shift);
    int32_t code = magnitude < format.rebias + (1 << 23) ? subnormal : normal;
    code = code > format.largest + 1 ? format.largest + 1 : code;
    const int32_t payload = keeps_nan_payload<Bits> ? (magnitude & 0x7fffff) >> format.shift : 0;
    code = magnitude > float32_infinity ? format.nan | payload : code;
    const int32_t sign = (bits >> 31) & format.sign;
    return code | (code < least_signed ? 0 : sign);
  }
  NarrowFormat format;
  float aligner;
  int32_t least_signed;
};

struct DecodeBareExponent : Rule<float, uint8_t> {
  USMEM_RULE float operator()(uint8_t stored) const {
    const int32_t code = stored;
    return USMEM_BITS(float, code == 255 ? float32_nan : code == 0 ? 1 << 22 : code << 23);
  }
};

// From float64, where no value that matters is subnormal. Ties go up, from an odd 1 to an even 2.
struct EncodeBareExponent : Rule<uint8_t, double> {
  USMEM_RULE uint8_t operator()(double value) const {
    double inside = value > 0 ? value : 0x1p128;
    inside = inside > 0x1p-127 ? inside : 0x1p-127;
    inside = inside < 0x1p128 ? inside : 0x1p128;
    return ((USMEM_BITS(uint64_t, inside) + (uint64_t{1} << 51)) >> 52) - (1023 - 127);
  }
};

template <class Bits>
struct ComplexBits {
  Bits real;
  Bits imaginary;
};

template <class Bits>
struct MakeComplex : Rule<ComplexBits<Bits>, Bits> {
  USMEM_RULE ComplexBits<Bits> operator()(Bits real) const { return {real, 0}; }
};

// The sign is the first bit of a part, which a swapped one holds in its lowest byte.
template <class Bits, bool Swapped>
struct ComplexNotZero : Rule<uint8_t, ComplexBits<Bits>> {
  USMEM_RULE uint8_t operator()(ComplexBits<Bits> value) const {
    constexpr Bits sign = Bits{0x80} << (Swapped ? 0 : 8 * sizeof(Bits) - 8);
    const auto [real, imaginary] = value;
    return ((real | imaginary) & ~sign) != 0;
  }
};

}  // namespace usm::rules

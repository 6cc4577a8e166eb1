/// @file
/// @defgroup cpp_float16 usmem/cpp/float16.hpp
/// The 16-bit floating-point element types, which C++20 lacks.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace usmem {

/// @addtogroup cpp_float16
/// @{

/// A 16-bit floating-point number. Use it as Float16 or BFloat16.
///
/// It is trivially copyable, and has a `std::numeric_limits`. It converts to `float` by itself, so
/// arithmetic and comparisons are those of `float`: `x = Float16(x * 2)`. Conversions give the bits
/// that usmem's copies give, apart from a NaN's sign and payload, whatever the rounding mode and
/// the flush-to-zero setting are. None of its members throws.
/// @tparam FractionBits 10 for float16, or 7 for bfloat16.
template <int FractionBits>
class NarrowFloat {
  static_assert(FractionBits == 10 || FractionBits == 7, "use Float16 or BFloat16");

 public:
  /// Leaves the value unset, as for a `float`. `Float16{}` is zero.
  NarrowFloat() = default;

  /// Rounds a number once to the nearest value, with ties to even. Overflow gives infinity.
  /// @param value A `float`, a `double`, or an integer of up to 64 bits.
  template <class Number>
  requires(std::is_arithmetic_v<Number> &&
           sizeof(Number) <= 8) constexpr explicit NarrowFloat(Number value) noexcept
      : bits_(encode(value)) {}

  /// Rounds a value of the other 16-bit type in the same way.
  /// @param other The value.
  template <int OtherBits>
  constexpr explicit NarrowFloat(NarrowFloat<OtherBits> other) noexcept
      : NarrowFloat(static_cast<float>(other)) {}

  /// Makes a value from its representation.
  /// @param bits The sign, the exponent and the fraction, from the highest bit down.
  /// @return The value.
  static constexpr NarrowFloat from_bits(uint16_t bits) noexcept {
    NarrowFloat made{};
    made.bits_ = bits;
    return made;
  }

  /// Gives the representation.
  /// @return What from_bits() takes.
  constexpr uint16_t bits() const noexcept { return bits_; }

  /// Widens the value.
  /// @return Exactly the same number.
  constexpr operator float() const noexcept {
    if constexpr (FractionBits == 7) {
      return std::bit_cast<float>(uint32_t{bits_} << 16);
    } else {
      const uint32_t code = bits_ & (sign_bit - 1);
      uint32_t wide = (code << 13) + ((127 - bias) << 23);
      if (code < 0x400) wide = std::bit_cast<uint32_t>(static_cast<float>(code) * 0x1p-24F);
      if (code >= infinity) wide = code == infinity ? 0x7f800000 : 0x7fc00000;
      return std::bit_cast<float>(wide | (bits_ & sign_bit) << 16);
    }
  }

 private:
  static constexpr uint32_t sign_bit = 0x8000;
  static constexpr uint32_t infinity = sign_bit - (1U << FractionBits);
  static constexpr uint32_t quiet_nan = infinity | 1U << (FractionBits - 1);
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;

  // The code nearest to whole * 2^exponent. Integers alone do the work, so no mode can change it.
  static constexpr uint32_t nearest(uint64_t whole, int exponent) noexcept {
    if (whole == 0) return 0;
    const int leading = std::max(63 - std::countl_zero(whole) + exponent, 1 - bias);
    // Only a tiny float drops more than 63 bits, and 63 of its 53 leave zero just as well.
    const int dropped = std::min(leading - FractionBits - exponent, 63);
    uint64_t kept = dropped > 0 ? whole >> dropped : whole << -dropped;
    if (dropped > 0) {
      const uint64_t rest = whole - (kept << dropped);
      const uint64_t half = uint64_t{1} << (dropped - 1);
      if (rest > half || (rest == half && kept % 2 == 1)) ++kept;
    }
    // The leading bit of `kept` adds the last 1 to the exponent, and a carry adds another.
    const uint64_t code = (static_cast<uint64_t>(leading + bias - 1) << FractionBits) + kept;
    return static_cast<uint32_t>(std::min<uint64_t>(code, infinity));
  }

  template <std::integral Integer>
  static constexpr uint16_t encode(Integer value) noexcept {
    const auto whole = static_cast<uint64_t>(+value);
    const bool negative = std::is_signed_v<Integer> && whole >> 63 != 0;
    return static_cast<uint16_t>(negative ? sign_bit | nearest(-whole, 0) : nearest(whole, 0));
  }

  template <std::floating_point Float>
  static constexpr uint16_t encode(Float value) noexcept {
    using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
    constexpr int fraction_bits = std::numeric_limits<Float>::digits - 1;
    constexpr int wide_bias = std::numeric_limits<Float>::max_exponent - 1;
    constexpr int top_field = 2 * wide_bias + 1;
    constexpr Bits leading_bit = Bits{1} << fraction_bits;

    const auto bits = std::bit_cast<Bits>(value);
    const Bits fraction = bits & (leading_bit - 1);
    const int field = static_cast<int>(bits >> fraction_bits) & top_field;
    uint32_t code = fraction == 0 ? infinity : quiet_nan;
    if (field != top_field) {
      code = nearest(field == 0 ? fraction : fraction | leading_bit,
                     std::max(field, 1) - wide_bias - fraction_bits);
    }
    return static_cast<uint16_t>(code | (bits >> (8 * sizeof(Bits) - 16) & sign_bit));
  }

  uint16_t bits_;
};

/// The element type of `USMEM_FLOAT16`: IEEE 754 half precision, which reaches 65,504.
using Float16 = NarrowFloat<10>;

/// The element type of `USMEM_BFLOAT16`: the range of a `float`, with 8 significant bits.
using BFloat16 = NarrowFloat<7>;

/// @}

}  // namespace usmem

/// @cond
// Without this, generic code would silently get zero for max() and infinity().
template <int FractionBits>
struct std::numeric_limits<usmem::NarrowFloat<FractionBits>> : std::numeric_limits<float> {
 private:
  using Value = usmem::NarrowFloat<FractionBits>;
  static constexpr bool is_half = FractionBits == 10;
  static constexpr Value either(uint16_t half, uint16_t brain) noexcept {
    return Value::from_bits(is_half ? half : brain);
  }

 public:
  static constexpr bool is_iec559 = is_half;
  static constexpr int digits = FractionBits + 1;
  static constexpr int digits10 = is_half ? 3 : 2;
  static constexpr int max_digits10 = is_half ? 5 : 4;
  static constexpr int min_exponent = is_half ? -13 : -125;
  static constexpr int min_exponent10 = is_half ? -4 : -37;
  static constexpr int max_exponent = is_half ? 16 : 128;
  static constexpr int max_exponent10 = is_half ? 4 : 38;

  static constexpr Value min() noexcept { return either(0x0400, 0x0080); }
  static constexpr Value max() noexcept { return either(0x7bff, 0x7f7f); }
  static constexpr Value lowest() noexcept { return either(0xfbff, 0xff7f); }
  static constexpr Value epsilon() noexcept { return either(0x1400, 0x3c00); }
  static constexpr Value round_error() noexcept { return Value(0.5F); }
  static constexpr Value infinity() noexcept { return either(0x7c00, 0x7f80); }
  static constexpr Value quiet_NaN() noexcept { return either(0x7e00, 0x7fc0); }
  static constexpr Value signaling_NaN() noexcept { return either(0x7d00, 0x7fa0); }
  static constexpr Value denorm_min() noexcept { return Value::from_bits(1); }
};
/// @endcond

// The reference for conversions, one element at a time, and the values that are hard to convert.
#pragma once

#include <bit>
#include <cstring>

#include "layout/conversion.hpp"
#include "support/data.hpp"
#include "support/exact_number.hpp"

namespace usm::testing {
namespace exact {

static_assert(std::endian::native == std::endian::little);

inline bool is_floating(Scalar scalar) { return scalar >= Scalar::float16; }
inline bool is_signed(Scalar scalar) { return scalar >= Scalar::int8 && scalar <= Scalar::int64; }

// One real number, or one part of a complex one.
class Part {
 public:
  explicit Part(DType dtype)
      : scalar(dtype.scalar), bytes(static_cast<int>(dtype.swap_unit())), swapped_(dtype.swapped) {}

  uint64_t load(const void* element, int index = 0) const {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(element) + index * bytes, bytes);
    return ordered(bits);
  }
  void store(uint64_t bits, void* element, int index = 0) const {
    bits = ordered(bits);
    std::memcpy(static_cast<char*>(element) + index * bytes, &bits, bytes);
  }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - 8 * bytes); }
  int count() const { return scalar == Scalar::complex64 || scalar == Scalar::complex128 ? 2 : 1; }

  Number value_of(uint64_t bits) const {
    if (is_floating(scalar)) return decode(format_of(scalar), bits);
    if (scalar == Scalar::boolean) return {false, bits != 0 ? 1U : 0U};
    const bool negative = is_signed(scalar) && bits > mask() / 2;
    return {negative, negative ? (0 - bits) & mask() : bits};
  }

  uint64_t integer_from(const Number& number, bool nearest, bool clamps) const {
    if (number.nan || number.is_zero()) return 0;
    const bool huge = number.infinite || number.leading_exponent() > 64;
    Wide magnitude = huge ? Wide{1} << 65 : steps_in(number, 0, nearest);
    const uint64_t highest = is_signed(scalar) ? mask() / 2 : mask();
    const uint64_t limit = !number.negative ? highest : is_signed(scalar) ? highest + 1 : 0;
    if (clamps && magnitude > limit) magnitude = limit;
    return static_cast<uint64_t>(number.negative ? 0 - magnitude : magnitude);
  }

  Scalar scalar;
  int bytes;

 private:
  uint64_t ordered(uint64_t bits) const {
    return swapped_ ? __builtin_bswap64(bits) >> (64 - 8 * bytes) : bits;
  }

  bool swapped_;
};

inline Number scaled(const Conversion& conversion, size_t coefficient, const Number& number) {
  const auto needs_float64 = [](DType dtype) {
    return dtype.itemsize() >= (is_floating(dtype.scalar) ? 8 : 4);
  };
  const auto pick = [&](const std::vector<double>& values) {
    return decode(format_of(Scalar::float64), std::bit_cast<uint64_t>(values.at(coefficient)));
  };
  const bool wide = needs_float64(conversion.to) || needs_float64(conversion.from);
  const Format working = format_of(wide ? Scalar::float64 : Scalar::float32);
  const Number times =
      rounded(working, product(rounded(working, number), pick(conversion.coefficients->scale)));
  return rounded(working, sum(times, pick(conversion.coefficients->bias)));
}

// Where some type's rounding or range turns. All are positive.
inline std::vector<Number> turning_points() {
  std::vector<Number> points;
  for (int index = static_cast<int>(Scalar::float16); index < scalar_count; ++index) {
    const Format format = format_of(static_cast<Scalar>(index));
    const uint64_t one = format.bias * format.unit();
    const uint64_t top = format.largest();
    for (const uint64_t first : {uint64_t{0}, format.unit() - 1, one - 1, top - 3}) {
      for (uint64_t code = first; code < first + 4; ++code) {
        const Number value = decode(format, code);
        points.push_back(value);
        points.push_back({false, 2 * value.digits + 1, value.exponent - 1});
      }
    }
  }
  for (const int top : {0,  1,  2,  4,  7,  8,  11, 12, 15, 16, 22, 23, 24,
                        25, 30, 31, 32, 51, 52, 53, 54, 55, 62, 63, 64}) {
    const Wide power = Wide{1} << top;
    points.push_back({false, power});
    for (const Wide halves : {2 * power - 2, 2 * power - 1, 2 * power + 1, 2 * power + 3}) {
      points.push_back({false, halves, -1});
    }
    for (const int precision : {1, 3, 4, 5, 8, 11, 24, 53}) {
      const Wide lead = Wide{1} << precision;
      for (const Wide tie : {lead + 1, lead + 3, 2 * lead - 1}) {
        points.push_back({false, tie, top - precision});
      }
    }
  }
  return points;
}

inline std::vector<uint64_t> hard_bits(const Part& part) {
  std::vector<uint64_t> all;
  if (part.bytes <= 2) {
    for (uint64_t bits = 0; bits <= part.mask(); ++bits) all.push_back(bits);
    return all;
  }
  for (Number point : turning_points()) {
    for (const bool negative : {false, true}) {
      point.negative = negative;
      const uint64_t bits = is_floating(part.scalar) ? encode(format_of(part.scalar), point)
                                                     : part.integer_from(point, false, false);
      // Beside infinity lies a signalling NaN, and beside zero a quiet one.
      for (const uint64_t near : {bits - 1, bits, bits + 1}) all.push_back(near & part.mask());
    }
  }
  const Data noise = random_data(256 * sizeof(uint64_t), part.bytes);
  for (int index = 0; index < 256; ++index) all.push_back(part.load(noise.data(), index));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace exact

// `coefficient` is an index into the scale and the bias, if there are any.
inline void convert_exactly(const Conversion& conversion, size_t coefficient, void* dst,
                            const void* src) {
  const exact::Part to(conversion.to);
  const exact::Part from(conversion.from);
  const bool scales = conversion.coefficients != nullptr;
  for (int index = 0; index < to.count(); ++index) {
    exact::Number number;
    if (index < from.count()) number = from.value_of(from.load(src, index));
    if (scales) number = exact::scaled(conversion, coefficient, number);
    const bool has_second_part = from.count() == 2 && !from.value_of(from.load(src, 1)).is_zero();
    uint64_t bits = !number.is_zero() || has_second_part ? 1 : 0;
    if (exact::is_floating(to.scalar)) {
      bits = exact::encode(exact::format_of(to.scalar), number, conversion.saturate);
    } else if (to.scalar != Scalar::boolean) {
      const bool clamps = scales || conversion.saturate || exact::is_floating(from.scalar);
      bits = to.integer_from(number, scales, clamps);
    }
    to.store(bits, dst, index);
  }
}

// Whether two elements have the same bits, or NaNs in the same parts.
inline bool same_value(DType dtype, const void* a, const void* b) {
  const exact::Part part(dtype);
  for (int index = 0; index < part.count(); ++index) {
    const uint64_t left = part.load(a, index);
    const uint64_t right = part.load(b, index);
    if (left != right && !(part.value_of(left).nan && part.value_of(right).nan)) return false;
  }
  return true;
}

// Every value of an 8- or 16-bit type. Of a wider one, a few thousand: the ties, subnormals and
// limits of all types, their neighbours, infinities and NaNs.
inline Data hard_values(DType dtype) {
  const exact::Part part(dtype);
  const std::vector<uint64_t> all = exact::hard_bits(part);
  const size_t itemsize = dtype.itemsize();
  Data data(all.size() * itemsize);
  for (size_t index = 0; index < all.size(); ++index) {
    part.store(all[index], &data[index * itemsize]);
    if (part.count() == 2) part.store(all[all.size() - 1 - index], &data[index * itemsize], 1);
  }
  return data;
}

}  // namespace usm::testing

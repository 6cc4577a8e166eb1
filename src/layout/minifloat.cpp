#include "layout/minifloat.hpp"

#include <bit>
#include <limits>

namespace usm {

const MinifloatFormat& minifloat_format(Scalar scalar) {
  static constexpr MinifloatFormat float16{10, 15, 0x8000, 0x7bff, 0x7e00, true, true};
  static constexpr std::array<MinifloatFormat, 9> formats{{
      {7, 127, 0x8000, 0x7f7f, 0x7fc0, true, true},  // bfloat16
      {4, 3, 0x80, 0x6f, 0x78, true, true},          // e3m4
      {3, 7, 0x80, 0x77, 0x7c, true, true},          // e4m3
      {3, 11, 0x80, 0x7f, 0x80, false, false},       // e4m3b11fnuz
      {3, 7, 0x80, 0x7e, 0x7f, false, true},         // e4m3fn
      {3, 8, 0x80, 0x7f, 0x80, false, false},        // e4m3fnuz
      {2, 15, 0x80, 0x7b, 0x7e, true, true},         // e5m2
      {2, 16, 0x80, 0x7f, 0x80, false, false},       // e5m2fnuz
      {0, 127, 0, 0xfe, 0xff, false, false},         // e8m0fnu
  }};
  if (scalar == Scalar::float16) return float16;
  return formats.at(static_cast<size_t>(scalar) - static_cast<size_t>(Scalar::bfloat16));
}

double largest_finite(Scalar floating) {
  if (floating == Scalar::float64) return std::numeric_limits<double>::max();
  if (floating == Scalar::float32) return std::numeric_limits<float>::max();
  const MinifloatFormat& format = minifloat_format(floating);
  const int64_t code = format.largest + ((1023 - format.bias) << format.fraction_bits);
  return std::bit_cast<double>(code << (52 - format.fraction_bits));
}

}  // namespace usm

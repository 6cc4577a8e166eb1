#include "copy/device/rule.hpp"

#include <bit>
#include <cmath>

namespace usm::kernel {
namespace {

Format kernel_format(DType dtype) {
  const auto bytes = static_cast<u32>(dtype.swap_unit());
  const auto format = [&](u32 kind, u32 fraction_bits = 0, u32 bias = 0) {
    const auto parts = static_cast<u32>(dtype.itemsize()) / bytes;
    return Format{kind, bytes, parts, dtype.swapped, fraction_bits, bias};
  };
  switch (dtype.scalar) {
    case Scalar::boolean:
      return format(BOOLEAN_KIND);
    case Scalar::int8:
    case Scalar::int16:
    case Scalar::int32:
    case Scalar::int64:
      return format(SIGNED_KIND);
    case Scalar::uint8:
    case Scalar::uint16:
    case Scalar::uint32:
    case Scalar::uint64:
      return format(UNSIGNED_KIND);
    case Scalar::float16:
      return format(IEEE_KIND, 10, 15);
    case Scalar::float32:
    case Scalar::complex64:
      return format(IEEE_KIND, 23, 127);
    case Scalar::float64:
    case Scalar::complex128:
      return format(IEEE_KIND, 52, 1023);
    case Scalar::bfloat16:
      return format(IEEE_KIND, 7, 127);
    case Scalar::float8_e3m4:
      return format(IEEE_KIND, 4, 3);
    case Scalar::float8_e4m3:
      return format(IEEE_KIND, 3, 7);
    case Scalar::float8_e4m3b11fnuz:
      return format(UNSIGNED_ZERO_KIND, 3, 11);
    case Scalar::float8_e4m3fn:
      return format(FINITE_KIND, 3, 7);
    case Scalar::float8_e4m3fnuz:
      return format(UNSIGNED_ZERO_KIND, 3, 8);
    case Scalar::float8_e5m2:
      return format(IEEE_KIND, 2, 15);
    case Scalar::float8_e5m2fnuz:
      return format(UNSIGNED_ZERO_KIND, 2, 16);
    case Scalar::float8_e8m0fnu:
      break;
  }
  return format(POWER_KIND, 0, 127);
}

bool has_float32_subnormals(const Format& format) { return format.bias == 127; }

// A cast would flush a subnormal if the caller has asked the processor to.
u64 float32_bits_of_exact(double value) {
  if (!(std::abs(value) < 0x1p-126)) return std::bit_cast<u32>(static_cast<float>(value));
  return u32{std::signbit(value)} << 31 | static_cast<u32>(std::abs(value) * 0x1p149);
}

}  // namespace

ConvertingVariant variant_of(const Conversion& conversion) {
  const int64_t working = conversion.coefficients ? 4 * words_per_coefficient(conversion) : 0;
  return {conversion.to, conversion.from, conversion.saturate, static_cast<uint8_t>(working)};
}

Rule rule_of(const ConvertingVariant& variant) {
  return {kernel_format(variant.to), kernel_format(variant.from), variant.saturate,
          variant.working_bytes};
}

bool uses_float64(const Rule& rule) {
  return rule.to.bias > 127 || rule.from.bias > 127 || rule.working_bytes == 8;
}

bool is_exact(const Conversion& conversion, const Arithmetic& arithmetic) {
  const Rule rule = rule_of(variant_of(conversion));
  const bool wide = uses_float64(rule);
  if (!arithmetic.rounds_to_nearest || (wide && !arithmetic.has_float64)) return false;
  if (arithmetic.keeps_subnormals) return true;
  return rule.working_bytes != 4 &&
         !(wide && (has_float32_subnormals(rule.to) || has_float32_subnormals(rule.from)));
}

int64_t words_per_coefficient(const Conversion& conversion) {
  return conversion.working_type() == Scalar::float64 ? 2 : 1;
}

void write_coefficients(const Conversion& conversion, const CoefficientRange& range, u64* words) {
  const bool wide = words_per_coefficient(conversion) == 2;
  for (int64_t index = 0; index < range.count; ++index) {
    const auto at = static_cast<size_t>(range.first + index * range.step);
    const double scale = conversion.coefficients->scale.at(at);
    const double bias = conversion.coefficients->bias.at(at);
    if (wide) {
      *words++ = std::bit_cast<u64>(scale);
      *words++ = std::bit_cast<u64>(bias);
    } else {
      *words++ = float32_bits_of_exact(scale) | float32_bits_of_exact(bias) << 32;
    }
  }
}

}  // namespace usm::kernel

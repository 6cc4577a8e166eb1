// Element types.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace usm {

// The values are part of the C ABI and of stored formats: append only.
enum class Scalar : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
  complex64,
  complex128,
  bfloat16,
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};
inline constexpr int scalar_count = static_cast<int>(Scalar::float8_e8m0fnu) + 1;

struct DType {
  Scalar scalar = Scalar::uint8;
  bool swapped = false;  // not in this machine's byte order; never set for one-byte types

  int64_t itemsize() const {
    constexpr std::array<uint8_t, scalar_count> sizes{1, 1,  2, 4, 8, 1, 2, 4, 8, 2, 4, 8,
                                                      8, 16, 2, 1, 1, 1, 1, 1, 1, 1, 1};
    return sizes[static_cast<size_t>(scalar)];
  }
  // The bytes that a change of order reverses: half an element for complex types.
  int64_t swap_unit() const;
  bool operator==(const DType&) const = default;
};

// NumPy's names: "bool", "float32", "bfloat16".
std::string_view scalar_name(Scalar scalar);
std::optional<Scalar> scalar_from_name(std::string_view name);

// The array interfaces' form, such as "<f4" or "|u1". Nothing for bfloat16 and float8.
std::optional<std::string> typestr_of(DType dtype);
// Nothing unless the text names one of the types above. The byte order mark is optional.
std::optional<DType> parse_typestr(std::string_view typestr);

// The buffer protocol's form, such as "f" or ">Zd", in static storage. Null where there is none.
const char* buffer_format_of(DType dtype);
std::optional<DType> parse_buffer_format(std::string_view format);

}  // namespace usm

#include "layout/dtype.hpp"

#include <bit>

namespace usm {
namespace {

constexpr bool is_little_endian = std::endian::native == std::endian::little;

struct ScalarSpelling {
  std::string_view name;
  std::string_view typestr;  // without the byte order mark
  const char* format = nullptr;
  const char* little_format = nullptr;
  const char* big_format = nullptr;
};

// NumPy tells int64 from longlong by this letter, and uses `long` where that is wide enough.
constexpr bool long_is_64_bits = sizeof(long) == 8;

constexpr std::array<ScalarSpelling, scalar_count> scalar_spellings{{
    {"bool", "b1", "?"},
    {"int8", "i1", "b"},
    {"int16", "i2", "h", "<h", ">h"},
    {"int32", "i4", "i", "<i", ">i"},
    {"int64", "i8", long_is_64_bits ? "l" : "q", "<q", ">q"},
    {"uint8", "u1", "B"},
    {"uint16", "u2", "H", "<H", ">H"},
    {"uint32", "u4", "I", "<I", ">I"},
    {"uint64", "u8", long_is_64_bits ? "L" : "Q", "<Q", ">Q"},
    {"float16", "f2", "e", "<e", ">e"},
    {"float32", "f4", "f", "<f", ">f"},
    {"float64", "f8", "d", "<d", ">d"},
    {"complex64", "c8", "Zf", "<Zf", ">Zf"},
    {"complex128", "c16", "Zd", "<Zd", ">Zd"},
    {"bfloat16"},
    {"float8_e3m4"},
    {"float8_e4m3"},
    {"float8_e4m3b11fnuz"},
    {"float8_e4m3fn"},
    {"float8_e4m3fnuz"},
    {"float8_e5m2"},
    {"float8_e5m2fnuz"},
    {"float8_e8m0fnu"},
}};

const ScalarSpelling& spelling_of(Scalar scalar) {
  return scalar_spellings[static_cast<size_t>(scalar)];
}

template <class Matches>
std::optional<Scalar> find_scalar(Matches matches) {
  for (int index = 0; index < scalar_count; ++index) {
    if (matches(scalar_spellings[index])) return static_cast<Scalar>(index);
  }
  return std::nullopt;
}

// Removes the text's first character if it is one of `marks`, and returns it, or else 0.
char take_order_mark(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text.front()) == std::string_view::npos) return 0;
  const char mark = text.front();
  text.remove_prefix(1);
  return mark;
}

std::optional<DType> with_order_mark(std::optional<Scalar> scalar, char mark) {
  if (!scalar) return std::nullopt;
  DType dtype{*scalar};
  const bool foreign = is_little_endian ? (mark == '>' || mark == '!') : mark == '<';
  dtype.swapped = foreign && dtype.itemsize() > 1;
  return dtype;
}

}  // namespace

int64_t DType::swap_unit() const {
  const bool is_complex = scalar == Scalar::complex64 || scalar == Scalar::complex128;
  return is_complex ? itemsize() / 2 : itemsize();
}

std::string_view scalar_name(Scalar scalar) { return spelling_of(scalar).name; }

std::optional<Scalar> scalar_from_name(std::string_view name) {
  return find_scalar([name](const ScalarSpelling& spelling) { return spelling.name == name; });
}

std::optional<std::string> typestr_of(DType dtype) {
  const std::string_view code = spelling_of(dtype.scalar).typestr;
  if (code.empty()) return std::nullopt;
  const char order = is_little_endian != dtype.swapped ? '<' : '>';
  return std::string(1, dtype.itemsize() == 1 ? '|' : order).append(code);
}

std::optional<DType> parse_typestr(std::string_view typestr) {
  const char mark = take_order_mark(typestr, "<>|=");
  if (typestr.empty()) return std::nullopt;
  return with_order_mark(
      find_scalar([&](const ScalarSpelling& spelling) { return spelling.typestr == typestr; }),
      mark);
}

const char* buffer_format_of(DType dtype) {
  const ScalarSpelling& spelling = spelling_of(dtype.scalar);
  if (!dtype.swapped) return spelling.format;
  return is_little_endian ? spelling.big_format : spelling.little_format;
}

std::optional<DType> parse_buffer_format(std::string_view format) {
  const char mark = take_order_mark(format, "@^=<>!");
  // With any other mark the sizes are the struct module's standard ones, where `long` has 4 bytes.
  const bool native_sizes = mark == 0 || mark == '@' || mark == '^';
  const bool wide_long = native_sizes && long_is_64_bits;
  const bool wide_size = sizeof(size_t) == 8;
  std::optional<Scalar> scalar;
  if (format == "q" || format == "l" || format == "n") {
    const bool wide = format == "q" || (format == "l" ? wide_long : wide_size);
    scalar = wide ? Scalar::int64 : Scalar::int32;
  } else if (format == "Q" || format == "L" || format == "N") {
    const bool wide = format == "Q" || (format == "L" ? wide_long : wide_size);
    scalar = wide ? Scalar::uint64 : Scalar::uint32;
  } else if (format == "c") {
    scalar = Scalar::uint8;
  } else if (format == "F" || format == "D") {
    scalar = format == "F" ? Scalar::complex64 : Scalar::complex128;
  } else {
    scalar = find_scalar([&](const ScalarSpelling& spelling) {
      return spelling.format != nullptr && format == spelling.format;
    });
  }
  return with_order_mark(scalar, mark);
}

}  // namespace usm

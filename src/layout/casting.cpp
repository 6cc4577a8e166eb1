#include "layout/casting.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace usm {
namespace {

constexpr std::array<std::string_view, 4> casting_names{"no", "safe", "same_kind", "unsafe"};

std::string_view casting_name(Casting casting) {
  return casting_names[static_cast<size_t>(casting)];
}

// `to` is another type than `from`, of the same or a later family.
bool is_safe_cast(Scalar to, Scalar from) {
  // float8_e8m0fnu has no zero, and a wider range than float16.
  if (to == Scalar::float8_e8m0fnu) return false;
  if (from == Scalar::float8_e8m0fnu && to == Scalar::float16) return false;
  if (from == Scalar::boolean || to == Scalar::float64 || to == Scalar::complex128) return true;
  if (to == Scalar::complex64) {
    return from == Scalar::float32 || DType{from}.itemsize() < DType{Scalar::float32}.itemsize();
  }
  return DType{to}.itemsize() > DType{from}.itemsize();
}

Casting least_casting(Scalar to, Scalar from) {
  if (to == from) return Casting::no;
  if (family_of(to) < family_of(from)) return Casting::unsafe;
  return is_safe_cast(to, from) ? Casting::safe : Casting::same_kind;
}

}  // namespace

Family family_of(Scalar scalar) {
  if (scalar == Scalar::boolean) return Family::boolean;
  if (scalar <= Scalar::int64) return Family::signed_integer;
  if (scalar <= Scalar::uint64) return Family::unsigned_integer;
  return scalar == Scalar::complex64 || scalar == Scalar::complex128 ? Family::complex
                                                                     : Family::floating;
}

Casting parse_casting(std::string_view name) {
  const auto* found = std::ranges::find(casting_names, name);
  if (found == casting_names.end()) {
    fail(USMEM_ERROR_INVALID_VALUE, "'casting' is '", name,
         "'; use 'no', 'safe', 'same_kind' or 'unsafe'");
  }
  return static_cast<Casting>(found - casting_names.begin());
}

bool loses_imaginary_part(Scalar to, Scalar from) {
  return family_of(from) == Family::complex && family_of(to) != Family::complex &&
         to != Scalar::boolean;
}

bool allows_cast(Scalar to, Scalar from, Casting casting) {
  return !loses_imaginary_part(to, from) && casting >= least_casting(to, from);
}

void check_cast(Scalar to, Scalar from, Casting casting) {
  if (loses_imaginary_part(to, from)) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot copy ", scalar_name(from), " into ", scalar_name(to),
         " with any 'casting', because the imaginary parts would be lost; view it as ",
         from == Scalar::complex64 ? "float32" : "float64", " and take every other element");
  }
  if (const Casting least = least_casting(to, from); casting < least) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot copy ", scalar_name(from), " into ", scalar_name(to),
         " with casting='", casting_name(casting), "'; pass casting='", casting_name(least), "'");
  }
}

}  // namespace usm

// Which changes of element type a copy may make: NumPy's rules, extended to bfloat16 and float8.
#pragma once

#include "layout/dtype.hpp"

namespace usm {

// Each allows what those before it do. The values are part of the C ABI.
enum class Casting : uint8_t {
  no,         // byte order alone
  safe,       // the new type holds every value; as in NumPy, float64 is taken to hold any integer
  same_kind,  // to the same or a later Family
  unsafe,
};

enum class Family : uint8_t { boolean, unsigned_integer, signed_integer, floating, complex };

Family family_of(Scalar scalar);
inline bool is_integer_type(Scalar scalar) {
  return scalar != Scalar::boolean && scalar <= Scalar::uint64;
}

// Throws USMEM_ERROR_INVALID_VALUE for any other text than the four names.
Casting parse_casting(std::string_view name);

bool allows_cast(Scalar to, Scalar from, Casting casting);
// Throws USMEM_ERROR_INVALID_TYPE, naming both types and the casting that would allow it, if any.
void check_cast(Scalar to, Scalar from, Casting casting);

// No `casting` allows that. A complex number is true if either part is not zero, so bool loses
// none.
bool loses_imaginary_part(Scalar to, Scalar from);

}  // namespace usm

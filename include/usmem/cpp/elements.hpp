/// @file
/// @defgroup cpp_elements usmem/cpp/elements.hpp
/// Between C++ types and usmem's element types.
#pragma once

#include <usmem/usmem.h>

#include <bit>
#include <complex>
#include <string>
#include <type_traits>
#include <usmem/cpp/float16.hpp>

namespace usmem {

/// @addtogroup cpp_elements
/// @{

/// @cond
namespace detail {

inline constexpr usmem_dtype no_dtype = -1;

template <class Plain>
constexpr usmem_dtype find_dtype() {
  if constexpr (std::is_integral_v<Plain> && !std::is_same_v<Plain, bool> && sizeof(Plain) <= 8) {
    return (std::is_signed_v<Plain> ? USMEM_INT8 : USMEM_UINT8) + std::countr_zero(sizeof(Plain));
  }
  if (std::is_same_v<Plain, bool>) return USMEM_BOOL;
  if (std::is_same_v<Plain, Float16>) return USMEM_FLOAT16;
  if (std::is_same_v<Plain, BFloat16>) return USMEM_BFLOAT16;
  if (std::is_same_v<Plain, float>) return USMEM_FLOAT32;
  if (std::is_same_v<Plain, double>) return USMEM_FLOAT64;
  if (std::is_same_v<Plain, std::complex<float>>) return USMEM_COMPLEX64;
  if (std::is_same_v<Plain, std::complex<double>>) return USMEM_COMPLEX128;
  return no_dtype;
}

// "float32 elements of 4 bytes", for messages. A struct of the caller's has only its size.
template <class T>
std::string elements_text() {
  constexpr usmem_dtype dtype = find_dtype<std::remove_cv_t<T>>();
  const std::string name = dtype == no_dtype ? "" : std::string(usmem_dtype_name(dtype)) + " ";
  return name + "elements of " + std::to_string(sizeof(T)) + " bytes";
}

}  // namespace detail
/// @endcond

/// Gives the element type that matches a C++ type. It cannot fail.
/// @tparam T `bool`, an integer of up to 64 bits, Float16, BFloat16, `float`, `double`, or a
///   `std::complex` of one of the last two. It may be const. Any other type does not compile.
/// @return `USMEM_FLOAT32` or the like.
template <class T>
constexpr usmem_dtype dtype_of() {
  constexpr usmem_dtype dtype = detail::find_dtype<std::remove_cv_t<T>>();
  static_assert(dtype != detail::no_dtype, "no usmem_dtype is of this type");
  return dtype;
}

/// Names an element type as NumPy does.
/// @param dtype Any value.
/// @return Such as "float32" or "byte-swapped int16", or "not a usmem dtype".
inline std::string dtype_name(usmem_dtype dtype) { return usmem_dtype_name(dtype); }

/// @}

}  // namespace usmem

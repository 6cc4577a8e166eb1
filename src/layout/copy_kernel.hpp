// The entry point of the kernels in kernels/, for the engine and for the back ends.
#pragma once

#include <cstddef>

namespace usm {

inline constexpr const char* copy_kernel_name = "usmem_copy";
inline constexpr size_t copy_kernel_parameters = 3;
// A conversion with many coefficients takes them as one more parameter.
inline constexpr const char* table_kernel_name = "usmem_copy_with_table";
// take and put also have the indices, how to read them, and a place for coefficients.
inline constexpr const char* indexed_kernel_name = "usmem_copy_indexed";
inline constexpr size_t indexed_kernel_parameters = copy_kernel_parameters + 3;

}  // namespace usm

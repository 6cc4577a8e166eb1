// The entry point of the kernels in kernels/, for the engine and for the back ends.
#pragma once

#include <cstddef>

namespace usm {

inline constexpr const char* copy_kernel_name = "usmem_copy";
inline constexpr size_t copy_kernel_parameters = 3;
// A conversion with many coefficients takes them as one more parameter.
inline constexpr const char* table_kernel_name = "usmem_copy_with_table";

}  // namespace usm

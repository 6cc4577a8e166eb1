// The arguments that array functions share, and the moves that they ask for.
#pragma once

#include "array/array.hpp"
#include "array/ndarray.hpp"
#include "copy/copy.hpp"
#include "memory/placement.hpp"

namespace usm::py {

// One integer, or a sequence of them. `what` names the argument in errors.
Dims dims_from(nb::handle argument, const char* what);
nb::tuple to_tuple(const Dims& dims);

// `allowed` holds the letters that may be given, in either case.
Order order_from(nb::handle argument, std::string_view allowed);
usmem_kind usm_type_from(nb::handle argument);
// None, True or False.
std::optional<bool> copy_flag_from(nb::handle argument);
// float64, or float32 where the device has none.
DType default_dtype(const Device& device);

// Raises usmem.CopyRequiredError, which is both a ValueError and a BufferError, because the array
// API standard asks for each.
[[noreturn]] void refuse_copy(const std::string& need);

// Raises NumPy's AxisError, which is both a ValueError and an IndexError.
[[noreturn]] void raise_axis_error(const Error& cause);

// A view if that will do, else a copy.
Array placed(const Array& array, const Placement& wanted);
// Always a copy, in this type.
Array placed_as(const Array& array, DType dtype, const CastOptions& options,
                const Placement& wanted);

// `dst[...] = value`: numbers, sequences and NumPy arrays are cast.
void assign(const Array& dst, nb::handle value);
// What that copies from. Where its type is not `dtype`, the cast is allowed.
Array assigned_values(nb::handle value, DType dtype);

}  // namespace usm::py

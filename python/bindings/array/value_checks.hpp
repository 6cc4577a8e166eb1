// What NumPy's conversion would turn into other values without an error.
#pragma once

#include "array/array.hpp"

namespace usm::py {

// Throws a TypeError for a masked array, whatever its mask holds.
void refuse_masked(nb::handle object);
// The same, only if some element is masked. Readers such as netCDF4 give every array a mask.
void refuse_masked_elements(nb::handle object);

// Throws if the value, or anything in its lists, is masked, has missing values, or is a tensor
// without bytes.
void refuse_missing_values(nb::handle value);

// Raises OverflowError, or ValueError for NaN, if the value or anything in its lists is a NumPy
// scalar that a signed type cannot hold; as in NumPy, unsigned types take any. NumPy checks
// Python's numbers itself.
void refuse_numbers_outside(nb::handle value, Scalar integer_type);
// Throws a ValueError if the floats that are about to become integers hold NaN.
void refuse_nan(const Array& values, Scalar integer_type);

}  // namespace usm::py

// NumPy's arrays over our memory, made through its C interface.
#pragma once

#include "array/array.hpp"

namespace usm::py {

// False for bfloat16 and float8 where ml_dtypes does not supply them.
bool numpy_has(Scalar scalar);
// A writable view of memory that the host can reach, once the work pending on it is done.
nb::object ndarray_over(Array array);

}  // namespace usm::py

// Basic indexing: integers, slices, None and an ellipsis.
#pragma once

#include "array/array.hpp"

namespace usm::py {

// A view. Raises IndexError for any other key.
Array basic_index(const Array& array, PyObject* key);

}  // namespace usm::py

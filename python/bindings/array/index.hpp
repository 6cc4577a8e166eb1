// Basic indexing: integers, slices, None and an ellipsis.
#pragma once

#include "array/array.hpp"

namespace usm::py {

// A tuple's items, or else the key itself, which must then outlive the result.
inline Items items_of_key(PyObject* const& key) {
  return PyTuple_Check(key) ? items_of(key) : one_item(key);
}

// A view. Raises IndexError for any other key.
Array basic_index(const Array& array, PyObject* key);

}  // namespace usm::py

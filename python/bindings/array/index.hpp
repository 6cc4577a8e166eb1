// Basic indexing: integers, slices, None and an ellipsis.
#pragma once

#include <span>

#include "array/array.hpp"

namespace usm::py {

// A tuple's items, or else the key itself, which must then outlive the result.
inline std::span<PyObject* const> items_of_key(PyObject* const& key) {
  if (!PyTuple_Check(key)) return {&key, 1};
  return {PySequence_Fast_ITEMS(key), static_cast<size_t>(PyTuple_GET_SIZE(key))};
}

// A view. Raises IndexError for any other key.
Array basic_index(const Array& array, PyObject* key);

}  // namespace usm::py

// Reads indices from Python's objects, and finds them in a subscript.
#pragma once

#include <optional>

#include "array/array.hpp"

namespace usm::py {

// An array of any library, a list, or a number. An empty list holds integers. The type of anything
// else is left to the core to check.
Array indices_from(nb::handle object);

inline bool is_basic_item(PyObject* item) {
  return PyLong_Check(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis;
}

// What a key with one array of integers means: rows along one axis of a view.
struct ChosenRows {
  Array table;
  Array indices;
  int64_t axis;
};

// Nothing if the key holds no array or list, and so gives a view. Raises IndexError for several,
// and for one that does not hold integers.
std::optional<ChosenRows> try_choose_rows(const Array& array, PyObject* key);

}  // namespace usm::py

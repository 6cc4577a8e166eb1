// Views any Python object that speaks an exchange protocol.
#pragma once

#include "array/array.hpp"

namespace usm::py {

// A view that keeps the object's memory alive, or nothing if it speaks no protocol. Never copies.
std::optional<Array> try_view(nb::handle object);

// One protocol: nothing if the object does not speak it.
using Viewer = std::optional<Array> (*)(nb::handle);
// For a library with no standard protocol; it is asked first. Add it while binding.
void add_viewer(Viewer viewer);

std::optional<Array> view_dlpack(nb::handle object);
std::optional<Array> view_exchange_table(nb::handle object);
std::optional<Array> view_cuda_interface(nb::handle object);
std::optional<Array> view_array_interface(nb::handle object);
std::optional<Array> view_buffer(nb::handle object);

// Asks the class alone, so that no property runs. It clears an error that is set.
inline bool class_has(nb::handle object, PyObject* name) {
  return class_member(Py_TYPE(object.ptr()), name).is_valid();
}
// Whether the class has __array__; __array_interface__; and pandas' isna().
bool converts_itself(nb::handle object);
bool has_host_interface(nb::handle object);
bool is_pandas_like(nb::handle object);

// A column that is viewed only while it is one chunk. Its users cannot tell when that is, so it is
// cast, and copied to a queue, as it would be if it had more.
bool is_chunked_column(nb::handle object);
// Whether an object that can be viewed may also be cast to another element type.
bool is_cast_by_numpy(nb::handle object);

// Whether a producer's exception only says "not this way", unlike Ctrl-C or a failed driver.
bool is_refusal(const nb::python_error& error);

// Throws if the object has an __array_interface__ with a 'mask'.
void refuse_interface_mask(nb::handle object);
// What __cuda_array_interface__ says of the object; nothing if it has none to give.
std::optional<bool> cuda_interface_is_readonly(nb::handle object);

}  // namespace usm::py

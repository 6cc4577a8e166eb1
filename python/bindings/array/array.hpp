// usmem.Array. A plain CPython class, like the memory classes, so that a view costs little.
#pragma once

#include "memory/array.hpp"
#include "support/definitions.hpp"
#include "support/instance_caster.hpp"

namespace usm::py {

struct PyArray {
  PyObject ob_base;
  Array array;
  PyObject* weak_references;
  int32_t export_type;  // the DLPack device type that dlpack_as() chose, or 0
  bool born_readonly;   // its flags cannot make it writable
};

// Give it members with add_method() and add_property(), whose functions take `PyArray&`.
nb::handle array_class();

// Null unless the object is one of ours.
PyArray* as_py_array(nb::handle object);
inline const Array* as_array(nb::handle object) {
  const PyArray* wrapper = as_py_array(object);
  return wrapper ? &wrapper->array : nullptr;
}

nb::object to_python(Array array);

// One of our arrays, or one of our memory objects as bytes; else nothing.
std::optional<Array> own_array(nb::handle object);
// The same for the `self` of a member that both classes have. Throws for anything else.
Array array_of_self(nb::handle self);

// The slots that other files implement.
PyObject* array_new(PyTypeObject* type, PyObject* args, PyObject* keywords) noexcept;
PyObject* array_subscript(PyObject* self, PyObject* key) noexcept;
int array_assign_subscript(PyObject* self, PyObject* key, PyObject* value) noexcept;
int array_get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
// An instance of `type`, which is Array or a subclass.
nb::object make_array(PyTypeObject* type, Array&& array);

}  // namespace usm::py

template <>
struct nanobind::detail::type_caster<usm::py::PyArray>
    : usm::py::InstanceCaster<usm::py::PyArray, usm::py::as_py_array> {
  static constexpr auto Name = const_name("usmem.Array");
};

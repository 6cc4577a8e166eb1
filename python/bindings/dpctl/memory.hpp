// MemoryUSMShared, MemoryUSMHost and MemoryUSMDevice. They are plain CPython classes, because
// allocation is too quick to pay for nanobind's dispatch and its table of instances.
#pragma once

#include <memory>

#include "memory/array.hpp"
#include "support/definitions.hpp"
#include "support/instance_caster.hpp"

namespace usm::py {

struct PyMemory {
  PyObject ob_base;
  Memory memory;
  PyObject* reference;  // `reference_obj`, or null
  PyObject* weak_references;
  std::shared_ptr<void>* shared_owner;  // what Memory_GetOpaquePointer gave, or null
};

// The base of the three classes. Give it members with add_method() and add_property(), whose
// functions take `PyMemory&` or `const PyMemory&`.
nb::handle memory_base_class();
nb::handle memory_class(usmem_kind kind);

// Null unless the object is one of ours.
PyMemory* as_memory(nb::handle object);

// An object of the class that matches the memory's kind.
nb::object to_python(Memory memory, nb::handle reference = {});

// An instance of `type`, a subclass of that one, for which no __init__ runs.
nb::object memory_instance(PyTypeObject* type, Memory memory);
// An object that offers the buffer protocol whatever the kind. The host must reach the memory.
nb::object host_bytes(Memory memory);

// The bytes from an array's lowest to its highest element.
Memory spanned_bytes(const Array& array);

// The bytes behind a memory object, an array or a __sycl_usm_array_interface__.
struct MemorySource {
  Memory memory;
  nb::handle reference;  // what `reference_obj` should be; it lives as long as the source does
};
std::optional<MemorySource> find_memory(nb::handle object);
// The same, with a ValueError for any other object.
MemorySource memory_from(nb::handle object);

// `val` of memset: the low byte of an integer of any size or sign.
uint8_t low_byte_of(nb::handle value);

}  // namespace usm::py

template <>
struct nanobind::detail::type_caster<usm::py::PyMemory>
    : usm::py::InstanceCaster<usm::py::PyMemory, usm::py::as_memory> {
  static constexpr auto Name = const_name("usmem.memory.Memory");
};

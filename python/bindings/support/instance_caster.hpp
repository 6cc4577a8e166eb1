// What the plain CPython classes share: slots, and a way for nanobind's functions to take them.
#pragma once

#include "support/common.hpp"

namespace usm::py {

// A tp_init that lets a subclass pass its arguments on to super().__init__.
inline int accept_any_arguments(PyObject*, PyObject*, PyObject*) { return 0; }

// The first step of a tp_dealloc. Without the GIL, only CPython may read the list, under its lock.
inline void clear_weak_references(PyObject* self, [[maybe_unused]] PyObject*& list) {
#ifndef Py_GIL_DISABLED
  if (list == nullptr) return;
#endif
  PyObject_ClearWeakRefs(self);
}

// `Find` gives null for an object of another class. A type_caster derives from this and adds Name.
template <class Instance, Instance* (*Find)(nb::handle)>
struct InstanceCaster {
  using Value = Instance;
  template <class T>
  using Cast = Value&;
  template <class T>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle source, uint32_t, nb::detail::cleanup_list*) noexcept {
    value = Find(source);
    return value != nullptr;
  }
  explicit operator Value&() { return *value; }

  Value* value = nullptr;
};

}  // namespace usm::py

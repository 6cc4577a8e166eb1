/// @file
/// What the casters of `<usmem/pybind11.hpp>` and `<usmem/nanobind.hpp>` share. Nothing in it is
/// public. docs/guides/extension.md says what each type of parameter takes.
#pragma once

#include <usmem/python.h>

#include <exception>
#include <usmem/usmem.hpp>

/// @cond
namespace usmem::detail {

// `read` gives false, and `make` null, with a Python exception set.
template <class Object>
struct PythonObject;

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses
#define USMEM_PYTHON_HANDLE(Class, type)                        \
  template <>                                                   \
  struct PythonObject<Class> {                                  \
    static constexpr char name[] = "usmem." #Class;             \
    static bool read(PyObject* source, Class& out) noexcept {   \
      usmem_##type raw = nullptr;                               \
      if (usmem_py_get_##type(source, &raw) != 0) return false; \
      out = Class::take(raw);                                   \
      return true;                                              \
    }                                                           \
    static PyObject* make(const Class& object) noexcept {       \
      return usmem_py_from_##type(object.get());                \
    }                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)
USMEM_PYTHON_HANDLE(Array, array);
USMEM_PYTHON_HANDLE(Queue, queue);
USMEM_PYTHON_HANDLE(Event, event);
#undef USMEM_PYTHON_HANDLE

template <>
struct PythonObject<Memory> {
  static constexpr char name[] = "usmem.memory.Memory";
  static bool read(PyObject* source, Memory& out) noexcept {
    usmem_py_view view{};
    if (usmem_py_view_memory(source, &view) != 0) return false;
    out = Memory::take(view.memory);
    return true;
  }
  static PyObject* make(const Memory& memory) noexcept {
    return usmem_py_from_memory(memory.get());
  }
};

template <class Object>
concept HasPythonObject = requires {
  PythonObject<Object>::name;
};

template <HasPythonObject Object>
PyObject* to_python(const Object& object) noexcept {
  return object ? PythonObject<Object>::make(object) : Py_NewRef(Py_None);
}

// Throws again what is not a usmem::Error.
inline void translate_error(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // After Ctrl-C, the exception that the signal handler raised is already set.
    if (PyErr_Occurred() == nullptr) usmem_py_set_error(error.status(), error.what());
  }
}

}  // namespace usmem::detail
/// @endcond

/// @file
/// @defgroup cpp_pybind11 usmem/pybind11.hpp
/// Lets functions that pybind11 binds take and return usmem::Array, usmem::Memory, usmem::Queue and
/// usmem::Event.
#pragma once

#include <pybind11/pybind11.h>

#include <usmem/cpp/python.hpp>

namespace usmem {

/// @addtogroup cpp_pybind11
/// @{

/// Makes a usmem::Error that leaves one of this module's functions raise usmem's own Python
/// exception. Call it once, in the module's initialisation.
inline void pybind11_translate_errors() {
  pybind11::register_local_exception_translator(
      [](std::exception_ptr thrown) { detail::translate_error(thrown); });  // NOLINT(performance-*)
}

/// @}

}  // namespace usmem

/// @cond
namespace pybind11::detail {

template <usmem::detail::HasPythonObject Object>
struct type_caster<Object> {
  PYBIND11_TYPE_CASTER(Object, const_name(usmem::detail::PythonObject<Object>::name));

  // An object of another type leaves the call to the next overload. Other errors keep their reason.
  bool load(handle source, bool /*convert*/) {
    if (usmem::detail::PythonObject<Object>::read(source.ptr(), value)) return true;
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw error_already_set();
    PyErr_Clear();
    return false;
  }

  static handle cast(const Object& object, return_value_policy, handle) {
    PyObject* made = usmem::detail::to_python(object);
    if (made == nullptr) throw error_already_set();
    return made;
  }
};

}  // namespace pybind11::detail
/// @endcond

#include "support/common.hpp"

#include <atomic>

namespace usm::py {

void raise_message(PyObject* type, const std::string& message) {
  PyErr_SetObject(
      type,
      checked(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace")).ptr());
  nb::raise_python_error();
}

PyObject* intern(const char* text) {
  return checked(PyUnicode_InternFromString(text)).release().ptr();
}

nb::object optional_attribute(nb::handle object, PyObject* name) {
  PyObject* value = nullptr;
  if (find_attribute(object.ptr(), name, &value) < 0) nb::raise_python_error();
  return nb::steal(value);
}

nb::object optional_attribute(nb::handle object, const char* name) {
  return optional_attribute(object, nb::str(name).ptr());
}

void clear_ordinary_error() {
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) nb::raise_python_error();
  PyErr_Clear();
}

std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

std::string short_repr(nb::handle object) {
  constexpr Py_ssize_t longest = 80;
  const nb::object text = nb::steal(PyObject_Repr(object.ptr()));
  if (!text.is_valid()) {
    clear_ordinary_error();
    return concat("an object of type ", class_name(object));
  }
  const nb::object start = checked(PyUnicode_Substring(text.ptr(), 0, longest));
  return concat(text_of(start), PyUnicode_GetLength(text.ptr()) > longest ? "..." : "");
}

std::string_view text_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) nb::raise_python_error();
  return {data, static_cast<size_t>(size)};
}

std::optional<int64_t> try_integer(nb::handle value, const char* what) {
  if (!PyLong_Check(value.ptr())) {
    if (!PyIndex_Check(value.ptr())) return std::nullopt;
    const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
    if (index.is_valid()) return try_integer(index, what);
    // Every NumPy array has __index__, though only a 0-d integer one answers.
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) nb::raise_python_error();
    PyErr_Clear();
    return std::nullopt;
  }
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0) {
    fail(USMEM_ERROR_INVALID_VALUE, what, " holds ", short_repr(value),
         ", which overflows 64 bits");
  }
  return number;
}

int64_t integer_from(nb::handle value, const char* what) {
  if (const auto number = try_integer(value, what)) return *number;
  fail(USMEM_ERROR_INVALID_TYPE, what, " must be an integer, not ", class_name(value));
}

bool is_true(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) nb::raise_python_error();
  return truth != 0;
}

std::optional<bool> try_truth(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth >= 0) return truth != 0;
  clear_ordinary_error();
  return std::nullopt;
}

nb::handle numpy() {
  // Not a static's initialiser: importing can release the GIL, and its guard would then deadlock.
  static std::atomic<PyObject*> module{nullptr};
  if (module.load() == nullptr) module = nb::module_::import_("numpy").release().ptr();
  return module.load();
}

nb::object imported_module(const char* name) {
  nb::object module = nb::steal(PyImport_GetModule(nb::str(name).ptr()));
  if (PyErr_Occurred()) nb::raise_python_error();
  return module.is_none() ? nb::object() : module;
}

}  // namespace usm::py

// What every binding needs: nanobind, errors, and reading plain Python values.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "support/cpython.hpp"

namespace usm::py {

using namespace nb::literals;

// The exception class that a usm::Error of this status becomes.
PyObject* exception_for(usmem_status status);

// Call inside a catch block: sets the Python error for whatever was thrown.
void set_python_error() noexcept;

// The body of a raw CPython slot: `failed` is returned, with the error set, if it throws.
template <class Result, class Body>
Result guarded(Result failed, Body&& body) noexcept {
  try {
    return body();
  } catch (...) {
    set_python_error();
    return failed;
  }
}

// For exception classes that no status stands for: raise(PyExc_IndexError, "index ", i, ...).
[[noreturn]] void raise_message(PyObject* type, const std::string& message);
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void raise(PyObject* type, const Parts&... parts) {
  raise_message(type, concat(parts...));
}

// Takes over the result of a CPython call, and throws its error if that is null.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

// A string that is never freed. Make these in a bind function, not in a local static.
PyObject* intern(const char* text);

// Invalid (`!result.is_valid()`) if there is no such attribute. Other errors propagate.
nb::object optional_attribute(nb::handle object, PyObject* name);
nb::object optional_attribute(nb::handle object, const char* name);

// Clears the current error, if any; but throws it if it is Ctrl-C or an exit.
void clear_ordinary_error();

// For messages: "numpy.ndarray", "int"; and a repr of bounded length.
std::string class_name(nb::handle object);
std::string short_repr(nb::handle object);

// Borrowed from `text`, which must be a str.
std::string_view text_of(nb::handle text);
inline nb::str make_str(std::string_view text) { return nb::str(text.data(), text.size()); }

// An int or anything with __index__; nothing for other types. ValueError beyond 64 bits.
std::optional<int64_t> try_integer(nb::handle value, const char* what);
// The same, with a TypeError that names `what` for other types.
int64_t integer_from(nb::handle value, const char* what);
bool is_true(nb::handle value);
// Nothing for an object that has no truth value, such as an array.
std::optional<bool> try_truth(nb::handle value);

// A module that is imported at first use, so that importing usmem does not pay for it.
nb::handle numpy();
// The module if the program has imported it, else invalid. Never imports.
nb::object imported_module(const char* name);

}  // namespace usm::py

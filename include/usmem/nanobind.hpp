/// @file
/// @defgroup cpp_nanobind usmem/nanobind.hpp
/// Lets functions that nanobind binds take and return usmem::Array, usmem::Memory, usmem::Queue and
/// usmem::Event.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <usmem/cpp/python.hpp>
#include <utility>

namespace usmem {

/// @addtogroup cpp_nanobind
/// @{

/// Makes a usmem::Error that leaves a bound function raise usmem's own Python exception. Call it
/// once, in the module's initialisation.
inline void nanobind_translate_errors() {
  nanobind::register_exception_translator(
      [](const std::exception_ptr& thrown, void* /*payload*/) { detail::translate_error(thrown); });
}

/// @}

}  // namespace usmem

/// @cond
namespace nanobind::detail {

template <usmem::detail::HasPythonObject Object>
struct type_caster<Object> {
  using Value = Object;
  template <class T>
  using Cast = movable_cast_t<T>;
  static constexpr auto Name = const_name(usmem::detail::PythonObject<Object>::name);

  // An object of another type leaves the call to the next overload. This may not throw, so any
  // other error is kept until the value is asked for.
  template <class Flags>
  bool from_python(handle source, Flags, cleanup_list*) noexcept {
    if (usmem::detail::PythonObject<Object>::read(source.ptr(), value_)) return true;
    failure_.emplace();
    return !failure_->matches(PyExc_TypeError);
  }
  template <class T>
  bool can_cast() const noexcept {
    return !failure_;
  }

  static handle from_cpp(const Object& object, rv_policy, cleanup_list*) noexcept {
    return usmem::detail::to_python(object);
  }

  explicit operator Object*() { return &value(); }
  explicit operator Object&() { return value(); }
  explicit operator Object&&() { return std::move(value()); }

 private:
  Object& value() {
    if (failure_) throw python_error(*failure_);
    return value_;
  }

  Object value_;
  std::optional<python_error> failure_;
};

}  // namespace nanobind::detail
/// @endcond

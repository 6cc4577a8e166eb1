// Defines public functions, classes and members, each with what the stubs say of it.
#pragma once

#include "support/common.hpp"
#include "support/descriptions.hpp"

namespace usm::py {

// An annotation for nanobind's `def`. It stands for nb::sig and a docstring, where there are any.
struct Described {
  Description as;

  template <class Record>
  friend void func_extra_apply(Record& record, const Described& self, size_t& index) {
    if (*self.as.signature) nb::detail::func_extra_apply(record, nb::sig(self.as.signature), index);
    nb::detail::func_extra_apply(record, self.as.text, index);
  }
};

// `scope` is the module or a class. Under `python -OO` nothing is described, so nanobind shows the
// parameters as they are bound: tests/python/test_stubs.py compares those with the stubs.
Described described(nb::handle scope, const char* name);

template <class Function, class... Extra>
void add_function(nb::module_& module, const char* name, Function&& function,
                  const Extra&... extra) {
  module.def(name, std::forward<Function>(function), extra..., described(module, name));
}

// For classes that nanobind did not make. The function's first parameter is the instance.
template <class Function, class... Extra>
void add_method(nb::handle type, const char* name, Function&& function, const Extra&... extra) {
  nb::cpp_function_def(std::forward<Function>(function), nb::scope(type), nb::name(name),
                       nb::is_method(), extra..., described(type, name));
}
void add_getter(nb::handle type, const char* name, nb::handle getter);
template <class Function>
void add_property(nb::handle type, const char* name, Function&& getter) {
  add_getter(type, name, nb::cpp_function(std::forward<Function>(getter)));
}

// nanobind's class, whose members are described.
template <class Wrapper>
class Class : public nb::class_<Wrapper> {
  using Base = nb::class_<Wrapper>;

 public:
  template <class... Extra>
  Class(nb::module_& module, const char* name, const Extra&... extra)
      : Base(module, name, signed_doc(name).c_str(), extra...) {}
  explicit Class(nb::handle bound) : Base(nb::borrow<Base>(bound)) {}

  template <class... Arguments>
  Class& def(const char* name, Arguments&&... arguments) {
    Base::def(name, std::forward<Arguments>(arguments)..., described(*this, name));
    return *this;
  }
  template <class... Arguments>
  Class& def_static(const char* name, Arguments&&... arguments) {
    Base::def_static(name, std::forward<Arguments>(arguments)..., described(*this, name));
    return *this;
  }
  template <class... Arguments>
  Class& def_prop_ro(const char* name, Arguments&&... arguments) {
    Base::def_prop_ro(name, std::forward<Arguments>(arguments)..., described(*this, name));
    return *this;
  }
  template <class... Arguments>
  Class& def_prop_rw(const char* name, Arguments&&... arguments) {
    Base::def_prop_rw(name, std::forward<Arguments>(arguments)..., described(*this, name));
    return *this;
  }
  template <class... Arguments>
  Class& def_ro(const char* name, Arguments&&... arguments) {
    Base::def_ro(name, std::forward<Arguments>(arguments)..., described(*this, name));
    return *this;
  }
};

}  // namespace usm::py

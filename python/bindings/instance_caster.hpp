// Lets nanobind's functions take an instance of a plain CPython class by reference.
#pragma once

#include "common.hpp"

namespace usm::py {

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

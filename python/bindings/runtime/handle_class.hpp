// What the classes of platforms, devices, contexts, queues and events have in common.
#pragma once

#include "runtime/handles.hpp"

namespace usm::py {

// A member of one of the enumerations in usmem.enum_types, which is imported at first use.
nb::object enum_member(const char* enumeration, std::string_view name);
// Calls a function of usmem._describe.
template <class... Args>
void describe(const char* function, const Args&... args) {
  nb::module_::import_("usmem._describe").attr(function)(args...);
}

// Null unless the back end's object belongs to that API.
void* native_or_null(const Backend& backend, int32_t type, Handle object, usmem_api api);

// A single-use capsule of `self`. It has SYCL's name only if `sycl_object` is not null.
nb::object make_capsule(nb::handle self, int32_t type, void* sycl_object);

// Slots that give each instance dpctl's `__name__`.
const PyType_Slot* named_instance_slots();

// A copy of a handle, deep or not, is the same handle.
template <class Wrapper>
Class<Wrapper> handle_class(nb::module_& module, const char* name) {
  Class<Wrapper> type(module, name, nb::is_weak_referenceable(),
                      nb::type_slots(named_instance_slots()));
  type.attr("__module__") = "usmem";
  type.def("__copy__", [](nb::handle self) { return self; });
  type.def(
      "__deepcopy__", [](nb::handle self, nb::handle) { return self; }, "memo"_a.none());
  return type;
}

// Equality and hash by the runtime object that `key` gives.
template <class Wrapper, class Key>
void compare_by(Class<Wrapper>& type, Key key) {
  type.def(
      "__eq__",
      [key](const Wrapper& self, nb::handle other) -> nb::object {
        const Wrapper* same_class = unwrap<Wrapper>(other);
        if (same_class == nullptr) return nb::borrow(Py_NotImplemented);
        return nb::bool_(key(self) == key(*same_class));
      },
      "other"_a.none());
  type.def("__hash__",
           [key](const Wrapper& self) { return reinterpret_cast<uintptr_t>(key(self)) >> 4; });
}

template <class Objects>
nb::list list_of(const Objects& pointers) {
  nb::list list;
  for (auto* object : pointers) list.append(to_python(*object));
  return list;
}

inline bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

}  // namespace usm::py

// What the stable ABI lacks. Each function has two forms: a build for one Python reads CPython's
// structures, and the stable ABI's build (Py_LIMITED_API) asks through its functions.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace usm::py {

namespace nb = nanobind;

// None of these checks the object's class or the index, and all items are borrowed.
inline Py_ssize_t tuple_size(PyObject* tuple) { return NB_TUPLE_GET_SIZE(tuple); }
inline PyObject* tuple_item(PyObject* tuple, Py_ssize_t index) {
  return NB_TUPLE_GET_ITEM(tuple, index);
}
inline PyObject* list_item(PyObject* list, Py_ssize_t index) {
  return NB_LIST_GET_ITEM(list, index);
}
// For a tuple that is new.
inline void set_tuple_item(PyObject* tuple, Py_ssize_t index, nb::object item) {
  NB_TUPLE_SET_ITEM(tuple, index, item.release().ptr());
}

#ifndef Py_LIMITED_API

using Items = std::span<PyObject* const>;
inline Items one_item(PyObject* const& item) { return {&item, 1}; }
inline Items items_of(PyObject* list_or_tuple) {
  return {PySequence_Fast_ITEMS(list_or_tuple),
          static_cast<size_t>(PySequence_Fast_GET_SIZE(list_or_tuple))};
}

inline char* bytes_data(PyObject* bytes) { return PyBytes_AS_STRING(bytes); }
inline double float_value(PyObject* number) { return PyFloat_AS_DOUBLE(number); }
inline const char* memoryview_format(PyObject* view) {
  return PyMemoryView_GET_BUFFER(view)->format;
}
inline bool is_mapping(PyObject* object) {
  return PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_MAPPING) != 0;
}
inline bool is_exact_ordered_dict(PyObject* object) { return PyODict_CheckExact(object); }

// These give a new reference, or null with an error set.
inline PyObject* new_ordered_dict() { return PyODict_New(); }
inline PyObject* new_pickle_buffer(PyObject* object) { return PyPickleBuffer_FromObject(object); }
inline PyObject* call_method(PyObject* self, PyObject* name) {
  return PyObject_CallMethodNoArgs(self, name);
}

// A member of PyTypeObject that has a slot: USM_TYPE_SLOT(type, tp_alloc).
#define USM_TYPE_SLOT(type, slot) ((type)->slot)

// For messages.
inline const char* name_of_class(PyTypeObject* type) { return type->tp_name; }
// For classes that were written in C, whose names have their modules: "numpy.ndarray".
inline bool class_is_named(PyTypeObject* type, std::string_view name) {
  return type->tp_name == name;
}

inline nb::tuple bases_in_order(PyTypeObject* type) { return nb::borrow<nb::tuple>(type->tp_mro); }
// What the class itself defines, and what it defines or inherits; invalid if there is nothing.
// No descriptor runs. An error that is set may be cleared.
inline nb::handle own_member(PyTypeObject* type, PyObject* name) {
  return type->tp_dict != nullptr ? PyDict_GetItem(type->tp_dict, name) : nullptr;
}
inline nb::handle class_member(PyTypeObject* type, PyObject* name) {
  return _PyType_Lookup(type, name);
}
// call_method() for one that is likely written in C, which needs no look in the instance's dict.
inline PyObject* call_native_method(PyObject* self, PyObject* name) {
  PyObject* method = class_member(Py_TYPE(self), name).ptr();
  const bool is_native = method != nullptr && Py_IS_TYPE(method, &PyMethodDescr_Type);
  return is_native ? PyObject_Vectorcall(method, &self, 1, nullptr) : call_method(self, name);
}

// Below zero after an error. `value` stays null if there is no such attribute.
inline int find_attribute(PyObject* object, PyObject* name, PyObject** value) {
#if PY_VERSION_HEX >= 0x030D0000
  return PyObject_GetOptionalAttr(object, name, value);
#else
  return _PyObject_LookupAttr(object, name, value);
#endif
}

inline bool thread_is_attached() noexcept {
#if PY_VERSION_HEX >= 0x030D0000
  return PyThreadState_GetUnchecked() != nullptr;
#else
  // Before 3.12 this is the state of whichever thread holds the GIL.
  const PyThreadState* current = _PyThreadState_UncheckedGet();
  return current != nullptr && current == PyGILState_GetThisThreadState();
#endif
}

inline bool interpreter_is_finalising() noexcept {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

#else

// A copy of the pointers, which is on the stack if they are few.
class Items {
 public:
  explicit Items(size_t size) : size_(size), many_(size > std::size(few_) ? size : 0) {}

  size_t size() const { return size_; }
  PyObject** data() { return many_.empty() ? few_ : many_.data(); }
  PyObject* const* data() const { return many_.empty() ? few_ : many_.data(); }
  PyObject* const* begin() const { return data(); }
  PyObject* const* end() const { return data() + size_; }
  PyObject* operator[](size_t index) const { return data()[index]; }

 private:
  size_t size_;
  PyObject* few_[8]{};
  std::vector<PyObject*> many_;
};
inline Items one_item(PyObject* item) {
  Items items(1);
  *items.data() = item;
  return items;
}
Items items_of(PyObject* list_or_tuple);

inline char* bytes_data(PyObject* bytes) { return PyBytes_AsString(bytes); }
inline double float_value(PyObject* number) { return PyFloat_AsDouble(number); }
const char* memoryview_format(PyObject* view);
bool is_mapping(PyObject* object);
bool is_exact_ordered_dict(PyObject* object);

PyObject* new_ordered_dict();
PyObject* new_pickle_buffer(PyObject* object);
inline PyObject* call_method(PyObject* self, PyObject* name) {
  return PyObject_VectorcallMethod(name, &self, 1, nullptr);
}

struct TypeSlots {
  allocfunc tp_alloc;
  PyTypeObject* tp_base;
  destructor tp_dealloc;
  freefunc tp_free;
  getiterfunc tp_iter;
  newfunc tp_new;
  richcmpfunc tp_richcompare;
};
#define USM_TYPE_SLOT(type, slot) \
  reinterpret_cast<decltype(TypeSlots::slot)>(PyType_GetSlot(type, Py_##slot))

std::string name_of_class(PyTypeObject* type);
bool class_is_named(PyTypeObject* type, std::string_view name);

nb::tuple bases_in_order(PyTypeObject* type);
nb::object own_member(PyTypeObject* type, PyObject* name);
nb::object class_member(PyTypeObject* type, PyObject* name);
// class_member() has no cache here, so the ordinary call is the quicker.
inline PyObject* call_native_method(PyObject* self, PyObject* name) {
  return call_method(self, name);
}

int find_attribute(PyObject* object, PyObject* name, PyObject** value);

// No other function of the stable ABI may be called on a thread that is not attached, and says so.
inline bool thread_is_attached() noexcept { return PyThreadState_GetDict() != nullptr; }

// Python clears this flag as it begins to stop other threads.
inline bool interpreter_is_finalising() noexcept { return Py_IsInitialized() == 0; }

#endif

}  // namespace usm::py

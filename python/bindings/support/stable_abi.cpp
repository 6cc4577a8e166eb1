// The stable ABI's forms of what cpython.hpp declares. That ABI has a GIL, which guards the
// statics.
#include "support/interpreter.hpp"

#ifdef Py_LIMITED_API

namespace usm::py {
namespace {

// Looked up at first use. Not a static's initialiser, since importing can release the GIL.
nb::handle member_of_module(PyObject*& kept, const char* module, const char* name) {
  if (kept == nullptr) kept = nb::object(nb::module_::import_(module).attr(name)).release().ptr();
  return kept;
}

nb::handle ordered_dict_class() {
  static PyObject* kept = nullptr;
  return member_of_module(kept, "collections", "OrderedDict");
}

// Calls the descriptor of `type` itself, which a metaclass can then neither replace nor hide.
class TypeAttribute {
 public:
  explicit TypeAttribute(const char* name)
      : descriptor_(nb::object(nb::handle(&PyType_Type).attr("__dict__")[name]).release().ptr()),
        get_(
            reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(descriptor_), Py_tp_descr_get))) {
  }

  nb::object of(PyTypeObject* type) const {
    return checked(get_(descriptor_, reinterpret_cast<PyObject*>(type), nullptr));
  }

 private:
  PyObject* descriptor_;
  descrgetfunc get_;
};

}  // namespace

Items items_of(PyObject* list_or_tuple) {
  const Py_ssize_t size = Py_SIZE(list_or_tuple);
  const auto item_at = PyTuple_Check(list_or_tuple) ? PyTuple_GetItem : PyList_GetItem;
  Items items(static_cast<size_t>(size));
  PyObject** copies = items.data();
  for (Py_ssize_t index = 0; index < size; ++index) copies[index] = item_at(list_or_tuple, index);
  return items;
}

// The text belongs to the memoryview, so it outlives this buffer.
const char* memoryview_format(PyObject* view) { return Buffer(view, PyBUF_FULL_RO)->format; }

bool is_mapping(PyObject* object) {
  static PyObject* kept = nullptr;
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) return false;
  return nb::isinstance(object, member_of_module(kept, "collections.abc", "Mapping"));
}

bool is_exact_ordered_dict(PyObject* object) {
  return nb::handle(object).type().is(ordered_dict_class());
}

PyObject* new_ordered_dict() { return PyObject_CallNoArgs(ordered_dict_class().ptr()); }

PyObject* new_pickle_buffer(PyObject* object) {
  static PyObject* kept = nullptr;
  const nb::handle buffer_class = member_of_module(kept, "pickle", "PickleBuffer");
  return PyObject_Vectorcall(buffer_class.ptr(), &object, 1, nullptr);
}

std::string name_of_class(PyTypeObject* type) { return nb::type_name(type).c_str(); }

bool class_is_named(PyTypeObject* type, std::string_view name) {
  const size_t dot = name.rfind('.');
  if (text_of(checked(PyType_GetName(type))) != name.substr(dot + 1)) return false;
  const nb::object module = optional_attribute(type, "__module__");
  return module.is_valid() && PyUnicode_Check(module.ptr()) &&
         text_of(module) == name.substr(0, dot);
}

nb::tuple bases_in_order(PyTypeObject* type) {
  static const TypeAttribute mro("__mro__");
  const nb::object bases = mro.of(type);
  // It is None while a metaclass is still working it out.
  return bases.is_none() ? nb::tuple() : nb::borrow<nb::tuple>(bases);
}

nb::object own_member(PyTypeObject* type, PyObject* name) {
  static const TypeAttribute dict("__dict__");
  const nb::object members = dict.of(type);
  if (PySequence_Contains(members.ptr(), name) != 1) return {};
  return checked(PyObject_GetItem(members.ptr(), name));
}

nb::object class_member(PyTypeObject* type, PyObject* name) {
  for (const nb::handle base : bases_in_order(type)) {
    nb::object member = own_member(reinterpret_cast<PyTypeObject*>(base.ptr()), name);
    if (member.is_valid()) return member;
  }
  return {};
}

// getattr() with a default makes no exception for a missing name, which would cost ten times more.
int find_attribute(PyObject* object, PyObject* name, PyObject** value) {
  static PyObject* kept = nullptr;
  PyObject* getattr = member_of_module(kept, "builtins", "getattr").ptr();
  static PyObject* const missing = checked(PyList_New(0)).release().ptr();
  PyObject* const arguments[] = {object, name, missing};
  nb::object found = nb::steal(PyObject_Vectorcall(getattr, arguments, 3, nullptr));
  if (!found.is_valid()) return -1;
  if (found.is(missing)) return 0;
  *value = found.release().ptr();
  return 1;
}

}  // namespace usm::py

#endif

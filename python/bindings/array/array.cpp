// The class itself, and what it tells about an array.
#include "array/array.hpp"

#include <structmember.h>

#include "array/arguments.hpp"
#include "dpctl/memory.hpp"
#include "dpctl/sycl_interface.hpp"
#include "exchange/dlpack/places.hpp"
#include "runtime/handles.hpp"

namespace usm::py {

void bind_array_arguments(nb::module_& module);
void bind_array_creation(nb::module_& module);
void bind_array_batches(nb::module_& module);
void bind_array_rows(nb::module_& module);
void bind_array_copies(nb::module_& module);
void bind_array_like(nb::module_& module);
void bind_array_flattening(nb::module_& module);
void bind_array_methods();
void bind_array_interfaces();
void bind_arrow();
void bind_arrow_import();
void bind_torch_tensor();
void bind_value_checks();
void bind_viewing();
void bind_dlpack_export();
void bind_dlpack_import(nb::module_& module);

namespace {

PyTypeObject* array_type = nullptr;

const Array& array_in(PyObject* self) { return reinterpret_cast<PyArray*>(self)->array; }

void array_dealloc(PyObject* self) {
  auto* wrapper = reinterpret_cast<PyArray*>(self);
  clear_weak_references(self, wrapper->weak_references);
  wrapper->array.~Array();
  PyTypeObject* type = Py_TYPE(self);
  USM_TYPE_SLOT(type, tp_free)(self);
  Py_DECREF(type);
}

Py_ssize_t array_length(PyObject* self) {
  const Layout& layout = array_in(self).layout;
  if (layout.rank() > 0) return layout.shape[0];
  PyErr_SetString(PyExc_TypeError, "a 0-d array has no length; use item() for its value");
  return -1;
}

PyObject* array_item(PyObject* self, Py_ssize_t index) {
  const nb::object key = nb::steal(PyLong_FromSsize_t(index));
  return key.is_valid() ? array_subscript(self, key.ptr()) : nullptr;
}

PyObject* array_iterator(PyObject* self) {
  return array_length(self) < 0 ? nullptr : PySeqIter_New(self);
}

template <auto Get>
PyGetSetDef array_getter(const char* name) {
  const auto get = [](PyObject* self, void*) {
    return guarded<PyObject*>(nullptr,
                              [self] { return nb::cast(Get(array_in(self))).release().ptr(); });
  };
  return {name, get, nullptr, description_of("Array", name).text, nullptr};
}

nb::object queue_of_array(const Array& x) { return to_python(x.queue()); }
nb::object device_of_array(const Array& x) { return to_python(x.queue().device()); }
nb::object context_of_array(const Array& x) { return to_python(x.queue().context()); }

// Whoever has the address may start work on it that the pool must outwait.
uintptr_t pointer_of_array(const Array& x) {
  export_unordered(x.memory);
  return reinterpret_cast<uintptr_t>(x.address().pointer);
}

nb::tuple strides_of_array(const Array& x) {
  if (!has_element_strides(x.layout)) {
    fail(USMEM_ERROR_INVALID_VALUE, "'strides' counts elements, but byte strides ",
         to_string(x.layout.strides), " are not whole elements of ", x.layout.itemsize,
         " bytes; use 'byte_strides'");
  }
  return to_tuple(element_strides(x.layout, "Array"));
}

PyGetSetDef* array_getters() {
  using X = const Array&;
  static PyGetSetDef getters[]{
      array_getter<[](X x) { return to_tuple(x.layout.shape); }>("shape"),
      array_getter<strides_of_array>("strides"),
      array_getter<[](X x) { return to_tuple(x.layout.strides); }>("byte_strides"),
      array_getter<[](X x) { return numpy_dtype(x.dtype); }>("dtype"),
      array_getter<[](X x) { return make_str(scalar_name(x.dtype.scalar)); }>("dtype_name"),
      array_getter<[](X x) { return x.layout.itemsize; }>("itemsize"),
      array_getter<[](X x) { return x.layout.rank(); }>("ndim"),
      array_getter<[](X x) { return x.layout.count(); }>("size"),
      array_getter<[](X x) { return x.layout.nbytes(); }>("nbytes"),
      array_getter<[](X x) { return kind_name(x.memory.kind()); }>("usm_type"),
      array_getter<[](X x) { return to_python(x.memory); }>("usm_data"),
      array_getter<[](X x) { return to_python(x.memory); }>("base"),
      array_getter<queue_of_array>("queue"),
      array_getter<device_of_array>("device"),
      array_getter<context_of_array>("context"),
      array_getter<pointer_of_array>("_pointer"),
      array_getter<[](X x) { return x.offset / x.layout.itemsize; }>("_element_offset"),
      array_getter<[](X x) { return make_sycl_interface(x, x.memory.readonly); }>(
          "__sycl_usm_array_interface__"),
      {}};
  return getters;
}

void create_array_class(nb::module_& module) {
  // PyArray is not of standard layout, so offsetof is not promised to work on it.
  const PyArray sample{};
  const auto weak_offset = reinterpret_cast<const char*>(&sample.weak_references) -
                           reinterpret_cast<const char*>(&sample);
  static PyMemberDef members[]{{"__weaklistoffset__", T_PYSSIZET, weak_offset, READONLY}, {}};
  const auto slot = [](int id, auto* value) { return PyType_Slot{id, (void*)value}; };
  const std::string doc = signed_doc("Array");
  PyType_Slot slots[]{slot(Py_tp_doc, doc.c_str()),
                      slot(Py_tp_new, array_new),
                      slot(Py_tp_init, accept_any_arguments),
                      slot(Py_tp_dealloc, array_dealloc),
                      slot(Py_tp_members, members),
                      slot(Py_tp_getset, array_getters()),
                      slot(Py_tp_iter, array_iterator),
                      slot(Py_sq_length, array_length),
                      slot(Py_sq_item, array_item),
                      slot(Py_mp_subscript, array_subscript),
                      slot(Py_mp_ass_subscript, array_assign_subscript),
                      slot(Py_bf_getbuffer, array_get_buffer),
                      {}};
  PyType_Spec spec{"usmem.Array", sizeof(PyArray), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots};
  const nb::object type = checked(PyType_FromSpec(&spec));
  module.attr("Array") = type;
  array_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
}

void bind_array_flags() {
  add_property(array_class(), "flags", [](nb::handle self) {
    return nb::module_::import_("usmem._flags").attr("Flags")(self);
  });
  add_method(array_class(), "_get_flags", [](PyArray& self) {
    const Array& x = self.array;
    return nb::make_tuple(is_c_contiguous(x.layout), is_f_contiguous(x.layout), !x.memory.readonly);
  });
  add_method(array_class(), "_set_writable", [](PyArray& self, bool writable) {
    if (writable && self.born_readonly) {
      fail(USMEM_ERROR_INVALID_VALUE,
           "cannot make a view of read-only memory writable; write to x.copy() instead");
    }
    self.array.memory.readonly = !writable;
  });
}

}  // namespace

nb::handle array_class() { return reinterpret_cast<PyObject*>(array_type); }

PyArray* as_py_array(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), array_type) ? reinterpret_cast<PyArray*>(object.ptr())
                                                      : nullptr;
}

nb::object make_array(PyTypeObject* type, Array&& array) {
  nb::object object = checked(USM_TYPE_SLOT(type, tp_alloc)(type, 0));
  auto* wrapper = reinterpret_cast<PyArray*>(object.ptr());
  wrapper->born_readonly = array.memory.readonly;
  new (&wrapper->array) Array(std::move(array));
  return object;
}

nb::object to_python(Array array) { return make_array(array_type, std::move(array)); }

std::optional<Array> own_array(nb::handle object) {
  if (const Array* array = as_array(object)) return *array;
  const PyMemory* bytes = as_memory(object);
  if (bytes == nullptr) return std::nullopt;
  return Array{bytes->memory, 0, {{static_cast<int64_t>(bytes->memory.nbytes)}, {1}, 1}, {}};
}

Array array_of_self(nb::handle self) {
  if (auto array = own_array(self)) return std::move(*array);
  fail(USMEM_ERROR_INVALID_TYPE, "expected a usmem array or memory object, not ", class_name(self));
}

void bind_array(nb::module_& module) {
  create_array_class(module);
  bind_array_flags();
  bind_array_arguments(module);
  bind_array_creation(module);
  bind_array_copies(module);
  bind_array_batches(module);
  bind_array_rows(module);
  bind_array_like(module);
  bind_array_flattening(module);
  bind_array_methods();
  bind_array_interfaces();
  bind_arrow();
  bind_arrow_import();
  bind_torch_tensor();
  bind_value_checks();
  bind_viewing();
  bind_dlpack_export();
  bind_dlpack_import(module);
}

}  // namespace usm::py

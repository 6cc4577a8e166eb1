// The memory classes themselves: construction, destruction and their other CPython slots.
#include "dpctl/memory.hpp"

#include <structmember.h>

#include "array/array.hpp"
#include "copy/copy.hpp"
#include "dpctl/sycl_interface.hpp"
#include "exchange/ipc/sharing.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

PyTypeObject* memory_base_type;
PyTypeObject* host_bytes_type;
std::array<PyTypeObject*, 4> memory_types;  // by kind

enum MemoryParameter : uint8_t {
  other_at,
  alignment_at,
  queue_at,
  copy_at,
  shareable_at,
  parameter_count
};
using MemoryArguments = std::array<PyObject*, parameter_count>;
MemoryArguments memory_parameter_names;

PyMemory& memory_of(PyObject* self) { return *reinterpret_cast<PyMemory*>(self); }

void destroy_memory(PyObject* object) {
  PyMemory& self = memory_of(object);
  PyTypeObject* type = Py_TYPE(object);
  clear_weak_references(object, self.weak_references);
  delete self.shared_owner;
  self.memory.~Memory();
  Py_XDECREF(self.reference);
  USM_TYPE_SLOT(type, tp_free)(object);
  Py_DECREF(type);
}

PyObject* new_memory_object(PyTypeObject* type, Memory&& memory, PyObject* reference = nullptr) {
  // Only a subclass has more in its instances, which tp_alloc must then clear.
  auto* self = USM_TYPE_SLOT(type, tp_dealloc) == destroy_memory
                   ? PyObject_New(PyMemory, type)
                   : reinterpret_cast<PyMemory*>(USM_TYPE_SLOT(type, tp_alloc)(type, 0));
  if (self == nullptr) nb::raise_python_error();
  new (&self->memory) Memory(std::move(memory));
  self->reference = Py_XNewRef(reference);
  self->weak_references = nullptr;
  self->shared_owner = nullptr;
  return &self->ob_base;
}

size_t allocation_size(nb::handle integer) {
  int overflow = 0;
  const int64_t size = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow > 0) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, "cannot allocate ", short_repr(integer),
         " bytes, which is more than any device can address");
  }
  if (size <= 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "the number of bytes to allocate must be positive, not ",
         short_repr(integer));
  }
  return static_cast<size_t>(size);
}

bool is_set(PyObject* flag) { return flag != nullptr && is_true(flag); }

Memory allocate_as_asked(usmem_kind kind, size_t size, const MemoryArguments& arguments) {
  PyObject* alignment = arguments[alignment_at];
  const int64_t boundary = alignment ? integer_from(alignment, "alignment") : 0;
  const Ref<Queue> queue = queue_from(arguments[queue_at]);
  if (is_set(arguments[shareable_at])) [[unlikely]] {
    return allocate_shareable(*queue, kind, size, boundary);
  }
  return allocate(*queue, kind, size, boundary);
}

PyObject* construct_from_object(PyTypeObject* type, usmem_kind kind,
                                const MemoryArguments& arguments) {
  const nb::handle other = arguments[other_at];
  auto source = find_memory(other);
  if (!source) {
    const auto size = try_integer(other, "the number of bytes");
    if (!size) {
      fail(USMEM_ERROR_INVALID_VALUE,
           "expected a number of bytes or an object with '__sycl_usm_array_interface__', not ",
           class_name(other));
    }
    Memory memory = allocate_as_asked(kind, allocation_size(nb::int_(*size)), arguments);
    return new_memory_object(type, std::move(memory));
  }
  const bool shareable = is_set(arguments[shareable_at]);
  if (shareable && !is_set(arguments[copy_at])) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "shareable=True needs a new allocation, not a view; pass copy=True as well");
  }
  if (source->memory.kind() == kind && !shareable) {
    return new_memory_object(type, std::move(source->memory), source->reference.ptr());
  }
  if (!is_set(arguments[copy_at])) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot view ", kind_name(source->memory.kind()), " memory as ",
         kind_name(kind), " memory; pass copy=True for a copy, or use as_usm_memory()");
  }
  Memory memory = allocate_as_asked(kind, source->memory.nbytes, arguments);
  copy_bytes(memory, source->memory, memory.nbytes);
  return new_memory_object(type, std::move(memory));
}

PyObject* construct_memory(PyTypeObject* type, usmem_kind kind, const MemoryArguments& arguments) {
  PyObject* other = arguments[other_at];
  if (other == nullptr) {
    fail(USMEM_ERROR_INVALID_TYPE, name_of_class(type),
         "() needs a number of bytes or an object to view");
  }
  if (!PyLong_Check(other)) return construct_from_object(type, kind, arguments);
  return new_memory_object(type, allocate_as_asked(kind, allocation_size(other), arguments));
}

MemoryArguments positional_arguments(PyTypeObject* type, PyObject* const* args, Py_ssize_t count) {
  if (count > 1) {
    fail(USMEM_ERROR_INVALID_TYPE, name_of_class(type), "() takes 1 positional argument, not ",
         count, "; alignment, queue, copy and shareable are keywords");
  }
  return {count == 1 ? args[0] : nullptr};
}

void set_keyword(PyTypeObject* type, MemoryArguments& arguments, PyObject* name, PyObject* value) {
  const auto& names = memory_parameter_names;
  // Names in source code are interned, so the second search is rare.
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    found = std::find_if(names.begin(), names.end(),
                         [name](PyObject* known) { return PyUnicode_Compare(known, name) == 0; });
  }
  if (found == names.end() || arguments[found - names.begin()] != nullptr) {
    fail(USMEM_ERROR_INVALID_TYPE, name_of_class(type),
         "() got an unexpected or repeated argument ", short_repr(name),
         "; it takes other, alignment, queue, copy and shareable");
  }
  arguments[found - names.begin()] = value;
}

template <usmem_kind Kind>
PyObject* call_memory_class(PyObject* callable, PyObject* const* args, size_t flags,
                            PyObject* keywords) {
  return guarded<PyObject*>(nullptr, [=] {
    auto* type = reinterpret_cast<PyTypeObject*>(callable);
    const Py_ssize_t count = PyVectorcall_NARGS(flags);
    MemoryArguments arguments = positional_arguments(type, args, count);
    for (Py_ssize_t i = 0; keywords != nullptr && i < tuple_size(keywords); ++i) {
      set_keyword(type, arguments, tuple_item(keywords, i), args[count + i]);
    }
    return construct_memory(type, Kind, arguments);
  });
}

// Subclasses come this way, since they do not inherit the vector call.
template <usmem_kind Kind>
PyObject* new_memory(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  return guarded<PyObject*>(nullptr, [=] {
    MemoryArguments arguments = positional_arguments(type, items_of(args).data(), tuple_size(args));
    if (keywords != nullptr) {
      for (const auto [name, value] : nb::borrow<nb::dict>(keywords)) {
        set_keyword(type, arguments, name.ptr(), value.ptr());
      }
    }
    return construct_memory(type, Kind, arguments);
  });
}

// Not a null slot, which a cdef class that derives from the base would call.
PyObject* refuse_new_memory(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  return guarded<PyObject*>(nullptr, [=]() -> PyObject* {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot create '", name_of_class(type),
         "' instances; use MemoryUSMDevice, MemoryUSMShared or MemoryUSMHost, or a Python "
         "subclass of one");
  });
}

int get_memory_buffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  return guarded(-1, [=] {
    const Memory& memory = memory_of(self).memory;
    // A class that derives from two kinds can have this slot and still hold device memory.
    if (!memory.is_host_accessible()) {
      fail(USMEM_ERROR_EXCHANGE, "the host cannot reach device memory; use copy_to_host()");
    }
    export_to_host(memory);
    return PyBuffer_FillInfo(view, self, memory.pointer(), static_cast<Py_ssize_t>(memory.nbytes),
                             memory.readonly, flags);
  });
}

Py_ssize_t memory_length(PyObject* self) {
  return static_cast<Py_ssize_t>(memory_of(self).memory.nbytes);
}

PyObject* slice_memory(PyObject* object, PyObject* index) {
  return guarded<PyObject*>(nullptr, [=] {
    if (!PySlice_Check(index)) {
      fail(USMEM_ERROR_INVALID_TYPE, "memory takes a slice such as m[a:b], not ", class_name(index),
           "; read single bytes through memoryview() or tobytes()");
    }
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(index, &start, &stop, &step) != 0) nb::raise_python_error();
    if (step != 1) {
      fail(USMEM_ERROR_INVALID_VALUE, "a slice of memory must have step 1, not ", step,
           "; usmem.Array takes strides");
    }
    const Py_ssize_t length = PySlice_AdjustIndices(memory_length(object), &start, &stop, step);
    const PyMemory& self = memory_of(object);
    return to_python(self.memory.slice(start, length), self.reference).release().ptr();
  });
}

template <class Function>
PyType_Slot type_slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

PyTypeObject* make_memory_type(const char* name, const char* doc, unsigned flags,
                               std::vector<PyType_Slot> slots) {
  slots.push_back(type_slot(Py_tp_dealloc, destroy_memory));
  slots.push_back({Py_tp_doc, const_cast<char*>(doc)});
  slots.push_back({});
  PyType_Spec spec{name, sizeof(PyMemory), 0, flags, slots.data()};
  nb::object type =
      checked(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(memory_base_type)));
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

template <usmem_kind Kind>
void make_kind_class(nb::module_& module, const char* qualified_name) {
  std::vector slots{type_slot(Py_tp_new, new_memory<Kind>)};
  if (Kind != USMEM_KIND_DEVICE) slots.push_back(type_slot(Py_bf_getbuffer, get_memory_buffer));
#ifdef Py_LIMITED_API
  constexpr int vectorcall_slot = 82;  // Py_tp_vectorcall, which came with 3.14
  if (Py_Version >= 0x030E0000)
    slots.push_back(type_slot(vectorcall_slot, call_memory_class<Kind>));
#endif
  const char* name = qualified_name + std::string_view(qualified_name).rfind('.') + 1;
  memory_types[Kind] = make_memory_type(qualified_name, signed_doc(name).c_str(),
                                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, std::move(slots));
#ifndef Py_LIMITED_API
  memory_types[Kind]->tp_vectorcall = call_memory_class<Kind>;
#endif
  module.attr(name) = memory_class(Kind);
}

}  // namespace

nb::handle memory_base_class() { return reinterpret_cast<PyObject*>(memory_base_type); }
nb::handle memory_class(usmem_kind kind) { return reinterpret_cast<PyObject*>(memory_types[kind]); }

PyMemory* as_memory(nb::handle object) {
  PyTypeObject* type = Py_TYPE(object.ptr());
  const bool is_ours =
      USM_TYPE_SLOT(type, tp_base) == memory_base_type ||
      (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && PyType_IsSubtype(type, memory_base_type));
  return is_ours ? &memory_of(object.ptr()) : nullptr;
}

nb::object memory_instance(PyTypeObject* type, Memory memory) {
  return nb::steal(new_memory_object(type, std::move(memory)));
}

nb::object to_python(Memory memory, nb::handle reference) {
  PyTypeObject* type = memory_types[memory.kind()];
  return nb::steal(new_memory_object(type, std::move(memory), reference.ptr()));
}

nb::object host_bytes(Memory memory) {
  return nb::steal(new_memory_object(host_bytes_type, std::move(memory)));
}

Memory spanned_bytes(const Array& array) {
  const Extent extent = extent_of(array.layout);
  // An empty array's offset need not lie within its memory.
  const int64_t start = std::clamp<int64_t>(array.offset + extent.begin, 0,
                                            static_cast<int64_t>(array.memory.nbytes));
  return array.memory.slice(start, extent.size());
}

std::optional<MemorySource> find_memory(nb::handle object) {
  if (const PyMemory* ours = as_memory(object)) return {{ours->memory, ours->reference}};
  if (const Array* array = as_array(object)) return {{spanned_bytes(*array), object}};
  auto view = view_sycl_interface(object, DataFlag::ignored);
  if (!view) return std::nullopt;
  return {{std::move(view->memory), object}};
}

MemorySource memory_from(nb::handle object) {
  if (auto source = find_memory(object)) return std::move(*source);
  fail(USMEM_ERROR_INVALID_VALUE, "an object of type ", class_name(object),
       " has no '__sycl_usm_array_interface__'; usmem.asarray reads the other protocols");
}

void bind_memory(nb::module_& module) {
  memory_parameter_names = {intern("other"), intern("alignment"), intern("queue"), intern("copy"),
                            intern("shareable")};

  static PyMemberDef members[] = {
      {"__weaklistoffset__", T_PYSSIZET, offsetof(PyMemory, weak_references), READONLY}, {}};
  constexpr unsigned abstract = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  memory_base_type = make_memory_type("usmem.memory.Memory", description_of("Memory").text,
                                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                                      {{Py_tp_members, members},
                                       type_slot(Py_tp_new, refuse_new_memory),
                                       type_slot(Py_tp_init, accept_any_arguments),
                                       type_slot(Py_mp_length, memory_length),
                                       type_slot(Py_mp_subscript, slice_memory)});
  module.attr("Memory") = memory_base_class();
  host_bytes_type = make_memory_type("usmem.memory._HostBytes", "Memory as the host sees it.",
                                     abstract, {type_slot(Py_bf_getbuffer, get_memory_buffer)});

  make_kind_class<USMEM_KIND_DEVICE>(module, "usmem.memory.MemoryUSMDevice");
  make_kind_class<USMEM_KIND_SHARED>(module, "usmem.memory.MemoryUSMShared");
  make_kind_class<USMEM_KIND_HOST>(module, "usmem.memory.MemoryUSMHost");
}

}  // namespace usm::py

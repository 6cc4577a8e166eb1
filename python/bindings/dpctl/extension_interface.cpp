// What extensions that are written for dpctl call: the table behind <dpctl_capi.h>, the same
// functions in __pyx_capi__, and the static methods of the .pxd files.
#include <usmem_dpctl_table.h>

#include <atomic>
#include <memory>

#include "dpctl/memory.hpp"
#include "memory/import.hpp"
#include "memory/raw.hpp"
#include "runtime/handles.hpp"
#include "runtime/program.hpp"
#include "support/errors.hpp"
#include "support/interpreter.hpp"

namespace usm::py::for_dpctl {
namespace {

static_assert(int{USMEM_DPCTL_DEVICE} == USMEM_BE_DEVICE &&
              int{USMEM_DPCTL_KERNEL} == USMEM_BE_KERNEL);

usmem_dpctl_table dpctl_table;

// As guarded(), for a thread that may not be attached. An earlier exception stays: it is why this
// call has a null argument.
template <class Result, class Body>
Result or_failed(Result failed, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    const PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_Occurred() == nullptr) set_python_error();
    PyGILState_Release(state);
    return failed;
  }
}

template <class Body>
void* pointer_result(Body body) {
  return or_failed<void*>(nullptr, body);
}

template <class Body>
PyObject* object_result(Body body) {
  return or_failed<PyObject*>(nullptr, [&] { return body().release().ptr(); });
}

void require_class(int type, PyObject* object) {
  PyTypeObject* wanted = dpctl_table.classes[type];
  if (object == nullptr || !PyObject_TypeCheck(object, wanted)) {
    fail(USMEM_ERROR_INVALID_TYPE, "expected a ", name_of_class(wanted), ", not ",
         object ? name_of_class(Py_TYPE(object)) : "a null pointer");
  }
}

template <class Wrapper>
Wrapper& instance(PyObject* object) {
  if (!nb::inst_ready(object)) {
    fail(USMEM_ERROR_INVALID_TYPE, "this ", name_of_class(Py_TYPE(object)),
         " was never initialised");
  }
  return *nb::inst_ptr<Wrapper>(object);
}

PyMemory& memory_instance_of(PyObject* object) {
  require_class(USMEM_DPCTL_MEMORY, object);
  return *reinterpret_cast<PyMemory*>(object);
}

void* reference_of(int type, PyObject* object) {
  return pointer_result([&] {
    require_class(type, object);
    switch (type) {
      case USMEM_DPCTL_DEVICE:
        return dpctl::borrow(instance<PyDevice>(object).device);
      case USMEM_DPCTL_CONTEXT:
        return dpctl::borrow(instance<PyContext>(object).context);
      case USMEM_DPCTL_QUEUE:
        return dpctl::borrow(instance<PyQueue>(object).queue);
      case USMEM_DPCTL_EVENT: {
        auto& self = instance<PyEvent>(object);
        return self.reference.of(dpctl::PlacedEvent{self.event, self.platform});
      }
      case USMEM_DPCTL_PROGRAM:
        return instance<PyProgram>(object).reference.of(instance<PyProgram>(object).program);
      default:
        return instance<PyKernel>(object).reference.of(instance<PyKernel>(object).kernel);
    }
  });
}

void* sycl_object(int type, void* reference) {
  return pointer_result([&] {
    if (dpctl::sycl_object_of(dpctl::resolve(type, reference)) != nullptr) return reference;
    fail(USMEM_ERROR_INVALID_TYPE, "this extension needs a sycl:: object, and this ",
         dpctl::type_name(type),
         " has none; use a device of usmem's SYCL plug-in, which `usmem doctor` lists");
  });
}

PyObject* make_object(int type, void* reference, const char* name) {
  return object_result([&] {
    dpctl::Referent found = dpctl::resolve(type, reference);
    switch (type) {
      case USMEM_DPCTL_DEVICE:
        return to_python(*std::get<Device*>(found));
      case USMEM_DPCTL_CONTEXT:
        return to_python(*std::get<Ref<Context>>(found));
      case USMEM_DPCTL_QUEUE:
        return to_python(*std::get<Ref<Queue>>(found));
      case USMEM_DPCTL_EVENT: {
        const auto& placed = std::get<dpctl::PlacedEvent>(found);
        return nb::cast(PyEvent{placed.event, placed.platform});
      }
      case USMEM_DPCTL_PROGRAM:
        return nb::cast(PyProgram{std::get<Ref<Program>>(found)});
      default:
        return nb::cast(PyKernel{std::get<Ref<Kernel>>(found),
                                 name ? std::optional<std::string>(name) : std::nullopt});
    }
  });
}

PyObject* take_object(int type, void* reference, const char* name) {
  return object_result([&] {
    nb::object made = checked(make_object(type, reference, name));
    dpctl::drop(type, reference);
    return made;
  });
}

void* memory_pointer(PyObject* object) {
  return pointer_result([&] {
    const Memory& memory = memory_instance_of(object).memory;
    void* pointer = required_pointer(memory);
    // An extension orders its own kernels. Waiting for them here would run them one at a time.
    const bool submits_there = dpctl::sycl_object_of(memory.queue) != nullptr;
    wait_for_access(memory, memory.readonly ? Access::read : Access::write,
                    submits_there ? &memory.queue->timeline() : nullptr);
    export_unordered(memory);
    return pointer;
  });
}

void* memory_shared_ptr(PyObject* object) {
  return pointer_result([&]() -> void* {
    PyMemory& self = memory_instance_of(object);
    const std::atomic_ref slot(self.shared_owner);
    std::shared_ptr<void>* earlier = slot.load();
    if (earlier != nullptr || self.reference != nullptr) return earlier;
    auto made = std::make_unique<std::shared_ptr<void>>(std::make_shared<Memory>(self.memory),
                                                        self.memory.pointer());
    return slot.compare_exchange_strong(earlier, made.get()) ? made.release() : earlier;
  });
}

void* memory_context(PyObject* object) {
  return pointer_result([&] {
    return dpctl::borrow(Ref<Context>(memory_instance_of(object).memory.queue->context()));
  });
}

void* memory_queue(PyObject* object) {
  return pointer_result([&] { return dpctl::borrow(memory_instance_of(object).memory.queue); });
}

size_t memory_size(PyObject* object) {
  return or_failed(size_t{0}, [&] { return memory_instance_of(object).memory.nbytes; });
}

Memory viewed_usm(void* pointer, size_t size, void* queue, Owner owner) {
  if (size == 0 || size > PTRDIFF_MAX) {
    fail(USMEM_ERROR_INVALID_VALUE, "the number of bytes must be positive, not ",
         static_cast<ptrdiff_t>(size));
  }
  return view_pointer(*dpctl::resolve<USMEM_BE_QUEUE>(queue), pointer, size, false,
                      std::move(owner));
}

PyObject* make_memory(void* pointer, size_t size, void* queue, PyObject* owner) {
  return object_result([&] {
    if (owner != nullptr && owner != Py_None) {
      return to_python(viewed_usm(pointer, size, queue, owner_of(owner)), owner);
    }
    // This view checks the range before the pointer changes hands, and holds an allocation of ours.
    Memory view = viewed_usm(pointer, size, queue, {});
    if (take_raw(pointer)) return to_python(std::move(view));
    Owner freeing = dpctl::own_sycl_allocation(view.queue->context(), pointer);
    return to_python(viewed_usm(pointer, size, queue, std::move(freeing)));
  });
}

void delete_extension_owner(void* owner) { delete static_cast<Owner*>(owner); }

PyObject* make_owned_memory(void* pointer, size_t size, void* queue, void (*release)(void*),
                            void* owner) {
  return object_result([&] {
    // The owner's destructor is the extension's, and may touch Python.
    Owner held = attached_owner<delete_extension_owner>(new Owner(owner, release));
    return to_python(viewed_usm(pointer, size, queue, std::move(held)));
  });
}

int pointer_type(void* pointer, void* context) {
  return or_failed(
      -1, [&] { return query_pointer(*dpctl::resolve<USMEM_BE_CONTEXT>(context), pointer).kind; });
}

PyObject* pointer_device(void* pointer, void* context) {
  return object_result([&] {
    Device* device = query_pointer(*dpctl::resolve<USMEM_BE_CONTEXT>(context), pointer).device;
    if (device == nullptr) fail(USMEM_ERROR_INVALID_VALUE, pointer, " is not of this context");
    return to_python(*device);
  });
}

void release_later(void* object) {
  release_attached([](void* held) { Py_DECREF(static_cast<PyObject*>(held)); }, object);
}

// How Cython passes a method's one optional argument; the pointer is null if it is left out.
template <class T>
struct CythonDefault {
  int count;
  T value;
};

PyObject* queue_from_context_and_device(PyObject* context, PyObject* device,
                                        const CythonDefault<int>* properties) {
  return object_result([&] {
    require_class(USMEM_DPCTL_CONTEXT, context);
    require_class(USMEM_DPCTL_DEVICE, device);
    const uint32_t bits = dpctl::queue_properties(properties ? properties->value : 0);
    return to_python(*creating(Creating::queue, [&] {
      return Queue::create(*instance<PyContext>(context).context,
                           *instance<PyDevice>(device).device, bits);
    }));
  });
}

PyObject* memory_from_pointer(void* pointer, Py_ssize_t size, void* queue,
                              const CythonDefault<PyObject*>* owner) {
  return make_memory(pointer, static_cast<size_t>(size), queue, owner ? owner->value : nullptr);
}

// Cython wants a table on each class that has C methods. It reads only those with defaults there.
void add_cython_tables() {
  static auto* queue_methods = &queue_from_context_and_device;
  static auto* memory_methods = &memory_from_pointer;
  for (int type = USMEM_DPCTL_DEVICE; type < USMEM_DPCTL_CLASS_COUNT; ++type) {
    const void* methods = type < USMEM_DPCTL_MEMORY ? static_cast<void*>(&queue_methods)
                                                    : static_cast<void*>(&memory_methods);
    nb::handle(dpctl_table.classes[type]).attr("__pyx_vtable__") = nb::capsule(methods);
  }
}

// Cython names each capsule for its function's type, and whoever imports one checks that name.
nb::dict cython_exports() {
  nb::dict exports;
  const auto add = [&](const char* name, const char* type, auto* function) {
    exports[name] = nb::capsule(reinterpret_cast<void*>(function), type);
  };
#define USM_GET(Class, Name, type)                                                                 \
  add(                                                                                             \
      "Sycl" #Class "_Get" #Name "Ref", "DPCTLSycl" #Name "Ref (struct PySycl" #Class "Object *)", \
      +[](PyObject* object) { return reference_of(type, object); })
#define USM_GET_AND_MAKE(Class, Name, type)                                            \
  USM_GET(Class, Name, type);                                                          \
  add(                                                                                 \
      "Sycl" #Class "_Make", "struct PySycl" #Class "Object *(DPCTLSycl" #Name "Ref)", \
      +[](void* reference) { return make_object(type, reference, nullptr); })
  USM_GET_AND_MAKE(Device, Device, USMEM_DPCTL_DEVICE);
  USM_GET_AND_MAKE(Context, Context, USMEM_DPCTL_CONTEXT);
  USM_GET_AND_MAKE(Queue, Queue, USMEM_DPCTL_QUEUE);
  USM_GET_AND_MAKE(Event, Event, USMEM_DPCTL_EVENT);
  USM_GET_AND_MAKE(Program, KernelBundle, USMEM_DPCTL_PROGRAM);
  USM_GET_AND_MAKE(KernelBundle, KernelBundle, USMEM_DPCTL_PROGRAM);
  USM_GET(Kernel, Kernel, USMEM_DPCTL_KERNEL);
#undef USM_GET_AND_MAKE
#undef USM_GET
  add(
      "SyclKernel_Make", "struct PySyclKernelObject *(DPCTLSyclKernelRef, char const *)",
      +[](void* reference, const char* name) {
        return make_object(USMEM_DPCTL_KERNEL, reference, name ? name : "default_name");
      });
  add("Memory_GetUsmPointer", "DPCTLSyclUSMRef (struct Py_MemoryObject *)", memory_pointer);
  add("Memory_GetOpaquePointer", "void *(struct Py_MemoryObject *)", memory_shared_ptr);
  add("Memory_GetContextRef", "DPCTLSyclContextRef (struct Py_MemoryObject *)", memory_context);
  add("Memory_GetQueueRef", "DPCTLSyclQueueRef (struct Py_MemoryObject *)", memory_queue);
  add("Memory_GetNumBytes", "size_t (struct Py_MemoryObject *)", memory_size);
  add("Memory_Make", "PyObject *(DPCTLSyclUSMRef, size_t, DPCTLSyclQueueRef, PyObject *)",
      make_memory);
  return exports;
}

PyTypeObject* class_of(nb::handle type) { return reinterpret_cast<PyTypeObject*>(type.ptr()); }

void bind(nb::module_& module) {
  dpctl_table = {
      .size = sizeof(usmem_dpctl_table),
      .classes = {nullptr, class_of(nb::type<PyDevice>()), class_of(nb::type<PyContext>()),
                  class_of(nb::type<PyQueue>()), class_of(nb::type<PyEvent>()),
                  class_of(nb::type<PyProgram>()), class_of(nb::type<PyKernel>()),
                  class_of(memory_base_class()), class_of(memory_class(USMEM_KIND_DEVICE)),
                  class_of(memory_class(USMEM_KIND_SHARED)),
                  class_of(memory_class(USMEM_KIND_HOST))},
      .reference = reference_of,
      .sycl_object = sycl_object,
      .make = make_object,
      .take = take_object,
      .memory_pointer = memory_pointer,
      .memory_shared_ptr = memory_shared_ptr,
      .memory_context = memory_context,
      .memory_queue = memory_queue,
      .memory_size = memory_size,
      .make_memory = make_memory,
      .make_owned_memory = make_owned_memory,
      .pointer_type = pointer_type,
      .pointer_device = pointer_device,
      .release_later = release_later};
  module.attr("_DPCTL_C_API") = nb::capsule(&dpctl_table, USMEM_DPCTL_CAPSULE);
  module.attr("__pyx_capi__") = cython_exports();
  add_cython_tables();
  for (int type = USMEM_DPCTL_DEVICE; type < USMEM_DPCTL_MEMORY; ++type) {
    const auto address = [type](nb::handle self) {
      void* reference = reference_of(type, self.ptr());
      if (reference == nullptr) nb::raise_python_error();
      return reinterpret_cast<uintptr_t>(reference);
    };
    add_method(dpctl_table.classes[type], "addressof_ref", address);
  }
}

}  // namespace
}  // namespace usm::py::for_dpctl

namespace usm::py {

void bind_dpctl_extension_interface(nb::module_& module) { for_dpctl::bind(module); }

}  // namespace usm::py

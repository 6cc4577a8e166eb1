// Adopts PyOpenCL's objects and raw OpenCL handles, and views its arrays.
// usmem/_pyopencl.py goes the other way.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "array/arguments.hpp"
#include "array/viewing.hpp"
#include "device/discovery.hpp"
#include "dpctl/memory.hpp"
#include "exchange/dlpack/places.hpp"
#include "memory/import.hpp"
#include "runtime/handles.hpp"
#include "support/errors.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// Interned, because every object that asarray is given passes through here.
PyObject* pyopencl_module_name;

bool is_pyopencl(nb::handle object, const char* name) {
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), pyopencl_module_name);
  if (module == nullptr) return false;
  const nb::object type = optional_attribute(module, name);
  return type.is_valid() && PyType_Check(type.ptr()) && nb::isinstance(object, type);
}

void* int_ptr_of(nb::handle object) {
  return reinterpret_cast<void*>(integer_from(object.attr("int_ptr"), "int_ptr"));
}

// Null if the address is not readable: the kernel reports that where a load would crash.
void* read_pointer_at(const void* address) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) nb::raise("cannot open a pipe to check an OpenCL handle");
  void* value = nullptr;
  if (write(ends[1], address, sizeof value) != sizeof value ||
      read(ends[0], &value, sizeof value) != sizeof value) {
    value = nullptr;
  }
  close(ends[0]);
  close(ends[1]);
  return value;
}

// Each OpenCL object starts with the address of its runtime's table, whose second entry is
// clGetPlatformInfo. A number that is no handle at all must not reach a runtime.
bool is_opencl_object(const void* handle) {
  auto* table = static_cast<void**>(read_pointer_at(handle));
  void* entry = table != nullptr ? read_pointer_at(table + 1) : nullptr;
  Dl_info library{};
  return entry != nullptr && dladdr(entry, &library) != 0 &&
         dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "clGetExtensionFunctionAddress");
}

// The handle of a PyOpenCL object of this class, or a raw one; else null.
void* opencl_handle(nb::handle object, const char* pyopencl_class) {
  if (is_pyopencl(object, pyopencl_class)) return int_ptr_of(object);
  if (!PyLong_CheckExact(object.ptr())) return nullptr;
  void* raw = PyLong_AsVoidPtr(object.ptr());
  PyErr_Clear();
  return is_opencl_object(raw) ? raw : nullptr;
}

Device* adopt_opencl_device(nb::handle object) {
  if (!is_pyopencl(object, "Device")) return nullptr;
  return &usm::adopt_device(USMEM_API_OPENCL, int_ptr_of(object));
}

Ref<Context> adopt_opencl_context(nb::handle object) {
  void* handle = opencl_handle(object, "Context");
  return handle != nullptr ? Context::adopt(USMEM_API_OPENCL, handle) : nullptr;
}

Ref<Queue> adopt_opencl_queue(nb::handle object) {
  void* handle = opencl_handle(object, "CommandQueue");
  return handle != nullptr ? Queue::adopt(USMEM_API_OPENCL, handle) : nullptr;
}

std::optional<Event> adopt_opencl_event(nb::handle object) {
  if (!is_pyopencl(object, "Event")) return std::nullopt;
  return Event::adopt(USMEM_API_OPENCL, int_ptr_of(object));
}

Ref<Queue> first_queue_of(nb::handle pyopencl_context) {
  const Ref<Context> context = Context::adopt(USMEM_API_OPENCL, int_ptr_of(pyopencl_context));
  return Queue::for_device(*context, *context->devices().front());
}

// All the bytes of a PyOpenCL buffer or SVM allocation.
Memory view_pyopencl_data(nb::handle data, Queue& queue) {
  const nb::object exported = optional_attribute(data, "_usmem_memory");
  if (const PyMemory* ours = exported.is_valid() ? as_memory(exported) : nullptr) {
    Memory memory = ours->memory;
    if (&memory.queue->context() == &queue.context()) memory.queue = queue;
    return memory;
  }
  const int64_t size = integer_from(data.attr("size"), "size");
  if (is_pyopencl(data, "SVMPointer")) {
    auto* start = reinterpret_cast<void*>(integer_from(data.attr("svm_ptr"), "svm_ptr"));
    return view_address(queue, {start, 0, start, USMEM_KIND_DEVICE}, size, false, owner_of(data));
  }
  const ForeignArray bytes{{dl::opencl, 0}, {int_ptr_of(data), 0}, dense_layout({size}, 1)};
  return view_foreign(bytes, owner_of(data), &queue).memory;
}

Array view_pyopencl_array(nb::handle array) {
  const nb::object their_queue = array.attr("queue");
  const Ref<Queue> queue =
      their_queue.is_none() ? first_queue_of(array.attr("context")) : queue_from(their_queue);
  const DType dtype = dtype_from(array.attr("dtype"));
  Layout layout{dims_from(array.attr("shape"), "shape"),
                dims_from(array.attr("strides"), "strides"),
                integer_from(array.attr("dtype").attr("itemsize"), "itemsize")};
  if (checked_extent(layout).size() == 0) {
    return view_array(allocate(*queue, USMEM_KIND_DEVICE, 0), 0, std::move(layout), dtype);
  }
  Array view = view_array(view_pyopencl_data(array.attr("base_data"), *queue),
                          integer_from(array.attr("offset"), "offset"), std::move(layout), dtype);
  // PyOpenCL lists the writes that are pending on an array, whichever queue they are on.
  for (const Event& event : events_from(array.attr("events"))) queue->order_after(event);
  note_producer_work(view.memory);
  return view;
}

std::optional<Array> view_pyopencl(nb::handle object) {
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(), pyopencl_module_name);
  if (module == nullptr) return std::nullopt;
  const nb::object arrays = optional_attribute(module, "array");
  if (arrays.is_valid() && nb::isinstance(object, arrays.attr("Array"))) {
    return view_pyopencl_array(object);
  }
  if (!is_pyopencl(object, "MemoryObjectHolder")) return std::nullopt;
  const Memory memory = view_pyopencl_data(object, *first_queue_of(object.attr("context")));
  return own_array(to_python(memory));
}

// Exports the bytes that an array spans. Returns them as a memory object, the offset of element
// zero in them, and their cl_mem and origin, which are 0 for memory that has a pointer.
nb::tuple export_to_opencl(nb::handle object) {
  const Array array = array_of_self(object);
  Queue& queue = array.queue();
  const Extent extent = extent_of(array.layout);
  const Memory memory =
      array.memory.slice(extent.size() == 0 ? 0 : array.offset + extent.begin, extent.size());
  if (memory.readonly) {
    fail(USMEM_ERROR_EXCHANGE, "PyOpenCL has no read-only arrays; export x.copy()");
  }
  const Address address = memory.address();
  if (address.pointer != nullptr && memory.kind() == USMEM_KIND_HOST &&
      queue.device().number("kernels_copy_host_memory").value_or(0) != 0) {
    fail(USMEM_ERROR_EXCHANGE, "host memory on ", queue.device().label(),
         " is a mapped buffer, which kernels cannot address; export "
         "usmem.asarray(x, usm_type='device')");
  }
  export_to_queue(memory, queue);
  const void* buffer =
      address.pointer != nullptr
          ? nullptr
          : queue.backend().native(USMEM_BE_BUFFER, address.base, USMEM_API_OPENCL);
  return nb::make_tuple(to_python(memory), -extent.begin, be::handle_number(buffer),
                        buffer != nullptr ? address.offset : 0);
}

// Gives a class `int_ptr`, as PyOpenCL's have. It is no attribute of another back end's objects.
template <class Wrapper, class Native>
void define_int_ptr(Native native) {
  bound_class<Wrapper>().def_prop_ro("int_ptr", [native](const Wrapper& self) {
    try {
      return be::handle_number(native(self));
    } catch (const Error& error) {
      if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
      raise(unavailable_error(), "there is no OpenCL handle: ", error.what());
    }
  });
}

void* native_opencl_event(const PyEvent& self) {
  const Marker* marker = self.event.marker();
  if (marker == nullptr) fail(USMEM_ERROR_UNSUPPORTED, "the work was complete when it returned");
  return marker->backend().native(USMEM_BE_EVENT, marker->handle(), USMEM_API_OPENCL);
}

}  // namespace

void bind_pyopencl(nb::module_& module) {
  pyopencl_module_name = intern("pyopencl");
  add_adopter({adopt_opencl_device, adopt_opencl_context, adopt_opencl_queue, adopt_opencl_event});
  add_viewer(view_pyopencl);

  define_int_ptr<PyDevice>([](const PyDevice& self) {
    return self.device->backend().native(USMEM_BE_DEVICE, self.device->handle(), USMEM_API_OPENCL);
  });
  define_int_ptr<PyContext>([](const PyContext& self) {
    const Context& context = *self.context;
    return context.backend().native(USMEM_BE_CONTEXT, context.handle(), USMEM_API_OPENCL);
  });
  define_int_ptr<PyQueue>(
      [](const PyQueue& self) { return self.queue->share_native(USMEM_API_OPENCL); });
  define_int_ptr<PyEvent>(native_opencl_event);

  module.def("export_to_opencl", export_to_opencl);
  const auto to_pyopencl = [](nb::handle self) {
    return nb::module_::import_("usmem._pyopencl").attr("to_pyopencl")(self);
  };
  for (const nb::handle type : {nb::type<PyDevice>(), nb::type<PyContext>(), nb::type<PyQueue>(),
                                nb::type<PyEvent>(), array_class(), memory_base_class()}) {
    add_method(type, "to_pyopencl", to_pyopencl);
  }
}

}  // namespace usm::py

// The table behind <usmem/python.h>.
#include <usmem/python.h>

#include "array/array.hpp"
#include "array/viewing.hpp"
#include "capi/handles.hpp"
#include "dpctl/memory.hpp"
#include "memory/import.hpp"
#include "memory/raw.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"

namespace usm::py::extension {
namespace {

template <class Body>
int status_from(Body body) {
  return guarded(-1, [&] {
    body();
    return 0;
  });
}

template <class Body>
PyObject* object_from(Body body) {
  return guarded<PyObject*>(nullptr, [&] { return body().release().ptr(); });
}

int is_memory(PyObject* object) { return object != nullptr && as_memory(object) != nullptr; }

int view_memory(PyObject* object, usmem_py_view* out) {
  return status_from([&] {
    usmem_py_view& view = capi::need(out, "out");
    const PyMemory* source = as_memory(&capi::need(object, "object"));
    if (source == nullptr) {
      raise(PyExc_TypeError, "expected a usmem memory object, not ", class_name(object),
            "; usmem.memory.as_usm_memory makes one");
    }
    const Memory& memory = source->memory;
    export_to_host(memory);
    view = {.pointer = memory.pointer(),
            .size = memory.nbytes,
            .kind = memory.kind(),
            .readonly = memory.readonly,
            .queue = capi::wrap(memory.queue.get()),
            .context = capi::wrap(&memory.queue->context())};
    capi::put(view.memory, memory);
  });
}

int get_array(PyObject* object, usmem_array* out) {
  return status_from([&] {
    usmem_array& result = capi::need(out, "out");
    std::optional<Array> array = try_view(&capi::need(object, "object"));
    if (!array) raise(PyExc_TypeError, "cannot view a ", class_name(object), " as an array");
    result = capi::wrap(*std::move(array));
  });
}

int get_queue(PyObject* object, usmem_queue* out) {
  return status_from([&] {
    usmem_queue& result = capi::need(out, "out");
    result = capi::wrap(queue_from(object).leak());
  });
}

int get_event(PyObject* object, usmem_event* out) {
  return status_from([&] {
    capi::need(out, "out");
    std::optional<Event> event = adopt_event(&capi::need(object, "object"));
    if (!event) raise(PyExc_TypeError, "expected an Event, not ", class_name(object));
    capi::put(out, *std::move(event));
  });
}

PyObject* from_pointer(void* pointer, size_t size, usmem_queue queue, PyObject* owner) {
  return object_from([&] {
    Queue& on = capi::get(queue);
    if (owner != nullptr && owner != Py_None) {
      return to_python(view_pointer(on, pointer, size, false, owner_of(owner)), owner);
    }
    // The view holds the allocation, so the reference that usmem_malloc kept can go.
    nb::object memory = to_python(view_pointer(on, pointer, size, false, {}));
    if (!take_raw(pointer)) {
      fail(USMEM_ERROR_INVALID_VALUE, pointer,
           " is not from usmem_malloc, so usmem cannot free it; pass an owner that does");
    }
    return memory;
  });
}

const usmem_py_table table{
    .size = sizeof(usmem_py_table),
    .is_memory = is_memory,
    .view_memory = view_memory,
    .get_array = get_array,
    .get_queue = get_queue,
    .from_pointer = from_pointer,
    .from_memory =
        [](const usmem_memory* memory) {
          return object_from([&] { return to_python(capi::get(memory)); });
        },
    .from_array =
        [](usmem_array array) { return object_from([&] { return to_python(capi::get(array)); }); },
    .from_queue =
        [](usmem_queue queue) { return object_from([&] { return to_python(capi::get(queue)); }); },
    .from_event =
        [](usmem_event event) { return object_from([&] { return to_python(capi::get(event)); }); },
    .set_error = [](usmem_status status,
                    const char* message) { PyErr_SetString(exception_for(status), message); },
    .get_event = get_event,
};

}  // namespace
}  // namespace usm::py::extension

namespace usm::py {

void bind_extension_table(nb::module_& module) {
  module.attr("_C_API") = nb::capsule(&extension::table, USMEM_PY_CAPSULE);
}

}  // namespace usm::py

// Conversions between Python objects and the runtime's handles.
#include "device/discovery.hpp"
#include "runtime/handle_class.hpp"

namespace usm::py {
namespace {

PyObject* instance_name(PyObject* self, void*) {
  return guarded<PyObject*>(nullptr, [self] {
    const nb::object name = nb::handle(self).type().attr("__name__");
    return make_str(concat("Sycl", text_of(name))).release().ptr();
  });
}

}  // namespace

const PyType_Slot* named_instance_slots() {
  static PyGetSetDef members[] = {{"__name__", instance_name}, {}};
  static const PyType_Slot slots[] = {{Py_tp_getset, members}, {}};
  return slots;
}

nb::object enum_member(const char* enumeration, std::string_view name) {
  return nb::module_::import_("usmem.enum_types").attr(enumeration)[make_str(name)];
}

void* native_or_null(const Backend& backend, int32_t type, Handle object, usmem_api api) {
  if (!backend.has(&usmem_backend::native)) return nullptr;
  try {
    return backend.native(type, object, api);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
    return nullptr;
  }
}

nb::object to_python(Platform& platform) { return nb::cast(PyPlatform{&platform}); }
nb::object to_python(Device& device) { return nb::cast(PyDevice{&device}); }
nb::object to_python(Context& context) { return nb::cast(PyContext{context}); }
nb::object to_python(Queue& queue) { return nb::cast(PyQueue{queue}); }

nb::object to_python(Event event, const Queue* queue, std::vector<Event> depends) {
  return nb::cast(
      PyEvent{std::move(event), queue ? &queue->device().platform() : nullptr, std::move(depends)});
}

Ref<Queue> optional_queue_from(nb::handle argument) {
  if (!argument.is_valid() || argument.is_none()) return nullptr;
  if (const auto* ours = unwrap<PyQueue>(argument)) return ours->queue;
  if (const auto* ours = unwrap<PyDevice>(argument)) return default_queue_of(*ours->device);
  if (PyUnicode_Check(argument.ptr())) return default_queue_of(select_device(text_of(argument)));
  if (Ref<Queue> queue = adopt_queue(argument)) return queue;
  if (Device* device = adopt_device(argument)) return default_queue_of(*device);
  fail(USMEM_ERROR_INVALID_TYPE,
       "expected a Queue, a Device, a filter string, or another library's queue or stream, not ",
       class_name(argument));
}

Ref<Queue> queue_from(nb::handle argument) {
  if (!argument.is_valid() || argument.is_none()) return default_queue_of(default_device());
  return optional_queue_from(argument);
}

Device& device_from(nb::handle argument) {
  if (!argument.is_valid() || argument.is_none()) return default_device();
  if (const auto* ours = unwrap<PyDevice>(argument)) return *ours->device;
  if (PyUnicode_Check(argument.ptr())) return select_device(text_of(argument));
  if (Device* device = adopt_device(argument)) return *device;
  fail(USMEM_ERROR_INVALID_TYPE, "expected a Device, a filter string such as 'gpu', or None, not ",
       class_name(argument));
}

std::vector<Event> events_from(nb::handle argument) {
  std::vector<Event> events;
  if (!argument.is_valid() || argument.is_none()) return events;
  const auto add = [&events](nb::handle object) {
    if (const auto* ours = unwrap<PyEvent>(object)) {
      events.push_back(ours->event);
      return true;
    }
    auto adopted = adopt_event(object);
    if (adopted) events.push_back(std::move(*adopted));
    return adopted.has_value();
  };
  if (!is_list_or_tuple(argument) && add(argument)) return events;
  if (!PySequence_Check(argument.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "expected an Event or a sequence of them, not ",
         class_name(argument));
  }
  for (nb::handle item : argument) {
    if (!add(item)) {
      fail(USMEM_ERROR_INVALID_TYPE, "expected a sequence of Event objects, but item ",
           events.size(), " is of type ", class_name(item));
    }
  }
  return events;
}

}  // namespace usm::py

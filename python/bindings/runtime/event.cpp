// Event.
#include "device/discovery.hpp"
#include "runtime/handle_class.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

PyEvent event_from(nb::handle argument) {
  if (argument.is_none()) return {};
  if (const auto* ours = unwrap<PyEvent>(argument)) return *ours;
  if (auto event = adopt_event(argument)) return {std::move(*event)};
  fail(USMEM_ERROR_INVALID_TYPE, "Event takes an event's capsule or another library's event, not ",
       short_repr(argument));
}

const Platform& platform_of_event(const PyEvent& self) {
  if (self.platform) return *self.platform;
  if (const Marker* marker = self.event.marker()) {
    for (const Platform* platform : all_platforms()) {
      if (platform->backend == &marker->backend()) return *platform;
    }
  }
  return default_device().platform();
}

// Null unless the event belongs to a SYCL device. Work that the host did on that device's behalf
// has no sycl::event, so it is waited for and a complete one stands for it.
void* sycl_event_of(const PyEvent& self) {
  const Platform& platform = platform_of_event(self);
  const Backend& backend = *platform.backend;
  if (platform.devices.empty() ||
      !native_or_null(backend, USMEM_BE_DEVICE, platform.devices[0]->handle(), USMEM_API_SYCL)) {
    return nullptr;
  }
  const Marker* marker = self.event.marker();
  const bool is_native = marker != nullptr && &marker->backend() == &backend;
  if (!is_native) self.event.wait();
  return backend.native(USMEM_BE_EVENT, is_native ? marker->handle() : nullptr, USMEM_API_SYCL);
}

template <int64_t EventTimes::*Time>
int64_t event_time(const PyEvent& self) {
  return self.event.times().*Time;
}

}  // namespace

void bind_event(nb::module_& module) {
  auto type = handle_class<PyEvent>(module, "Event",
                                    "The completion of some work. Event() is already complete.");
  type.def(
      "__init__", [](PyEvent* self, nb::handle arg) { new (self) PyEvent(event_from(arg)); },
      "arg"_a = nb::none());
  type.def(
      "wait",
      [](const PyEvent& self) {
        self.event.wait();
        run_deferred_releases();
      },
      "Returns when the work is complete, and raises if it failed.");
  type.def_static(
      "wait_for",
      [](nb::handle events) {
        for (const Event& event : events_from(events)) event.wait();
        run_deferred_releases();
      },
      "event"_a, "Waits for an event, or for each of a sequence.");
  type.def_prop_ro("is_complete", [](const PyEvent& self) { return self.event.is_complete(); });
  type.def_prop_ro("execution_status", [](const PyEvent& self) {
    return enum_member("event_status_type", self.event.is_complete() ? "complete" : "submitted");
  });
  type.def_prop_ro("backend", [](const PyEvent& self) {
    return enum_member("backend_type", platform_of_event(self).filter_name);
  });
  type.def("get_wait_list", [](const PyEvent& self) {
    nb::list events;
    for (const Event& event : self.depends) events.append(to_python(event));
    return events;
  });
  type.def_prop_ro("profiling_info_submit", event_time<&EventTimes::submitted>);
  type.def_prop_ro("profiling_info_start", event_time<&EventTimes::started>);
  type.def_prop_ro("profiling_info_end", event_time<&EventTimes::ended>);
  type.def("addressof_ref", [](const PyEvent& self) {
    const Marker* marker = self.event.marker();
    return marker ? address_of(marker->backend(), USMEM_BE_EVENT, marker->handle()) : 0;
  });
  type.def("_get_capsule", [](nb::pointer_and_handle<PyEvent> self) {
    return make_capsule(self.h, USMEM_BE_EVENT, sycl_event_of(*self.p));
  });
}

}  // namespace usm::py

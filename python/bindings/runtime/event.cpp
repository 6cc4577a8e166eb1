// Event.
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

dpctl::PlacedEvent placed_event(const PyEvent& self) { return {self.event, self.platform}; }

template <int64_t EventTimes::*Time>
int64_t event_time(const PyEvent& self) {
  return self.event.times().*Time;
}

}  // namespace

void bind_event(nb::module_& module) {
  auto type = handle_class<PyEvent>(module, "Event");
  type.def(
      "__init__", [](PyEvent* self, nb::handle arg) { new (self) PyEvent(event_from(arg)); },
      "arg"_a = nb::none());
  type.def("wait", [](const PyEvent& self) {
    self.event.wait();
    run_deferred_releases();
  });
  type.def_static(
      "wait_for",
      [](nb::handle events) {
        for (const Event& event : events_from(events)) event.wait();
        run_deferred_releases();
      },
      "event"_a);
  type.def_prop_ro("is_complete", [](const PyEvent& self) { return self.event.is_complete(); });
  type.def_prop_ro("execution_status", [](const PyEvent& self) {
    return enum_member("event_status_type", self.event.is_complete() ? "complete" : "submitted");
  });
  type.def_prop_ro("backend", [](const PyEvent& self) {
    return enum_member("backend_type", placed_event(self).home().filter_name);
  });
  type.def("get_wait_list", [](const PyEvent& self) {
    nb::list events;
    for (const Event& event : self.depends) events.append(to_python(event));
    return events;
  });
  type.def_prop_ro("profiling_info_submit", event_time<&EventTimes::submitted>);
  type.def_prop_ro("profiling_info_start", event_time<&EventTimes::started>);
  type.def_prop_ro("profiling_info_end", event_time<&EventTimes::ended>);
  type.def("_get_capsule", [](nb::pointer_and_handle<PyEvent> self) {
    return make_capsule(self.h, USMEM_BE_EVENT, dpctl::sycl_object_of(placed_event(*self.p)));
  });
}

}  // namespace usm::py

// Platforms, devices, contexts, queues and events as Python objects, and as arguments.
#pragma once

#include <vector>

#include "exchange/dpctl/references.hpp"
#include "order/queue.hpp"
#include "support/common.hpp"
#include "support/definitions.hpp"

namespace usm::py {

struct PyPlatform {
  Platform* platform;
};
struct PyDevice {
  Device* device;
};
struct PyContext {
  Ref<Context> context;
};
struct PyQueue {
  Ref<Queue> queue;
};
struct PyEvent {
  Event event;
  const Platform* platform = nullptr;  // null for an event that no queue of ours made
  std::vector<Event> depends;
  dpctl::Loan reference;
};

// To add members from another file: bound_class<PyQueue>().def(...).
template <class Wrapper>
Class<Wrapper> bound_class() {
  return Class<Wrapper>(nb::type<Wrapper>());
}

// Null unless the object is an instance of the wrapper's class.
template <class Wrapper>
Wrapper* unwrap(nb::handle object) {
  Wrapper* wrapper = nullptr;
  return nb::try_cast(object, wrapper, false) ? wrapper : nullptr;
}

nb::object to_python(Platform& platform);
nb::object to_python(Device& device);
nb::object to_python(Context& context);
nb::object to_python(Queue& queue);
// `queue` is where the work was submitted, and `depends` what it was told to wait for.
nb::object to_python(Event event, const Queue* queue = nullptr, std::vector<Event> depends = {});

// A `queue=` argument: a queue; a device or filter string, for its cached queue; or another
// library's queue or stream. None, or a null handle, is the default device's queue.
Ref<Queue> queue_from(nb::handle argument);
// The same, but null for None.
Ref<Queue> optional_queue_from(nb::handle argument);
// None, a device, a filter string, or another library's device.
Device& device_from(nb::handle argument);
// None, one event or a sequence of them; another library's events are adopted.
std::vector<Event> events_from(nb::handle argument);

// Each is null or empty if the object is not of a type that can be adopted. Capsules are consumed.
Device* adopt_device(nb::handle object);
Ref<Context> adopt_context(nb::handle object);
Ref<Queue> adopt_queue(nb::handle object);
std::optional<Event> adopt_event(nb::handle object);

// One library's part in the four functions above. Any member may be null. Add it while binding.
struct Adopter {
  Device* (*device)(nb::handle) = nullptr;
  Ref<Context> (*context)(nb::handle) = nullptr;
  Ref<Queue> (*queue)(nb::handle) = nullptr;
  std::optional<Event> (*event)(nb::handle) = nullptr;
};
void add_adopter(const Adopter& adopter);

}  // namespace usm::py

// Queue: construction, identity and ordering.
#include "order/reaper.hpp"
#include "runtime/handle_class.hpp"
#include "support/errors.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

uint32_t queue_property_bits(nb::handle property) {
  constexpr int64_t known_bits = USMEM_QUEUE_IN_ORDER | USMEM_QUEUE_PROFILING;
  if (PyUnicode_Check(property.ptr())) {
    const std::string_view name = text_of(property);
    if (name == "default") return 0;
    if (name == "in_order") return USMEM_QUEUE_IN_ORDER;
    if (name == "enable_profiling") return USMEM_QUEUE_PROFILING;
  } else if (const auto bits = try_integer(property, "property"); bits && !(*bits & ~known_bits)) {
    return static_cast<uint32_t>(*bits);
  }
  fail(USMEM_ERROR_INVALID_VALUE, "unknown queue property ", short_repr(property),
       "; use 'in_order', 'enable_profiling', 'default', or a list of them");
}

uint32_t queue_properties(nb::handle property) {
  if (!is_list_or_tuple(property)) return queue_property_bits(property);
  uint32_t bits = 0;
  for (nb::handle item : property) bits |= queue_property_bits(item);
  return bits;
}

Ref<Queue> queue_in_context(nb::handle context_object, nb::handle device_object, uint32_t bits) {
  Device* device = adopt_device(device_object);
  const Ref<Context> context = device ? adopt_context(context_object) : nullptr;
  if (!context) {
    fail(USMEM_ERROR_INVALID_TYPE, "Queue with two arguments takes a Context and a Device, not ",
         class_name(context_object), " and ", class_name(device_object));
  }
  return creating(Creating::queue, [&] { return Queue::create(*context, *device, bits); });
}

Ref<Queue> construct_queue(const nb::args& args, nb::handle property) {
  const uint32_t bits = queue_properties(property);
  if (args.size() > 2) {
    fail(USMEM_ERROR_INVALID_TYPE, "Queue takes at most 2 positional arguments, not ", args.size());
  }
  if (args.size() == 2) return queue_in_context(args[0], args[1], bits);

  const nb::object source = args.empty() ? nb::none() : nb::object(args[0]);
  if (source.is_none() || PyUnicode_Check(source.ptr()) || adopt_device(source)) {
    return creating(Creating::queue, [&] {
      Device& device = device_from(source);
      return Queue::create(device.default_context(), device, bits);
    });
  }
  Ref<Queue> queue = adopt_queue(source);
  if (!queue) {
    fail(USMEM_ERROR_INVALID_TYPE,
         "Queue takes a device, a filter string, a context and a device, a queue's capsule, or "
         "another library's queue or stream, not ",
         short_repr(source));
  }
  if ((bits & ~queue->properties()) != 0) {
    fail(USMEM_ERROR_INVALID_VALUE, "property=", short_repr(property),
         " cannot be added to a queue that exists; make a new one with Queue(context, device)");
  }
  return queue;
}

// Null unless the queue belongs to that API.
void* share_queue_as(Queue& queue, usmem_api api) {
  if (!native_or_null(queue.backend(), USMEM_BE_QUEUE, queue.handle(), api)) return nullptr;
  return queue.share_native(api);
}

// A property, so that hasattr() is false on a queue that is no CUDA stream.
nb::object cuda_stream_method(const PyQueue& self) {
  Queue& queue = *self.queue;
  if (!native_or_null(queue.backend(), USMEM_BE_QUEUE, queue.handle(), USMEM_API_CUDA)) {
    raise(unavailable_error(), "a queue on ", queue.device().label(), " is not a CUDA stream");
  }
  return nb::cpp_function([queue = self.queue] {
    return nb::make_tuple(0, reinterpret_cast<uintptr_t>(queue->share_native(USMEM_API_CUDA)));
  });
}

nb::object submit_barrier(const PyQueue& self, nb::handle dependent_events) {
  std::vector<Event> depends = events_from(dependent_events);
  Event event = self.queue->barrier(depends);
  return to_python(std::move(event), self.queue.get(), std::move(depends));
}

nb::object keep_alive_until(const PyQueue& self, nb::handle objects, nb::handle events) {
  Event event = self.queue->barrier(events_from(events));
  if (event.ticket().timeline) release_after({event.ticket()}, owner_of(objects));
  return to_python(std::move(event), self.queue.get());
}

nb::str queue_repr(const PyQueue& self) {
  const uint32_t bits = self.queue->properties();
  return make_str(concat("<usmem.Queue [", self.queue->device().label(),
                         bits & USMEM_QUEUE_IN_ORDER ? ", in_order" : "",
                         bits & USMEM_QUEUE_PROFILING ? ", enable_profiling" : "", "] at ",
                         self.queue.get(), ">"));
}

}  // namespace

void bind_queue(nb::module_& module) {
  auto type = handle_class<PyQueue>(module, "Queue");
  compare_by(type, [](const PyQueue& self) { return self.queue.get(); });
  type.def(
      "__init__",
      [](PyQueue* self, const nb::args& args, nb::handle property) {
        new (self) PyQueue{construct_queue(args, property)};
      },
      "args"_a, "property"_a = "default");

  const auto context = [](const PyQueue& self) { return to_python(self.queue->context()); };
  const auto device = [](const PyQueue& self) { return to_python(self.queue->device()); };
  type.def_prop_ro("context", context).def("get_sycl_context", context);
  type.def_prop_ro("device", device).def("get_sycl_device", device);
  for (const char* name : {"backend", "name", "driver_version"}) {
    type.def_prop_ro(name, [name](const PyQueue& self) {
      return nb::getattr(to_python(self.queue->device()), name);
    });
  }
  type.def_prop_ro("is_in_order", [](const PyQueue& self) {
    return (self.queue->properties() & USMEM_QUEUE_IN_ORDER) != 0;
  });
  type.def_prop_ro("has_enable_profiling", [](const PyQueue& self) {
    return (self.queue->properties() & USMEM_QUEUE_PROFILING) != 0;
  });
  type.def("print_device_info",
           [device](const PyQueue& self) { describe("print_device", device(self)); });
  type.def("__repr__", queue_repr);

  type.def("_get_capsule", [](nb::pointer_and_handle<PyQueue> self) {
    return make_capsule(self.h, USMEM_BE_QUEUE, share_queue_as(*self.p->queue, USMEM_API_SYCL));
  });
  type.def_prop_ro("__cuda_stream__", cuda_stream_method);

  type.def("wait", [](const PyQueue& self) {
    self.queue->wait();
    run_deferred_releases();
  });
  type.def("submit_barrier", submit_barrier, "dependent_events"_a = nb::none());
  type.def("_submit_keep_args_alive", keep_alive_until, "args"_a.none(), "dEvents"_a.none());

  module.def(
      "_cached_queue", [](nb::handle key) { return to_python(*queue_from(key)); }, "key"_a.none());
}

}  // namespace usm::py

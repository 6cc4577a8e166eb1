// Context.
#include "runtime/handle_class.hpp"
#include "support/errors.hpp"

namespace usm::py {
namespace {

Ref<Context> new_context(nb::handle sequence) {
  std::vector<Device*> devices;
  for (nb::handle item : sequence) {
    if (item.is_none()) fail(USMEM_ERROR_INVALID_TYPE, "a context's devices cannot include None");
    devices.push_back(&device_from(item));
  }
  if (devices.empty()) {
    raise(creation_error(Creating::context), "a context needs at least one device");
  }
  return creating(Creating::context, [&] { return Context::create(devices); });
}

Ref<Context> context_from(nb::handle argument) {
  if (is_list_or_tuple(argument)) return new_context(argument);
  if (argument.is_none() || PyUnicode_Check(argument.ptr())) {
    return creating(Creating::context,
                    [&] { return Ref<Context>(device_from(argument).default_context()); });
  }
  if (Device* device = adopt_device(argument)) return device->default_context();
  if (Ref<Context> context = adopt_context(argument)) return context;
  if (!PyCapsule_CheckExact(argument.ptr())) {
    if (const Ref<Queue> queue = adopt_queue(argument)) return queue->context();
  }
  fail(USMEM_ERROR_INVALID_TYPE,
       "Context takes a device, a list of devices, a filter string, a context's capsule, or "
       "another library's context, queue or stream, not ",
       short_repr(argument));
}

}  // namespace

void bind_context(nb::module_& module) {
  auto type = handle_class<PyContext>(module, "Context");
  compare_by(type, [](const PyContext& self) { return self.context.get(); });
  type.def(
      "__init__", [](PyContext* self, nb::handle arg) { new (self) PyContext{context_from(arg)}; },
      "arg"_a = nb::none());
  type.def("get_devices", [](const PyContext& self) { return list_of(self.context->devices()); });
  type.def_prop_ro("device_count",
                   [](const PyContext& self) { return self.context->devices().size(); });
  type.def_prop_ro("platform", [](const PyContext& self) {
    return to_python(self.context->devices().front()->platform());
  });
  type.def("_get_capsule", [](nb::pointer_and_handle<PyContext> self) {
    const Context& context = *self.p->context;
    return make_capsule(
        self.h, USMEM_BE_CONTEXT,
        native_or_null(context.backend(), USMEM_BE_CONTEXT, context.handle(), USMEM_API_SYCL));
  });
  type.def("__repr__", [](const PyContext& self) {
    std::string labels;
    for (const Device* device : self.context->devices()) {
      labels += concat(labels.empty() ? "" : ", ", device->label());
    }
    return make_str(concat("<usmem.Context [", labels, "] at ", self.context.get(), ">"));
  });
}

}  // namespace usm::py

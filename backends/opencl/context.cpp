#include "opencl/context.hpp"

namespace usm::opencl {
namespace {

struct DefaultContexts {
  std::mutex lock;
  std::unordered_map<Device*, Ref<Context>> of_device;
};

Ref<Context> wrap_context(HeldContext native, std::vector<Device*> devices) {
  const Device& first = *devices.at(0);
  for (const Device* device : devices) {
    if (device->model == first.model) continue;
    fail(USMEM_ERROR_INVALID_VALUE, "'", first.name, "' uses ", model_name(first.model),
         " memory and '", device->name, "' uses ", model_name(device->model),
         "; give each its own context, or set USMEM_OPENCL_MEMORY=buffer");
  }
  auto context = make_ref<Context>();
  context->native = std::move(native);
  context->devices = std::move(devices);
  return Context::enrol(context);
}

}  // namespace

Ref<Context> Context::create(std::span<Device* const> devices) {
  std::vector<cl_device_id> ids;
  for (const Device* device : devices) ids.push_back(device->id);
  // The devices imply the platform. Some loaders refuse by name one that they did not find.
  HeldContext native(api.clCreateContext.create(nullptr, static_cast<cl_uint>(ids.size()),
                                                ids.data(), nullptr, nullptr));
  return wrap_context(std::move(native), {devices.begin(), devices.end()});
}

Ref<Context> Context::default_for(Device& device) {
  auto& defaults = immortal<DefaultContexts>();
  const std::lock_guard lock(defaults.lock);
  Ref<Context>& context = defaults.of_device[&device];
  Device* const only = &device;
  if (!context) context = create({&only, 1});
  return context;
}

Ref<Context> Context::adopt(cl_context context) {
  if (Ref<Context> known = find(context)) return known;
  std::vector<Device*> devices;
  for (cl_device_id id : api.clGetContextInfo.list<cl_device_id>(context, CONTEXT_DEVICES)) {
    devices.push_back(&device_for(id));
  }
  api.clRetainContext(context);
  return wrap_context(HeldContext(context), std::move(devices));
}

cl_command_queue Context::service_queue() {
  const std::lock_guard lock(service_lock_);
  if (!service_queue_) {
    service_queue_ =
        HeldQueue(api.clCreateCommandQueue.create(native.get(), devices[0]->id, cl_ulong{0}));
  }
  return service_queue_.get();
}

}  // namespace usm::opencl

#include "contexts.hpp"

#include <algorithm>

#include "beneath.hpp"
#include "devices.hpp"

namespace usm::sycl_be {
namespace {

std::shared_ptr<Context> describe(const sycl::context& native) {
  auto context = std::make_shared<Context>(Context{native});
  for (const sycl::device& device : native.get_devices()) {
    context->devices.push_back(device_of(device));
  }
  if (native.get_backend() == sycl::backend::opencl) {
    context->opencl_context = opencl_context(native);
  }
  return context;
}

// dpctl's choice: the platform's default context for a root device, and none for a sub-device,
// whose own context we keep.
sycl::context default_context(const Device& device) {
  sycl::context shared = device.native.get_platform().khr_get_default_context();
  const std::vector<sycl::device> members = shared.get_devices();
  if (std::ranges::find(members, device.native) != members.end()) return shared;

  static std::mutex mutex;
  static auto* const own = new std::unordered_map<const Device*, sycl::context>;
  const std::lock_guard lock(mutex);
  return own->try_emplace(&device, device.native).first->second;
}

}  // namespace

Context* context_of(const sycl::context& native) {
  return Registry<Context>::open(native, [&] { return describe(native); }).get();
}

std::shared_ptr<Context> describe_if_wide(const sycl::context& native) {
  return native.get_devices().size() > 1 ? describe(native) : nullptr;
}

Device* owner_of(const Context& context, const void* pointer) {
  if (context.devices.size() == 1) return context.devices[0];
  // Among OpenCL sub-devices, get_pointer_device always names the first.
  if (const auto& info = context.devices[0]->opencl_usm.clGetMemAllocInfoINTEL) {
    const auto id = info.get<opencl::cl_device_id>(context.opencl_context, pointer,
                                                   opencl::MEM_ALLOC_DEVICE_INTEL);
    const auto found = std::ranges::find(context.devices, id, &Device::opencl_id);
    if (found != context.devices.end()) return *found;
  }
  return device_of(sycl::get_pointer_device(pointer, context.native));
}

void open_context(const Handle* devices, size_t count, uint32_t flags, Handle* out) {
  *out = checked("make a context", [&] {
    if (flags & USMEM_BE_DEFAULT) return context_of(default_context(as<Device>(devices[0])));
    std::vector<sycl::device> members;
    for (size_t i = 0; i < count; ++i) members.push_back(as<Device>(devices[i]).native);
    return context_of(sycl::context(members));
  });
}

usmem_be_value query_context(const Context& context, std::string_view key) {
  if (key != "devices") fail_unknown_key("context", key);
  return device_list(context.native.get_devices());
}

}  // namespace usm::sycl_be

#include "device/context.hpp"

#include <algorithm>

#include "base/blocking.hpp"
#include "base/weak_table.hpp"
#include "device/discovery.hpp"

namespace usm {

class Context::Remains final : public RefCounted {
 public:
  explicit Remains(Context* context) : context_(context) {}
  ~Remains() override { delete context_; }

 private:
  Context* context_;
};

Ref<Context> Context::create(std::span<Device* const> devices) {
  if (devices.empty()) fail(USMEM_ERROR_INVALID_VALUE, "a context needs at least one device");
  std::vector<Handle> handles;
  for (const Device* device : devices) {
    if (&device->platform() != &devices[0]->platform()) {
      fail(USMEM_ERROR_INVALID_VALUE, devices[0]->label(), " and ", device->label(),
           " are of different platforms, and cannot share a context");
    }
    if (std::find(handles.begin(), handles.end(), device->handle()) == handles.end()) {
      handles.push_back(device->handle());
    }
  }
  const Blocking blocking;
  return wrap(open_handle(devices[0]->backend(), USMEM_BE_CONTEXT, &usmem_backend::open_context,
                          handles.data(), handles.size(), uint32_t{0}));
}

Ref<Context> Context::adopt(usmem_api api, void* native, Device* device) {
  return wrap(adopt_handle(USMEM_BE_CONTEXT, api, native, device));
}

Ref<Context> Context::wrap(OwnedHandle handle) {
  auto& table = immortal<WeakTable<Context>>();
  Handle key = handle.get();
  if (Ref<Context> known = table.find(key)) return known;
  return table.enter(key, Ref<Context>::adopt(new Context(std::move(handle))));
}

Ref<Context> Context::find(Handle handle) { return immortal<WeakTable<Context>>().find(handle); }

std::vector<Ref<Context>> Context::all() { return immortal<WeakTable<Context>>().all(); }

Context::Context(OwnedHandle handle) : handle_(std::move(handle)) {
  for (Handle device : backend().handles(USMEM_BE_CONTEXT, handle_.get(), "devices")) {
    devices_.push_back(&device_of(backend(), device));
  }
}

Context::~Context() = default;

void Context::dispose() noexcept {
  immortal<WeakTable<Context>>().remove(handle(), this);
  const Ref<Remains> remains = make_ref<Remains>(this);
  for (const auto& entry : parts_) entry.second->retire(*remains);
}

bool Context::covers(const Device& device) const {
  return std::find(devices_.begin(), devices_.end(), &device) != devices_.end() ||
         (device.parent() && covers(*device.parent()));
}

void Context::check_covers(const Device& device) const {
  if (covers(device)) return;
  fail(USMEM_ERROR_INVALID_VALUE, device.label(), " is not a device of this context, which is on ",
       devices_.at(0)->label());
}

ContextPart& Context::find_part(const PartKey& key,
                                FunctionRef<std::unique_ptr<ContextPart>()> make) {
  {
    const std::lock_guard guard(parts_lock_);
    if (const auto found = parts_.find(key); found != parts_.end()) return *found->second;
  }
  check_covers(*std::get<Device*>(key));
  std::unique_ptr<ContextPart> part = make();  // outside the lock, since it may call the driver
  const std::lock_guard guard(parts_lock_);
  return *parts_.try_emplace(key, std::move(part)).first->second;
}

std::vector<ContextPart*> Context::parts_of_type(const char* type) {
  std::vector<ContextPart*> found;
  const std::lock_guard guard(parts_lock_);
  for (const auto& [key, part] : parts_) {
    if (std::get<const char*>(key) == type) found.push_back(part.get());
  }
  return found;
}

}  // namespace usm

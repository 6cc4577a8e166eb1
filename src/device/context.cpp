#include "device/context.hpp"

#include <algorithm>
#include <map>

#include "base/blocking.hpp"
#include "base/weak_table.hpp"
#include "copy/device/copy_kernels.hpp"
#include "copy/staging/buffers.hpp"
#include "device/discovery.hpp"
#include "memory/pool/pool.hpp"
#include "order/reaper.hpp"

namespace usm {

struct Context::Parts {
  template <class Part>
  using Table = std::map<std::pair<Device*, int>, std::unique_ptr<Part>>;

  // The part is made outside the lock, since making one may call the driver.
  template <class Part, class... Args>
  Part& find(Table<Part>& table, std::pair<Device*, int> key, Args&&... args) {
    {
      const std::lock_guard guard(lock);
      if (const auto found = table.find(key); found != table.end()) return *found->second;
    }
    auto part = std::make_unique<Part>(std::forward<Args>(args)...);
    const std::lock_guard guard(lock);
    return *table.try_emplace(key, std::move(part)).first->second;
  }

  ShortLock lock;
  Table<Pool> pools;
  Table<Staging> staging;
  Table<CopyKernels> kernels;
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

std::vector<Ref<Context>> Context::all() { return immortal<WeakTable<Context>>().all(); }

Context::Context(OwnedHandle handle) : handle_(std::move(handle)), parts_(new Parts) {
  for (Handle device : backend().handles(USMEM_BE_CONTEXT, handle_.get(), "devices")) {
    devices_.push_back(&device_of(backend(), device));
  }
}

Context::~Context() = default;

void Context::dispose() noexcept {
  immortal<WeakTable<Context>>().remove(handle(), this);
  Owner self(this, [](void* context) { delete static_cast<Context*>(context); });
  if (parts_->pools.empty() && parts_->staging.empty()) return;
  // Left to the background thread, this could break a graph capture that begins after the drop.
  for (const auto& entry : parts_->pools) entry.second->mark_device();
  // Freed blocks may have work pending, and a driver's free may wait for the whole device.
  release_when(
      [this] {
        const std::vector<Pool*> all = pools();
        return std::all_of(all.begin(), all.end(), [](Pool* pool) { return pool->is_settled(); });
      },
      std::move(self));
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

Pool& Context::pool(Device& device, usmem_kind kind) {
  check_covers(device);
  return parts_->find(parts_->pools, {&device, kind}, *this, device, kind);
}

Staging& Context::staging(Device& device) {
  check_covers(device);
  return parts_->find(parts_->staging, {&device, 0}, *this, device);
}

CopyKernels& Context::copy_kernels(Device& device) {
  check_covers(device);
  return parts_->find(parts_->kernels, {&device, 0}, backend(), handle(), device.handle());
}

std::vector<Pool*> Context::pools() {
  std::vector<Pool*> all;
  const std::lock_guard guard(parts_->lock);
  all.reserve(parts_->pools.size());
  for (const auto& entry : parts_->pools) all.push_back(entry.second.get());
  return all;
}

}  // namespace usm

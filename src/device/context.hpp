// A set of devices that share allocations.
#pragma once

#include <memory>

#include "base/ref.hpp"
#include "device/device.hpp"

namespace usm {

class CopyKernels;
class Pool;
class Staging;

// One Context for each back-end handle, so contexts compare by address.
class Context final : public RefCounted {
 public:
  // A new context. The devices must share a platform.
  static Ref<Context> create(std::span<Device* const> devices);
  static Ref<Context> adopt(usmem_api api, void* native, Device* device = nullptr);
  static Ref<Context> wrap(OwnedHandle handle);
  static std::vector<Ref<Context>> all();

  const Backend& backend() const { return handle_.backend(); }
  Handle handle() const { return handle_.get(); }
  const std::vector<Device*>& devices() const { return devices_; }
  // True for its devices and their sub-devices.
  bool covers(const Device& device) const;
  void check_covers(const Device& device) const;

  // These live as long as the context. Each throws if the context does not cover the device.
  Pool& pool(Device& device, usmem_kind kind);
  Staging& staging(Device& device);
  CopyKernels& copy_kernels(Device& device);
  // The pools that have been used so far.
  std::vector<Pool*> pools();

 private:
  struct Parts;

  explicit Context(OwnedHandle handle);
  ~Context() override;
  void dispose() noexcept override;

  OwnedHandle handle_;
  std::vector<Device*> devices_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace usm

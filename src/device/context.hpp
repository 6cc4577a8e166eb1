// A set of devices that share allocations.
#pragma once

#include <map>
#include <memory>

#include "base/function_ref.hpp"
#include "base/lock.hpp"
#include "base/ref.hpp"
#include "device/device.hpp"

namespace usm {

// What a higher layer keeps for one device of a context, such as a pool. It goes with the context.
class ContextPart {
 public:
  virtual ~ContextPart() = default;
  // The context's last reference has gone, and it is destroyed when `remains` is. A part that
  // cannot go yet, or not on this thread, keeps a reference to that. Must not wait.
  virtual void retire(RefCounted& /*remains*/) noexcept {}
};

// One Context for each back-end handle, so contexts compare by address.
class Context final : public RefCounted {
 public:
  // A new context. The devices must share a platform.
  static Ref<Context> create(std::span<Device* const> devices);
  static Ref<Context> adopt(usmem_api api, void* native, Device* device = nullptr);
  static Ref<Context> wrap(OwnedHandle handle);
  // The live context of a back end's handle, or null.
  static Ref<Context> find(Handle handle);
  static std::vector<Ref<Context>> all();

  const Backend& backend() const { return handle_.backend(); }
  Handle handle() const { return handle_.get(); }
  const std::vector<Device*>& devices() const { return devices_; }
  // True for its devices and their sub-devices.
  bool covers(const Device& device) const;
  void check_covers(const Device& device) const;

  // The device's part of this type, which `make` gives at first use. `variant` tells several of one
  // type apart. Throws if the context does not cover the device.
  template <class Part, class Make>
  Part& part(Device& device, int variant, const Make& make) {
    return static_cast<Part&>(find_part({&part_type<Part>, &device, variant}, make));
  }
  // Those that have been made so far.
  template <class Part>
  std::vector<Part*> parts() {
    std::vector<Part*> found;
    for (ContextPart* part : parts_of_type(&part_type<Part>)) {
      found.push_back(static_cast<Part*>(part));
    }
    return found;
  }

 private:
  template <class Part>
  static inline char part_type = 0;  // only its address matters
  using PartKey = std::tuple<const char*, Device*, int>;
  class Remains;

  ContextPart& find_part(const PartKey& key, FunctionRef<std::unique_ptr<ContextPart>()> make);
  std::vector<ContextPart*> parts_of_type(const char* type);

  explicit Context(OwnedHandle handle);
  ~Context() override;
  void dispose() noexcept override;

  OwnedHandle handle_;
  std::vector<Device*> devices_;
  ShortLock parts_lock_;
  std::map<PartKey, std::unique_ptr<ContextPart>> parts_;
};

}  // namespace usm

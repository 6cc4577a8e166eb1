// Platforms and devices. They live as long as the process, and compare by address.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/ref.hpp"
#include "device/backend.hpp"

namespace usm {

class Context;
class Device;

enum class DeviceType : uint8_t { cpu, gpu, accelerator, custom };
const char* device_type_name(DeviceType type);

// "device", "shared", "host" or "unknown".
const char* kind_name(usmem_kind kind);
// Throws unless the name is one of the first three.
usmem_kind parse_kind(std::string_view name);

struct Platform {
  const Backend* backend;
  int64_t id;
  std::string name;
  std::string vendor;
  std::string version;
  std::string filter_name;       // the back end's name in a filter string
  std::vector<Device*> devices;  // its root devices
};

// What hot paths ask of a device; <usmem/backend.h> explains each.
struct DeviceTraits {
  bool runs_on_host = false;
  bool has_pointers = false;
  bool has_only_host_memory = false;
  bool wants_staging = false;
  bool shares_default_queue = false;
  bool has_fp64 = false;
  std::array<bool, 4> has_kind{};
  size_t allocation_alignment = 64;
  size_t memory_size = 0;
  size_t max_allocation = 0;
};

class Device {
 public:
  Device(Platform& platform, Handle handle, Device* parent);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const Backend& backend() const { return *platform_.backend; }
  Handle handle() const { return handle_; }
  Platform& platform() const { return platform_; }
  Device* parent() const { return parent_; }
  Device& root() { return parent_ ? parent_->root() : *this; }
  DeviceType type() const { return type_; }
  const DeviceTraits& traits() const { return traits_; }
  const std::string& name() const { return name_; }

  // "cuda:gpu:0". Throws USMEM_ERROR_INVALID_TYPE for a sub-device. Leaving the back end out
  // starts every back end, since the number then counts their devices too.
  std::string filter_string(bool with_backend = true, bool with_type = true) const;
  // For messages: the filter string, or "a sub-device of" its root's.
  std::string label() const;

  // Throws USMEM_ERROR_UNSUPPORTED, with the back end's reason, if it cannot answer.
  Value query(const char* key) const;
  std::optional<int64_t> number(const char* key) const {
    return backend().number(USMEM_BE_DEVICE, handle_, key);
  }

  // Made at first use, and never destroyed.
  Context& default_context();
  // Belongs to default_queue_of().
  std::atomic<RefCounted*> kept_queue{nullptr};

  // `how` is a USMEM_BE_SPLIT_ value, and `action` a USMEM_BE_PEER_ one.
  std::vector<Device*> split(int32_t how, std::span<const int64_t> values);
  bool peer(const Device& other, int32_t action) const;

 private:
  Platform& platform_;
  Handle handle_;
  Device* parent_;
  DeviceType type_;
  std::string name_;
  DeviceTraits traits_;
  std::atomic<Context*> default_context_{nullptr};
};

}  // namespace usm

// Starts back ends on demand, and lists and chooses their devices.
#pragma once

#include "device/device.hpp"

namespace usm {

struct Filter;

struct BackendReport {
  std::string name;
  const Backend* backend;  // null if it is off
  std::string reason;      // why it is off and what to install; else its notes
  std::vector<Device*> devices;
};

// Where a plug-in's library is. Without this, libusmem_<name>.so is looked for beside the runtime
// and on the loader's path. Call before devices are first listed.
void set_plugin_path(std::string_view backend, std::string path);

// Each of these starts every back end that USMEM_BACKENDS allows.
std::vector<BackendReport> backend_reports();
std::vector<Platform*> all_platforms();
// With a name that a filter string can begin with, it lists and starts only what serves that.
std::vector<Device*> all_devices(const std::string& driver = {});

// Starts only the back ends that can match. Throws USMEM_ERROR_NO_DEVICE with what there is.
Device& select_device(std::string_view filter);
// USMEM_DEVICE, else the device with the highest score. Cached.
Device& default_device();
// The number that makes `filter`, which matches this root device, choose it.
size_t filter_number(const Device& device, const Filter& filter);
int selection_score(const Device& device);
// The built-in CPU, on which ordinary host memory is viewed. It works even when it is not listed.
Device& host_device();

// Throws USMEM_ERROR_NO_DEVICE with the reason if the back end is off.
const Backend& backend_named(std::string_view name);
// The back end that adopts this API's handles. Throws likewise.
const Backend& backend_for(usmem_api api);
// The one Device of a handle, which may be a sub-device that has not been seen yet.
Device& device_of(const Backend& backend, Handle handle, Device* parent = nullptr);
Device& adopt_device(usmem_api api, void* native);
// `device` may be null: see `adopt` in <usmem/backend.h>.
OwnedHandle adopt_handle(int32_t type, usmem_api api, void* native, const Device* device);

}  // namespace usm

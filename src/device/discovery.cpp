#include "device/discovery.hpp"

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "device/backend_list.hpp"
#include "device/filter.hpp"

namespace usm {
namespace {

std::atomic<Device*> chosen_default_device{nullptr};

// The same hardware through the same driver, as served by two back ends. A driver's only platform
// is called whatever each back end likes.
bool are_twins(const Device& one, const Device& other) {
  const std::string& driver = one.platform().filter_name;
  return &one.backend() != &other.backend() && one.name() == other.name() &&
         driver == other.platform().filter_name &&
         (!driver_facts(driver).has_many_platforms || one.platform().name == other.platform().name);
}

// SYCL lists OpenCL devices that have no USM, on which it can allocate nothing.
bool has_memory(const Device& device) {
  return std::ranges::any_of(device.traits().has_kind, std::identity{});
}

// The back ends that can serve devices under this name; all of them if it is empty.
std::vector<BackendSlot*> slots_serving(std::string_view filter_name) {
  std::vector<BackendSlot*> slots;
  for (BackendSlot& slot : backend_slots()) {
    const bool may_serve =
        filter_name.empty() || filter_name == slot.name ||
        std::ranges::find(slot.other_drivers, filter_name) != slot.other_drivers.end();
    if (may_serve && is_allowed(slot)) slots.push_back(&slot);
  }
  return slots;
}

BackendSlot& host_slot() {
  return *std::ranges::find(backend_slots(), true, &BackendSlot::is_host);
}

std::vector<Device*> listed_devices(const std::vector<BackendSlot*>& slots) {
  std::vector<Device*> listed;
  for (BackendSlot* slot : slots) {
    for (Device* device : started(*slot).devices) {
      const auto is_twin = [&](const Device* earlier) { return are_twins(*earlier, *device); };
      const auto twin = std::find_if(listed.begin(), listed.end(), is_twin);
      if (twin == listed.end()) {
        listed.push_back(device);
      } else if (!has_memory(**twin)) {
        *twin = device;
      }
    }
  }
  return listed;
}

// Passing over a back end that a bad setting turned off would put the data on another device.
void check_settings(BackendSlot& slot) {
  if (started(slot).has_bad_setting) fail(USMEM_ERROR_INVALID_VALUE, slot.reason);
}

std::vector<Device*> matching_devices(const Filter& filter,
                                      const std::vector<BackendSlot*>& slots) {
  std::vector<Device*> devices = listed_devices(slots);
  std::erase_if(devices, [&](const Device* device) { return !filter.matches(*device); });
  return devices;
}

Device* best_match(const Filter& filter) {
  const std::vector<BackendSlot*> slots = slots_serving(filter.backend);
  for (BackendSlot* slot : slots) check_settings(*slot);
  const std::vector<Device*> devices = matching_devices(filter, slots);
  if (filter.number) return *filter.number < devices.size() ? devices[*filter.number] : nullptr;
  const auto best = std::max_element(
      devices.begin(), devices.end(),
      [](Device* one, Device* other) { return selection_score(*one) < selection_score(*other); });
  return best == devices.end() ? nullptr : *best;
}

std::string why_off(BackendSlot& slot) {
  return is_allowed(slot) ? started(slot).reason : "USMEM_BACKENDS does not name it";
}

[[noreturn]] void fail_no_match(std::string_view text, const std::vector<Filter>& filters) {
  std::vector<std::string> present;
  std::string reasons;
  for (BackendSlot& slot : backend_slots()) {
    if (slot.started.load() && is_allowed(slot)) {
      for (const Device* device : slot.devices) {
        // Two back ends may serve one device.
        const std::string label = device->label();
        if (std::ranges::find(present, label) == present.end()) present.push_back(label);
      }
    }
    const auto names_it = [&](const Filter& filter) { return filter.backend == slot.name; };
    if (std::any_of(filters.begin(), filters.end(), names_it) &&
        (!is_allowed(slot) || !slot.backend)) {
      reasons += concat("; the ", slot.name, " back end is off: ", why_off(slot));
    }
  }
  fail(USMEM_ERROR_NO_DEVICE, "no device matches '", text, "'", reasons,
       present.empty() ? "" : "; found " + join(present), "; `usmem doctor` says more");
}

Device& choose_default_device() {
  if (const auto filter = environment("USMEM_DEVICE")) {
    try {
      return select_device(*filter);
    } catch (const Error& error) {
      if (error.status() != USMEM_ERROR_NO_DEVICE) throw;
      fail(error.status(), "USMEM_DEVICE: ", error.what());
    }
  }
  // Finding one of these spares loading every other driver.
  for (const BackendFacts& backend : known_backends) {
    if (!backend.has_best_gpus) continue;
    if (Device* best = best_match({std::string(backend.name), DeviceType::gpu})) return *best;
  }
  if (Device* best = best_match({})) return *best;
  fail(USMEM_ERROR_NO_DEVICE,
       "no back end that USMEM_BACKENDS names has a device; add 'builtin', or run `usmem doctor`");
}

}  // namespace

std::vector<BackendReport> backend_reports() {
  const std::vector<Device*> listed = listed_devices(slots_serving(""));
  std::vector<BackendReport> reports;
  for (BackendSlot& slot : backend_slots()) {
    if (!is_allowed(slot) && slot.is_for_tests) continue;
    BackendReport report{std::string(slot.name), is_allowed(slot) ? slot.backend : nullptr,
                         why_off(slot)};
    for (Device* device : listed) {
      if (&device->backend() == report.backend) report.devices.push_back(device);
    }
    reports.push_back(std::move(report));
  }
  std::ranges::sort(reports, {}, &BackendReport::name);
  return reports;
}

std::vector<Platform*> all_platforms() {
  std::vector<Platform*> platforms;
  for (const Device* device : all_devices()) {
    if (std::find(platforms.begin(), platforms.end(), &device->platform()) == platforms.end()) {
      platforms.push_back(&device->platform());
    }
  }
  return platforms;
}

std::vector<Device*> all_devices(const std::string& driver) {
  if (is_allowed(host_slot())) check_settings(host_slot());
  const std::vector<BackendSlot*> slots = slots_serving(driver);
  // A list chooses nothing, so a driver's bad setting need not hide the other devices.
  for (BackendSlot* slot : slots) {
    if (started(*slot).has_bad_setting && !slot->has_warned.exchange(true)) {
      std::fputs(
          concat("usmem: the ", slot->name, " back end is off: ", slot->reason, '\n').c_str(),
          stderr);
    }
  }
  return matching_devices({driver}, slots);
}

Device& select_device(std::string_view filter) {
  const std::vector<Filter> filters = parse_filters(filter);
  for (const Filter& alternative : filters) {
    if (Device* best = best_match(alternative)) return *best;
  }
  fail_no_match(filter, filters);
}

Device& default_device() {
  Device* device = chosen_default_device.load(std::memory_order_acquire);
  if (device == nullptr) {
    device = &choose_default_device();
    chosen_default_device.store(device, std::memory_order_release);
  }
  return *device;
}

size_t filter_number(const Device& device, const Filter& filter) {
  const std::vector<Device*> devices = matching_devices(filter, slots_serving(filter.backend));
  const auto found = std::find_if(devices.begin(), devices.end(), [&](const Device* listed) {
    return listed == &device || are_twins(*listed, device);
  });
  return found - devices.begin();
}

int selection_score(const Device& device) {
  const BackendFacts& backend = backend_slot(device.backend().name());
  if (backend.is_for_tests || !has_memory(device)) return 1;
  constexpr std::array<int, 4> by_type{100, 500, 300, 50};
  return by_type[static_cast<size_t>(device.type())] +
         driver_facts(device.platform().filter_name).preference + backend.preference;
}

Device& host_device() {
  static std::atomic<Device*> known{nullptr};
  if (Device* device = known.load(std::memory_order_acquire)) return *device;
  BackendSlot& slot = host_slot();
  check_settings(slot);
  if (slot.devices.empty()) fail(USMEM_ERROR_NO_DEVICE, "the built-in CPU is off: ", slot.reason);
  known.store(slot.devices[0], std::memory_order_release);
  return *slot.devices[0];
}

const Backend& backend_named(std::string_view name) {
  BackendSlot& slot = backend_slot(name);
  // A back end that runs is not taken away, which also keeps the environment off hot paths.
  if (slot.started.load(std::memory_order_acquire) && slot.backend) return *slot.backend;
  if (!is_allowed(slot) || !started(slot).backend) {
    fail(USMEM_ERROR_NO_DEVICE, "the ", name, " back end is off: ", why_off(slot));
  }
  return *slot.backend;
}

const Backend& backend_for(usmem_api api) {
  for (const BackendFacts& backend : known_backends) {
    if (api != 0 && backend.api == api) return backend_named(backend.name);
  }
  fail(USMEM_ERROR_INVALID_VALUE, api, " is not a USMEM_API_ value");
}

OwnedHandle adopt_handle(int32_t type, usmem_api api, void* native, const Device* device) {
  const Backend& backend = backend_for(api);
  Handle hint = device && &device->backend() == &backend ? device->handle() : nullptr;
  return open_handle(backend, type, &usmem_backend::adopt, type, api, native, hint);
}

Device& adopt_device(usmem_api api, void* native) {
  const Backend& backend = backend_for(api);
  Handle handle = nullptr;
  backend.call(&usmem_backend::adopt, USMEM_BE_DEVICE, api, native, nullptr, &handle);
  return device_of(backend, handle);
}

}  // namespace usm

#include "device/backend_list.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/blocking.hpp"
#include "base/text.hpp"
#include "device/discovery.hpp"
#include "os/library.hpp"

namespace usm {
namespace {

struct Slots {
  Slots() {
    for (size_t i = 0; i < list.size(); ++i)
      static_cast<BackendFacts&>(list[i]) = known_backends[i];
  }
  std::array<BackendSlot, known_backends.size()> list;
};

constinit std::atomic<void (*)()> action_after_start{nullptr};

struct KnownDevices {
  ShortLock lock;
  std::deque<Platform> platforms;
  std::map<std::pair<const Backend*, Handle>, std::unique_ptr<Device>> devices;
};

const usmem_backend& plugin_table(const BackendSlot& slot) {
  const std::string file = concat("libusmem_", slot.name, ".so");
  std::vector<std::string> names{concat(runtime_directory(), '/', file), file};
  if (!slot.plugin_path.empty()) names = {slot.plugin_path};
  usmem_backend_entry table = nullptr;
  try {
    Library(names).bind(table, "usmem_backend_table");
  } catch (const Error& error) {
    const std::string_view why = error.what();
    const bool absent = why.starts_with(names[0] + ": cannot open shared object file");
    fail(USMEM_ERROR_NO_DEVICE, absent ? "the plug-in is not installed" : why,
         "; install it from the usmem source with `pip install ./backends/", slot.name, '`');
  }
  return *table();
}

void start_backend(BackendSlot& slot) {
  exit_patience();  // At exit, a bad value would be found too late.
  const usmem_backend& table = slot.table ? slot.table() : plugin_table(slot);
  const Backend* backend = new Backend(std::string(slot.name), table, slot.is_host);
  slot.backend = backend;
  std::vector<std::string> notes;
  if (auto text = backend->text(USMEM_BE_BACKEND, nullptr, "notes"); text && !text->empty()) {
    notes.push_back(*text);
  }
  for (Handle handle : backend->handles(USMEM_BE_BACKEND, nullptr, "devices")) {
    try {
      Device& device = device_of(*backend, handle);
      device.platform().devices.push_back(&device);
      slot.devices.push_back(&device);
    } catch (const Error& error) {
      notes.push_back(concat("a device was left out: ", error.what()));
    }
  }
  slot.reason = join(notes, "\n");
}

Platform& platform_of(const Backend& backend, Handle device) {
  const auto text = [&](const char* key) {
    return backend.text(USMEM_BE_DEVICE, device, key).value_or("");
  };
  Platform platform{&backend,
                    backend.number(USMEM_BE_DEVICE, device, "platform").value_or(0),
                    text("platform_name"),
                    text("platform_vendor"),
                    text("platform_version"),
                    text("backend")};
  auto& known = immortal<KnownDevices>();
  const std::lock_guard guard(known.lock);
  for (Platform& earlier : known.platforms) {
    if (earlier.backend == &backend && earlier.id == platform.id) return earlier;
  }
  return known.platforms.emplace_back(std::move(platform));
}

}  // namespace

std::span<BackendSlot> backend_slots() { return immortal<Slots>().list; }

BackendSlot& backend_slot(std::string_view name) {
  for (BackendSlot& slot : backend_slots()) {
    if (name == slot.name) return slot;
  }
  std::vector<std::string> names;
  for (const BackendFacts& backend : known_backends) {
    if (!backend.is_for_tests) names.emplace_back(backend.name);
  }
  std::ranges::sort(names);
  const std::string last = names.back();
  names.pop_back();
  fail(USMEM_ERROR_INVALID_VALUE, "'", name, "' is not a back end; USMEM_BACKENDS takes any of ",
       join(names), " and ", last);
}

DriverFacts driver_facts(std::string_view name) {
  const auto* found = std::ranges::find(known_drivers, name, &DriverFacts::name);
  return found == known_drivers.end() ? DriverFacts{name} : *found;
}

bool is_allowed(const BackendSlot& slot) {
  const auto setting = environment("USMEM_BACKENDS");
  if (!setting) return !slot.is_for_tests;
  bool named = false;
  for (const std::string& name : split_words(*setting, ',')) {
    if (!name.empty() && &backend_slot(name) == &slot) named = true;
  }
  return named;
}

BackendSlot& started(BackendSlot& slot) {
  if (slot.started.load(std::memory_order_acquire)) return slot;
  const Blocking blocking;
  const std::lock_guard guard(slot.starting);
  if (slot.started.load()) return slot;
  try {
    start_backend(slot);
  } catch (const std::exception& error) {
    slot.backend = nullptr;
    slot.devices.clear();
    slot.reason = error.what();
    // Every refusal of a setting begins with the variable's name.
    slot.has_bad_setting = slot.reason.starts_with("USMEM_");
  }
  if (const auto action = action_after_start.load()) action();
  slot.started.store(true, std::memory_order_release);
  return slot;
}

void after_each_start(void (*action)()) noexcept { action_after_start.store(action); }

void set_plugin_path(std::string_view backend, std::string path) {
  backend_slot(backend).plugin_path = std::move(path);
}

Device& device_of(const Backend& backend, Handle handle, Device* parent) {
  auto& known = immortal<KnownDevices>();
  {
    const std::lock_guard guard(known.lock);
    const auto found = known.devices.find({&backend, handle});
    if (found != known.devices.end()) return *found->second;
  }
  if (parent == nullptr) {
    const auto above = backend.number(USMEM_BE_DEVICE, handle, "parent_device").value_or(0);
    if (above != 0) parent = &device_of(backend, reinterpret_cast<Handle>(above));
  }
  auto device = std::make_unique<Device>(platform_of(backend, handle), handle, parent);
  const std::lock_guard guard(known.lock);
  return *known.devices.try_emplace({&backend, handle}, std::move(device)).first->second;
}

}  // namespace usm

// The back ends that can exist in this process, each started at most once.
#pragma once

#include "base/lock.hpp"
#include "device/device.hpp"
#include "roster.hpp"

namespace usm {

struct BackendSlot : BackendFacts {
  std::string plugin_path;
  LongLock starting;
  std::atomic<bool> started{false};
  std::atomic<bool> has_warned{false};

  // Fixed once started.
  const Backend* backend = nullptr;
  std::string reason;
  bool has_bad_setting = false;  // it is off, and `reason` names the variable
  std::vector<Device*> devices;
};

// In the order of known_backends.
std::span<BackendSlot> backend_slots();
// Throws if there is no back end of that name.
BackendSlot& backend_slot(std::string_view name);
// A driver that is not known has no preference and one platform.
DriverFacts driver_facts(std::string_view name);
// By USMEM_BACKENDS. Throws if that names something that is no back end.
bool is_allowed(const BackendSlot& slot);
// A failure leaves the back end off, with its reason.
BackendSlot& started(BackendSlot& slot);
// Sets the one action that follows each start, whether or not it succeeded.
void after_each_start(void (*action)()) noexcept;

}  // namespace usm

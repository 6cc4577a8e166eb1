// One suite for every back end. It runs on each device that USMEM_BACKENDS leaves, and by default
// on the test device too.
#pragma once

#include "support/data.hpp"

namespace usm::testing {

inline std::string device_case_name(const ::testing::TestParamInfo<Device*>& info) {
  std::string name = info.param->filter_string();
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

class Conformance : public ::testing::TestWithParam<Device*> {
 protected:
  Device& device() { return *GetParam(); }
  Queue& queue() { return default_queue_of(device()); }
  Ref<Queue> new_queue(uint32_t properties = 0) {
    return Queue::create(device().default_context(), device(), properties);
  }
  Ref<Queue> queue_in_new_context() {
    Device* only = &device();
    return Queue::create(*Context::create({&only, 1}), device());
  }
  std::vector<usmem_kind> kinds() {
    std::vector<usmem_kind> present;
    for (const usmem_kind kind : {USMEM_KIND_DEVICE, USMEM_KIND_SHARED, USMEM_KIND_HOST}) {
      if (device().traits().has_kind[kind]) present.push_back(kind);
    }
    return present;
  }
  // Large enough for several staging chunks, unless the device is a slow simulator.
  size_t large() { return device().traits().memory_size <= 256 * mib ? 300 * kib : 7 * mib; }
};

}  // namespace usm::testing

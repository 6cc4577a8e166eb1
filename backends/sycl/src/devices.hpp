// Lists the runtime's devices, and splits and joins them.
#pragma once

#include "objects.hpp"

namespace usm::sycl_be {

// The most that every OpenCL driver grants.
inline constexpr size_t allocation_alignment = 128;

inline bool is_root(const sycl::device& device) {
  return device.get_info<sycl::info::device::partition_type_property>() ==
         sycl::info::partition_property::no_partition;
}

// Lets `device` use the device memory of `other`. False if it cannot.
bool gain_peer_access(Device& device, Device& other);

// Devices are never released.
Device* device_of(const sycl::device& native);
// In dpctl's order, which filter strings and DLPack's device numbers follow.
const std::vector<Device*>& root_devices();
usmem_be_value device_list(const std::vector<sycl::device>& devices);

void start();
usmem_be_value query_backend(std::string_view key);
usmem_be_value query_device(const Device& device, std::string_view key);

void peer(Handle device, Handle other, int32_t action, int32_t* answer);
void split_device(Handle device, int32_t how, const int64_t* values, size_t count,
                  usmem_be_value* devices);

}  // namespace usm::sycl_be

// OpenCL devices, and the kind of memory that each is used with.
#pragma once

#include <span>

#include "opencl/api.hpp"

namespace usm::opencl {

// Best first.
enum class MemoryModel : uint8_t { usm, fine_svm, coarse_svm, buffer };
const char* model_name(MemoryModel model);

// Lives as long as the process.
struct Device {
  cl_device_id id = nullptr;
  cl_platform_id platform = nullptr;
  Device* parent = nullptr;
  std::string name;
  const char* type = nullptr;  // as in a filter string
  MemoryModel model = MemoryModel::buffer;
  UsmApi usm;
  cl_ulong svm_capabilities = 0;
  bool is_simulator = false;
  bool is_processor = false;  // the host's own, so all of its memory is host memory
  bool is_discrete = false;
  // clSVMFree unmaps a range and then maps over it, whatever another thread put there meanwhile.
  bool has_unsafe_svm = false;
  // PoCL can abort when one kernel runs over grids of different widths at once.
  bool wants_fixed_grid_width = false;
  size_t buffer_alignment = 0;  // of a sub-buffer's origin, in bytes
  size_t max_allocation = 0;

  bool has_kind(usmem_kind kind) const;
  // Without fine-grain sharing, host memory is a mapped buffer, which kernels cannot address.
  bool maps_host_memory() const { return model >= MemoryModel::coarse_svm; }
  bool has_only_host_memory() const { return is_processor && !maps_host_memory(); }
  size_t allocation_alignment() const;
  // USM's CL_DEVICE_*_MEM_CAPABILITIES_INTEL; 0 in the other models.
  cl_ulong usm_capabilities(cl_uint which) const;
};

void discover_devices();
const std::vector<Device*>& root_devices();
// What was left out, and why.
std::string discovery_notes();
// Oclgrind is not thread-safe. True once one of its devices has been seen.
bool needs_one_thread() noexcept;

// Throws USMEM_ERROR_UNSUPPORTED if we cannot use the device.
Device& device_for(cl_device_id id);
std::vector<Device*> split(Device& device, int32_t how, std::span<const int64_t> values);

usmem_be_value query_device(const Device& device, std::string_view key);
usmem_be_value devices_value(const std::vector<Device*>& devices);

}  // namespace usm::opencl

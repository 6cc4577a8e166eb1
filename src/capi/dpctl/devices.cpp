// Platforms, selectors, devices and contexts.
#include <optional>
#include <string>
#include <vector>

#include "capi/dpctl/calls.hpp"
#include "device/discovery.hpp"

using namespace usm::dpctl;
using usm::capi::need;

struct DPCTLPlatformVector {
  std::vector<usm::Platform*> platforms;
};

struct DPCTLOpaqueSyclDeviceSelector {
  std::optional<std::string> filter;  // none for the default device
};

namespace {

DPCTLSyclPlatformRef given_platform(usm::Platform* platform) {
  return static_cast<DPCTLSyclPlatformRef>(give(platform));
}

std::string platform_info(const usm::Platform& platform, size_t verbosity) {
  using usm::concat;
  if (verbosity != 1 && verbosity != 2) return concat(platform.name, ' ', platform.version, '\n');
  std::string text =
      concat("    Name        ", platform.name, "\n    Version     ", platform.version,
             "\n    Vendor      ", platform.vendor, "\n    Backend     ", platform.filter_name,
             "\n    Num Devices ", platform.devices.size(), '\n');
  for (size_t i = 0; verbosity == 2 && i < platform.devices.size(); ++i) {
    const usm::Device& device = *platform.devices[i];
    text += concat("      # ", i, "\n        Name                ", device.name(),
                   "\n        Filter string       ", device.label(), '\n');
  }
  return text;
}

}  // namespace

DPCTLPlatformVectorRef DPCTLPlatform_GetPlatforms() {
  return or_null([] { return new DPCTLPlatformVector{usm::all_platforms()}; });
}

size_t DPCTLPlatformVector_Size(DPCTLPlatformVectorRef vector) {
  return vector ? vector->platforms.size() : 0;
}

DPCTLSyclPlatformRef DPCTLPlatformVector_GetAt(DPCTLPlatformVectorRef vector, size_t index) {
  if (index >= DPCTLPlatformVector_Size(vector)) return nullptr;
  return or_null([&] { return given_platform(vector->platforms[index]); });
}

void DPCTLPlatformVector_Delete(DPCTLPlatformVectorRef vector) { delete vector; }

const char* DPCTLPlatformMgr_GetInfo(DPCTLSyclPlatformRef platform, size_t verbosity) {
  return or_null(
      [&] { return given(platform_info(*resolve<platform_type>(platform), verbosity)); });
}

#define USM_PLATFORM_TEXT(Name, member)                                              \
  const char* DPCTLPlatform_Get##Name(DPCTLSyclPlatformRef platform) {               \
    return or_null([&] { return given(resolve<platform_type>(platform)->member); }); \
  }
USM_PLATFORM_TEXT(Name, name)
USM_PLATFORM_TEXT(Vendor, vendor)
USM_PLATFORM_TEXT(Version, version)

DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter) {
  return or_null([&] { return new DPCTLOpaqueSyclDeviceSelector{&need(filter, "filter")}; });
}

DPCTLSyclDeviceSelectorRef DPCTLDefaultSelector_Create() {
  return or_null([] { return new DPCTLOpaqueSyclDeviceSelector; });
}

DPCTLSyclDeviceSelectorRef DPCTLCPUSelector_Create() { return DPCTLFilterSelector_Create("cpu"); }
DPCTLSyclDeviceSelectorRef DPCTLGPUSelector_Create() { return DPCTLFilterSelector_Create("gpu"); }
DPCTLSyclDeviceSelectorRef DPCTLAcceleratorSelector_Create() {
  return DPCTLFilterSelector_Create("accelerator");
}

void DPCTLDeviceSelector_Delete(DPCTLSyclDeviceSelectorRef selector) { delete selector; }

DPCTLSyclDeviceRef DPCTLDevice_Create() {
  return or_null([] { return given(usmem::Device::get_default()); });
}

DPCTLSyclDeviceRef DPCTLDevice_CreateFromSelector(DPCTLSyclDeviceSelectorRef selector) {
  return or_null([&] {
    const auto& filter = need(selector, "selector").filter;
    return given(filter ? usmem::Device(*filter) : usmem::Device::get_default());
  });
}

DPCTLSyclPlatformRef DPCTLDevice_GetPlatform(DPCTLSyclDeviceRef device) {
  return or_null([&] { return given_platform(&resolve<USMEM_BE_DEVICE>(device)->platform()); });
}

#define USM_DEVICE_TEXT(Name, key)                                   \
  const char* DPCTLDevice_##Name(DPCTLSyclDeviceRef device) {        \
    return or_null([&] { return given(object(device).text(key)); }); \
  }
USM_DEVICE_TEXT(GetName, "name")
USM_DEVICE_TEXT(GetVendor, "vendor")
USM_DEVICE_TEXT(GetDriverVersion, "driver_version")

#define USM_DEVICE_NUMBER(Result, Name, key)                                         \
  Result DPCTLDevice_##Name(DPCTLSyclDeviceRef device) {                             \
    return static_cast<Result>(or_null([&] { return object(device).number(key); })); \
  }
USM_DEVICE_NUMBER(bool, IsCPU, "has_aspect_cpu")
USM_DEVICE_NUMBER(bool, IsGPU, "has_aspect_gpu")
USM_DEVICE_NUMBER(bool, IsAccelerator, "has_aspect_accelerator")
USM_DEVICE_NUMBER(uint32_t, GetMaxComputeUnits, "max_compute_units")
USM_DEVICE_NUMBER(size_t, GetMaxWorkGroupSize, "max_work_group_size")
USM_DEVICE_NUMBER(uint64_t, GetGlobalMemSize, "global_mem_size")
USM_DEVICE_NUMBER(uint64_t, GetLocalMemSize, "local_mem_size")
USM_DEVICE_NUMBER(uint64_t, GetMaxMemAllocSize, "max_mem_alloc_size")

DPCTLSyclContextRef DPCTLContext_Create(DPCTLSyclDeviceRef device, error_handler_callback*, int) {
  return or_null([&] { return given(usmem::Context::create({object(device)})); });
}

DPCTLSyclContextRef DPCTLDeviceMgr_GetCachedContext(DPCTLSyclDeviceRef device) {
  return or_null([&] { return given(usmem::Context::get_default(object(device))); });
}

size_t DPCTLContext_DeviceCount(DPCTLSyclContextRef context) {
  return or_null([&] { return object(context).devices().size(); });
}

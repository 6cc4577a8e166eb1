#include "devices.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "beneath.hpp"

namespace usm::sycl_be {
namespace {

std::filesystem::path runtime_library() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&sycl::sycl_category), &library);
  return std::filesystem::weakly_canonical(library.dli_fname);
}

bool has_usm(const Device* device) {
  return device->native.has(sycl::aspect::usm_device_allocations);
}

// The wheel of Intel's CPU runtime does not register itself with the OpenCL loader.
std::string cpu_runtime_advice() {
  const auto driver = runtime_library().parent_path() / "libintelocl.so";
  if (!std::filesystem::exists(driver))
    return "for a CPU device, run `pip install intel-opencl-rt`";
  return concat("for a CPU device, set OCL_ICD_FILENAMES=", driver.string());
}

std::string notes() {
  std::string text = concat("runtime ", runtime_library().string());
  if (std::ranges::none_of(root_devices(), has_usm)) {
    text += concat("; none of its devices has unified shared memory; ", cpu_runtime_advice());
  }
  return text;
}

sycl::info::partition_affinity_domain affinity_domain(int64_t opencl_bit) {
  using Domain = sycl::info::partition_affinity_domain;
  constexpr Domain domains[] = {Domain::numa,     Domain::L4_cache, Domain::L3_cache,
                                Domain::L2_cache, Domain::L1_cache, Domain::next_partitionable};
  for (size_t i = 0; i < std::size(domains); ++i) {
    if (opencl_bit == int64_t{1} << i) return domains[i];
  }
  return Domain::not_applicable;
}

// The pairs that we have enabled. Doing so twice is an error, and other libraries do it too.
void set_peer_access(Device& device, Device& other, bool on) {
  static std::mutex mutex;
  static auto* const enabled = new std::set<std::pair<Device*, Device*>>;
  const std::lock_guard lock(mutex);
  if (on && enabled->contains({&device, &other})) return;
  try {
    if (on) device.native.ext_oneapi_enable_peer_access(other.native);
    if (!on) device.native.ext_oneapi_disable_peer_access(other.native);
  } catch (const sycl::exception& error) {
    if (error.code() != sycl::errc::invalid) throw;  // else it was already as asked
  }
  if (on) enabled->emplace(&device, &other);
  if (!on) enabled->erase({&device, &other});
}

}  // namespace

bool gain_peer_access(Device& device, Device& other) {
  if (!device.native.ext_oneapi_can_access_peer(other.native)) return false;
  set_peer_access(device, other, true);
  return true;
}

Device* device_of(const sycl::device& native) {
  const auto make = [&] {
    auto device = std::make_shared<Device>(Device{native, opencl_device(native), native.is_cpu()});
    if (device->opencl_id && has_usm(device.get())) {
      bind_opencl();
      opencl::bind_usm(sycl::get_native<sycl::backend::opencl>(native.get_platform()),
                       device->opencl_usm);
    }
    return device;
  };
  return Registry<Device>::open(native, make).get();
}

const std::vector<Device*>& root_devices() {
  static const auto* const roots = checked("list its devices", [] {
    std::vector<Device*> found;
    for (const sycl::device& native : sycl::device::get_devices()) {
      if (sycl::default_selector_v(native) >= 0) found.push_back(device_of(native));
    }
    return new std::vector<Device*>(std::move(found));
  });
  return *roots;
}

usmem_be_value device_list(const std::vector<sycl::device>& devices) {
  std::vector<int64_t> handles;
  handles.reserve(devices.size());
  for (const sycl::device& device : devices)
    handles.push_back(be::handle_number(device_of(device)));
  return be::numbers_value(std::move(handles));
}

void start() {
  if (root_devices().empty()) {
    fail(USMEM_ERROR_NO_DEVICE, "the SYCL runtime has no device; ", cpu_runtime_advice());
  }
}

usmem_be_value query_backend(std::string_view key) {
  if (key == "notes") return be::text_value(notes());
  if (key != "devices") fail_unknown_key("runtime", key);
  std::vector<int64_t> handles;
  for (const Device* device : root_devices()) handles.push_back(be::handle_number(device));
  return be::numbers_value(std::move(handles));
}

void peer(Handle device, Handle other, int32_t action, int32_t* answer) {
  using Access = sycl::ext::oneapi::peer_access;
  auto& self = as<Device>(device);
  auto& target = as<Device>(other);
  *answer = checked("reach the peer device", [&] {
    if (action == USMEM_BE_PEER_ON || action == USMEM_BE_PEER_OFF) {
      set_peer_access(self, target, action == USMEM_BE_PEER_ON);
      return true;
    }
    return self.native.ext_oneapi_can_access_peer(target.native, action == USMEM_BE_PEER_QUERY
                                                                     ? Access::access_supported
                                                                     : Access::atomics_supported);
  });
}

void split_device(Handle device, int32_t how, const int64_t* values, size_t count,
                  usmem_be_value* devices) {
  using By = sycl::info::partition_property;
  if (count == 0) fail(USMEM_ERROR_INVALID_VALUE, "a device cannot be split into no parts");
  const sycl::device& whole = as<Device>(device).native;
  *devices = device_list(checked("split the device", [&] {
    if (how == USMEM_BE_SPLIT_EQUALLY) {
      return whole.create_sub_devices<By::partition_equally>(static_cast<size_t>(values[0]));
    }
    if (how == USMEM_BE_SPLIT_BY_COUNTS) {
      return whole.create_sub_devices<By::partition_by_counts>(
          std::vector<size_t>(values, values + count));
    }
    return whole.create_sub_devices<By::partition_by_affinity_domain>(affinity_domain(values[0]));
  }));
}

}  // namespace usm::sycl_be

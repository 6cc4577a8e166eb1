#include "opencl/device.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "base/process.hpp"
#include "opencl/runtimes.hpp"

namespace usm::opencl {
namespace {

struct Inventory {
  std::recursive_mutex lock;
  std::map<cl_device_id, std::unique_ptr<Device>> known;
  std::vector<Device*> roots;
  std::vector<std::string> notes;
  std::string forced;
  bool started = false;
};

std::atomic<bool> simulator_seen{false};

std::string forced_model() {
  std::string name = environment("USMEM_OPENCL_MEMORY").value_or("");
  for (const char* known : {"", "usm", "svm", "coarse", "buffer"}) {
    if (name == known) return name;
  }
  fail(USMEM_ERROR_INVALID_VALUE, "USMEM_OPENCL_MEMORY is '", name,
       "'; set it to usm, svm, coarse or buffer, or unset it");
}

MemoryModel choose_model(Device& device, const std::string& forced) {
  const auto allows = [&forced](const char* name) { return forced.empty() || forced == name; };
  if (allows("usm") && has_extension(device.id, "cl_intel_unified_shared_memory") &&
      api.clSetKernelExecInfo && bind_usm(device.platform, device.usm)) {
    return MemoryModel::usm;
  }
  if (forced.empty() && device.has_unsafe_svm) return MemoryModel::buffer;
  if (allows("svm") && (device.svm_capabilities & DEVICE_SVM_FINE_GRAIN_BUFFER) != 0) {
    return MemoryModel::fine_svm;
  }
  if ((allows("svm") || allows("coarse")) &&
      (device.svm_capabilities & DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0) {
    return MemoryModel::coarse_svm;
  }
  if (allows("buffer")) return MemoryModel::buffer;
  fail(USMEM_ERROR_UNSUPPORTED, "USMEM_OPENCL_MEMORY is '", forced, "', which the device '",
       device.name, "' lacks; unset the variable to use that device");
}

// A device that claims every type, as a simulator does, must not be preferred as a GPU.
const char* type_name(cl_ulong type) {
  if ((type & DEVICE_TYPE_CPU) != 0) return "cpu";
  if ((type & DEVICE_TYPE_GPU) != 0) return "gpu";
  return (type & DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "custom";
}

std::unique_ptr<Device> inspect(cl_device_id id, const std::string& forced) {
  const auto& info = api.clGetDeviceInfo;
  auto device = std::make_unique<Device>();
  device->id = id;
  device->platform = info.get<cl_platform_id>(id, DEVICE_PLATFORM);
  device->name = info.text(id, DEVICE_NAME);
  const int version = device_version(id);
  if (version < 120) {
    fail(USMEM_ERROR_UNSUPPORTED, "the device '", device->name, "' has ",
         info.text(id, DEVICE_VERSION), ", and OpenCL 1.2 is needed; update its driver");
  }
  if (info.get<cl_uint>(id, DEVICE_AVAILABLE) == 0) {
    fail(USMEM_ERROR_UNSUPPORTED, "the device '", device->name, "' says that it is not available");
  }
  const auto type = info.get<cl_ulong>(id, DEVICE_TYPE);
  const bool is_cpu = (type & DEVICE_TYPE_CPU) != 0;
  const bool is_unified = info.get<cl_uint>(id, DEVICE_HOST_UNIFIED_MEMORY) != 0;
  device->type = type_name(type);
  const std::string platform = api.clGetPlatformInfo.text(device->platform, PLATFORM_NAME);
  device->is_simulator = platform == "Oclgrind";
  device->is_processor = is_cpu && is_unified && !device->is_simulator;
  device->buffer_alignment = std::max(info.get<cl_uint>(id, DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U);
  device->max_allocation = info.get<cl_ulong>(id, DEVICE_MAX_MEM_ALLOC_SIZE);
  if (version >= 200 && api.clSVMAlloc) {
    device->svm_capabilities = info.get<cl_ulong>(id, DEVICE_SVM_CAPABILITIES);
  }
  device->has_unsafe_svm = platform == "NVIDIA CUDA";
  device->wants_fixed_grid_width = platform == "Portable Computing Language";
  device->model = choose_model(*device, forced);
  // Forced on a processor, coarse-grain SVM stands in for a discrete card's, staging included.
  device->is_discrete = (!is_cpu && !is_unified) || forced == "coarse";
  if (auto* parent = info.get<cl_device_id>(id, DEVICE_PARENT_DEVICE)) {
    device->parent = &device_for(parent);
    api.clRetainDevice(id);
  }
  if (device->is_simulator) simulator_seen = true;
  return device;
}

void add_devices(cl_platform_id platform, Inventory& inventory) {
  const std::string name = api.clGetPlatformInfo.text(platform, PLATFORM_NAME);
  cl_uint count = 0;
  const cl_int status = api.clGetDeviceIDs.raw(platform, DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status != SUCCESS || count == 0) {
    fail(USMEM_ERROR_NO_DEVICE, "'", name, "' lists no device: clGetDeviceIDs gave ",
         error_name(status));
  }
  std::vector<cl_device_id> ids(count);
  api.clGetDeviceIDs(platform, DEVICE_TYPE_ALL, count, ids.data(), nullptr);
  for (cl_device_id id : ids) {
    try {
      Device* device = &device_for(id);
      // Two ICD files may name one library.
      if (std::count(inventory.roots.begin(), inventory.roots.end(), device) != 0) continue;
      inventory.roots.push_back(device);
      if (device->has_unsafe_svm && device->model != MemoryModel::buffer) {
        inventory.notes.push_back(
            concat("freeing SVM on '", device->name,
                   "' can destroy another thread's host memory; unset USMEM_OPENCL_MEMORY"));
      }
    } catch (const Error& error) {
      inventory.notes.push_back(concat("a device of '", name, "' is left out: ", error.what()));
    }
  }
}

}  // namespace

const char* model_name(MemoryModel model) {
  constexpr const char* names[] = {"usm", "fine-grain svm", "coarse-grain svm", "buffer"};
  return names[static_cast<size_t>(model)];
}

cl_ulong Device::usm_capabilities(cl_uint which) const {
  return model == MemoryModel::usm ? api.clGetDeviceInfo.get<cl_ulong>(id, which) : 0;
}

bool Device::has_kind(usmem_kind kind) const {
  if (kind == USMEM_KIND_DEVICE) return true;
  if (model != MemoryModel::usm) return kind == USMEM_KIND_HOST || model == MemoryModel::fine_svm;
  const cl_uint which = kind == USMEM_KIND_HOST
                            ? DEVICE_HOST_MEM_CAPABILITIES_INTEL
                            : DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL;
  return (usm_capabilities(which) & UNIFIED_SHARED_MEMORY_ACCESS_INTEL) != 0;
}

size_t Device::allocation_alignment() const {
  constexpr size_t widest_type = 128;  // long16
  return model == MemoryModel::buffer ? std::max(buffer_alignment, widest_type) : widest_type;
}

void discover_devices() {
  auto& inventory = immortal<Inventory>();
  const std::lock_guard lock(inventory.lock);
  if (!inventory.started) {
    inventory.forced = forced_model();
    for (cl_platform_id platform : find_platforms(inventory.notes)) {
      try {
        add_devices(platform, inventory);
      } catch (const Error& error) {
        inventory.notes.push_back(concat("an OpenCL platform is left out: ", error.what()));
      }
    }
    inventory.started = true;
    if (inventory.roots.empty()) {
      inventory.notes.emplace_back(
          "there is no OpenCL device; `pip install intel-opencl-rt` or the system package "
          "pocl-opencl-icd gives a CPU device");
    }
  }
}

const std::vector<Device*>& root_devices() { return immortal<Inventory>().roots; }

std::string discovery_notes() {
  std::string text;
  for (const std::string& note : immortal<Inventory>().notes) {
    text += text.empty() ? note : '\n' + note;
  }
  return text;
}

bool needs_one_thread() noexcept { return simulator_seen.load(std::memory_order_relaxed); }

Device& device_for(cl_device_id id) {
  auto& inventory = immortal<Inventory>();
  const std::lock_guard lock(inventory.lock);
  if (const auto found = inventory.known.find(id); found != inventory.known.end()) {
    return *found->second;
  }
  return *inventory.known.emplace(id, inspect(id, inventory.forced)).first->second;
}

std::vector<Device*> split(Device& device, int32_t how, std::span<const int64_t> values) {
  constexpr cl_uint schemes[] = {DEVICE_PARTITION_EQUALLY, DEVICE_PARTITION_BY_COUNTS,
                                 DEVICE_PARTITION_BY_AFFINITY_DOMAIN};
  if (api.clGetDeviceInfo.get<cl_uint>(device.id, DEVICE_PARTITION_MAX_SUB_DEVICES) < 2) {
    fail(USMEM_ERROR_UNSUPPORTED, "the device '", device.name, "' cannot be partitioned");
  }
  std::vector<intptr_t> properties = {schemes[how]};
  properties.insert(properties.end(), values.begin(), values.end());
  // A list of counts has a terminator of its own.
  properties.insert(properties.end(), 2, 0);
  cl_uint count = 0;
  api.clCreateSubDevices(device.id, properties.data(), 0U, nullptr, &count);
  std::vector<cl_device_id> ids(count);
  api.clCreateSubDevices(device.id, properties.data(), count, ids.data(), nullptr);
  std::vector<Device*> parts;
  parts.reserve(count);
  for (cl_device_id id : ids) parts.push_back(&device_for(id));
  return parts;
}

usmem_be_value devices_value(const std::vector<Device*>& devices) {
  std::vector<int64_t> numbers;
  numbers.reserve(devices.size());
  for (const Device* device : devices) numbers.push_back(be::handle_number(device));
  return be::numbers_value(std::move(numbers));
}

}  // namespace usm::opencl

// A device's properties under dpctl's names, and the capabilities of <usmem/backend.h>.
#include <algorithm>
#include <optional>

#include "opencl/device.hpp"
#include "opencl/device_names.hpp"
#include "opencl/program.hpp"

namespace usm::opencl {
namespace {

struct Property {
  std::string_view key;
  cl_uint what;
  int since = 120;  // the answer is 0 on an older device
};

constexpr Property text_properties[] = {{"name", DEVICE_NAME},
                                        {"vendor", DEVICE_VENDOR},
                                        {"driver_version", DRIVER_VERSION},
                                        {"version", DEVICE_VERSION},
                                        {"extensions", DEVICE_EXTENSIONS}};

constexpr Property platform_properties[] = {{"platform_name", PLATFORM_NAME},
                                            {"platform_vendor", PLATFORM_VENDOR},
                                            {"platform_version", PLATFORM_VERSION}};

constexpr Property narrow_properties[] = {
    {"vendor_id", DEVICE_VENDOR_ID},
    {"address_bits", DEVICE_ADDRESS_BITS},
    {"max_compute_units", DEVICE_MAX_COMPUTE_UNITS},
    {"max_clock_frequency", DEVICE_MAX_CLOCK_FREQUENCY},
    {"max_work_item_dims", DEVICE_MAX_WORK_ITEM_DIMENSIONS},
    {"max_num_sub_groups", DEVICE_MAX_NUM_SUB_GROUPS, 210},
    {"sub_group_independent_forward_progress", DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, 210},
    {"global_mem_cache_line_size", DEVICE_GLOBAL_MEM_CACHELINE_SIZE},
    {"mem_base_addr_align", DEVICE_MEM_BASE_ADDR_ALIGN},
    {"error_correction_support", DEVICE_ERROR_CORRECTION_SUPPORT},
    {"is_available", DEVICE_AVAILABLE},
    {"max_read_image_args", DEVICE_MAX_READ_IMAGE_ARGS},
    {"max_write_image_args", DEVICE_MAX_WRITE_IMAGE_ARGS},
    {"max_samplers", DEVICE_MAX_SAMPLERS},
    {"partition_max_sub_devices", DEVICE_PARTITION_MAX_SUB_DEVICES},
    {"has_aspect_image", DEVICE_IMAGE_SUPPORT},
    {"has_aspect_online_compiler", DEVICE_COMPILER_AVAILABLE},
    {"compiles_opencl_c", DEVICE_COMPILER_AVAILABLE},
    {"has_aspect_online_linker", DEVICE_LINKER_AVAILABLE},
    {"preferred_vector_width_char", DEVICE_PREFERRED_VECTOR_WIDTH_CHAR},
    {"preferred_vector_width_short", DEVICE_PREFERRED_VECTOR_WIDTH_SHORT},
    {"preferred_vector_width_int", DEVICE_PREFERRED_VECTOR_WIDTH_INT},
    {"preferred_vector_width_long", DEVICE_PREFERRED_VECTOR_WIDTH_LONG},
    {"preferred_vector_width_float", DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT},
    {"preferred_vector_width_double", DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE},
    {"preferred_vector_width_half", DEVICE_PREFERRED_VECTOR_WIDTH_HALF},
    {"native_vector_width_char", DEVICE_NATIVE_VECTOR_WIDTH_CHAR},
    {"native_vector_width_short", DEVICE_NATIVE_VECTOR_WIDTH_SHORT},
    {"native_vector_width_int", DEVICE_NATIVE_VECTOR_WIDTH_INT},
    {"native_vector_width_long", DEVICE_NATIVE_VECTOR_WIDTH_LONG},
    {"native_vector_width_float", DEVICE_NATIVE_VECTOR_WIDTH_FLOAT},
    {"native_vector_width_double", DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE},
    {"native_vector_width_half", DEVICE_NATIVE_VECTOR_WIDTH_HALF}};

constexpr Property wide_properties[] = {
    {"global_mem_size", DEVICE_GLOBAL_MEM_SIZE},
    {"local_mem_size", DEVICE_LOCAL_MEM_SIZE},
    {"max_mem_alloc_size", DEVICE_MAX_MEM_ALLOC_SIZE},
    {"global_mem_cache_size", DEVICE_GLOBAL_MEM_CACHE_SIZE},
    {"profiling_timer_resolution", DEVICE_PROFILING_TIMER_RESOLUTION},
    {"max_work_group_size", DEVICE_MAX_WORK_GROUP_SIZE},
    {"max_parameter_size", DEVICE_MAX_PARAMETER_SIZE},
    {"image_2d_max_width", DEVICE_IMAGE2D_MAX_WIDTH},
    {"image_2d_max_height", DEVICE_IMAGE2D_MAX_HEIGHT},
    {"image_3d_max_width", DEVICE_IMAGE3D_MAX_WIDTH},
    {"image_3d_max_height", DEVICE_IMAGE3D_MAX_HEIGHT},
    {"image_3d_max_depth", DEVICE_IMAGE3D_MAX_DEPTH},
    {"image_max_buffer_size", DEVICE_IMAGE_MAX_BUFFER_SIZE}};

const Property* find_property(std::span<const Property> table, std::string_view key) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [key](const Property& property) { return property.key == key; });
  return found == table.end() ? nullptr : &*found;
}

std::optional<bool> aspect(const Device& device, std::string_view name) {
  const auto usm_has = [&device](cl_uint which, cl_ulong bit) {
    return (device.usm_capabilities(which) & bit) != 0;
  };
  constexpr cl_ulong atomic = UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
  if (name == "cpu" || name == "gpu" || name == "accelerator" || name == "custom") {
    return name == device.type;
  }
  if (name == "fp16") return has_extension(device.id, "cl_khr_fp16");
  if (name == "fp64") return has_extension(device.id, "cl_khr_fp64");
  if (name == "atomic64") return has_extension(device.id, "cl_khr_int64_base_atomics");
  if (name == "queue_profiling") return true;
  if (name == "usm_device_allocations") return device.has_kind(USMEM_KIND_DEVICE);
  if (name == "usm_host_allocations") return device.has_kind(USMEM_KIND_HOST);
  if (name == "usm_shared_allocations") return device.has_kind(USMEM_KIND_SHARED);
  if (name == "usm_system_allocations") {
    return usm_has(DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL,
                   UNIFIED_SHARED_MEMORY_ACCESS_INTEL) ||
           (device.model == MemoryModel::fine_svm &&
            (device.svm_capabilities & DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0);
  }
  if (name == "usm_atomic_host_allocations") {
    return usm_has(DEVICE_HOST_MEM_CAPABILITIES_INTEL, atomic);
  }
  if (name == "usm_atomic_shared_allocations") {
    return usm_has(DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, atomic);
  }
  if (name == "emulated") return device.is_simulator;
  if (name == "host_debuggable" || name == "is_component" || name == "is_composite") return false;
  return std::nullopt;
}

std::optional<int64_t> capability(const Device& device, std::string_view key) {
  constexpr int64_t dlpack_cpu = 1;
  constexpr int64_t dlpack_opencl = 4;
  if (key == "platform") return be::handle_number(device.platform);
  if (key == "parent_device" && device.parent != nullptr) return be::handle_number(device.parent);
  if (key == "has_pointers") return device.model != MemoryModel::buffer;
  if (key == "allocation_alignment") return static_cast<int64_t>(device.allocation_alignment());
  if (key == "has_only_host_memory") return device.has_only_host_memory();
  if (key == "wants_staging") return device.is_discrete;
  if (key == "migrates_shared_whole") {
    return device.model == MemoryModel::usm && !device.has_only_host_memory() &&
           (device.usm_capabilities(DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL) &
            UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL) == 0;
  }
  if (key == "wants_fixed_grid_width") return device.wants_fixed_grid_width;
  if (key == "rounds_to_nearest" || key == "keeps_subnormals") {
    const cl_ulong wanted =
        key == "keeps_subnormals" ? FP_DENORM : FP_INF_NAN | FP_ROUND_TO_NEAREST;
    return (api.clGetDeviceInfo.get<cl_ulong>(device.id, DEVICE_SINGLE_FP_CONFIG) & wanted) ==
           wanted;
  }
  if (key == "compiles_spirv") return loads_spirv(device.id);
  if (key == "kernels_copy_host_memory") return device.maps_host_memory();
  if (key == "dlpack_device") return dlpack_opencl;
  if (key == "dlpack_shared" || key == "dlpack_host") return dlpack_cpu;
  if (key == "dlpack_device_id") {
    if (device.parent != nullptr) return capability(*device.parent, key);
    const auto& roots = root_devices();
    const auto found = std::find(roots.begin(), roots.end(), &device);
    if (found != roots.end()) return found - roots.begin();
  }
  return std::nullopt;
}

std::optional<std::string> description(const Device& device, std::string_view key) {
  const auto& info = api.clGetDeviceInfo;
  if (const Property* property = find_property(text_properties, key)) {
    return info.text(device.id, property->what);
  }
  if (const Property* property = find_property(platform_properties, key)) {
    return api.clGetPlatformInfo.text(device.platform, property->what);
  }
  if (key == "backend") return "opencl";
  if (key == "device_type") return device.type;
  if (key == "memory_model") return model_name(device.model);
  if (key == "kernel_dialect" && info.get<cl_uint>(device.id, DEVICE_COMPILER_AVAILABLE) != 0) {
    return "opencl";
  }
  if (key == "compiler_id") {
    return concat(api.clGetPlatformInfo.text(device.platform, PLATFORM_VERSION), '|', device.name,
                  '|', info.text(device.id, DEVICE_VERSION), '|',
                  info.text(device.id, DRIVER_VERSION));
  }
  if (key == "backend_version") {
    return concat(device_version(device.id) / 100, '.', device_version(device.id) / 10 % 10);
  }
  return named_property(device.id, key);
}

std::optional<std::vector<int64_t>> measurements(const Device& device, std::string_view key) {
  using Numbers = std::vector<int64_t>;
  const auto& info = api.clGetDeviceInfo;
  if (const Property* property = find_property(narrow_properties, key)) {
    if (device_version(device.id) < property->since) return Numbers{0};
    return Numbers{info.get<cl_uint>(device.id, property->what)};
  }
  if (const Property* property = find_property(wide_properties, key)) {
    return Numbers{info.get<int64_t>(device.id, property->what)};
  }
  if (key == "global_mem_cache_type") {
    // dpctl's values for none, read_only and read_write follow "indeterminate", which is 1.
    return Numbers{info.get<cl_uint>(device.id, DEVICE_GLOBAL_MEM_CACHE_TYPE) + 2};
  }
  if (key == "sub_group_sizes") {
    if (!has_extension(device.id, "cl_intel_required_subgroup_size")) return Numbers{};
    return info.list<int64_t>(device.id, DEVICE_SUB_GROUP_SIZES_INTEL);
  }
  if (key.starts_with("max_work_item_sizes")) {
    Numbers sizes = info.list<int64_t>(device.id, DEVICE_MAX_WORK_ITEM_SIZES);
    sizes.resize(key.ends_with("1d") ? 1 : key.ends_with("2d") ? 2 : 3, 1);
    // SYCL puts the fastest axis last.
    std::reverse(sizes.begin(), sizes.end());
    return sizes;
  }
  return std::nullopt;
}

}  // namespace

usmem_be_value query_device(const Device& device, std::string_view key) {
  if (const auto number = capability(device, key)) return be::number_value(*number);
  if (auto text = description(device, key)) return be::text_value(std::move(*text));
  if (auto numbers = measurements(device, key)) return be::numbers_value(std::move(*numbers));
  if (constexpr std::string_view prefix = "has_aspect_"; key.starts_with(prefix)) {
    if (const auto has = aspect(device, key.substr(prefix.size()))) return be::number_value(*has);
  }
  fail(USMEM_ERROR_UNSUPPORTED, "the OpenCL device '", device.name, "' does not report '", key,
       "'");
}

}  // namespace usm::opencl

// Answers a device's properties, under dpctl's names.
#include <algorithm>

#include "beneath.hpp"
#include "devices.hpp"
#include "opencl/program.hpp"

namespace usm::sycl_be {
namespace {

namespace info = sycl::info::device;
namespace intel = sycl::ext::intel::info::device;
namespace composite = sycl::ext::oneapi::experimental::info::device;

constexpr int64_t dlpack_oneapi = 14;

template <class Param>
usmem_be_value number(const Device& device) {
  return be::number_value(static_cast<int64_t>(device.native.get_info<Param>()));
}

template <class Param>
usmem_be_value text(const Device& device) {
  return be::text_value(device.native.get_info<Param>());
}

template <class Param>
usmem_be_value platform_text(const Device& device) {
  return be::text_value(device.native.get_platform().get_info<Param>());
}

template <sycl::aspect Aspect>
usmem_be_value has(const Device& device) {
  return be::number_value(device.native.has(Aspect));
}

template <class Param, sycl::aspect Aspect>
usmem_be_value number_with(const Device& device) {
  if (!device.native.has(Aspect)) fail(USMEM_ERROR_UNSUPPORTED, "its driver does not report that");
  return number<Param>(device);
}

// Intel's CPU runtime answers these too, with numbers that mean nothing.
template <class Param, sycl::aspect Aspect>
usmem_be_value gpu_number(const Device& device) {
  if (!device.native.is_gpu()) fail(USMEM_ERROR_UNSUPPORTED, "it is not a GPU");
  return number_with<Param, Aspect>(device);
}

template <int64_t Number>
usmem_be_value always(const Device&) {
  return be::number_value(Number);
}

template <int Rank>
usmem_be_value work_item_sizes(const Device& device) {
  const auto limits = device.native.get_info<info::max_work_item_sizes<Rank>>();
  std::vector<int64_t> sizes(Rank);
  for (int axis = 0; axis < Rank; ++axis) sizes[axis] = static_cast<int64_t>(limits[axis]);
  return be::numbers_value(std::move(sizes));
}

usmem_be_value sub_group_sizes(const Device& device) {
  const std::vector<size_t> sizes = device.native.get_info<info::sub_group_sizes>();
  return be::numbers_value({sizes.begin(), sizes.end()});
}

usmem_be_value backend_name(const Device& device) {
  switch (device.native.get_backend()) {
    case sycl::backend::opencl:
      return be::text_value("opencl");
    case sycl::backend::ext_oneapi_level_zero:
      return be::text_value("level_zero");
    case sycl::backend::ext_oneapi_cuda:
      return be::text_value("cuda");
    case sycl::backend::ext_oneapi_hip:
      return be::text_value("hip");
    default:
      return be::text_value("sycl");
  }
}

usmem_be_value type_name(const Device& device) {
  if (device.is_cpu) return be::text_value("cpu");
  if (device.native.is_gpu()) return be::text_value("gpu");
  return be::text_value(device.native.is_accelerator() ? "accelerator" : "custom");
}

usmem_be_value cache_type(const Device& device) {
  using Cache = sycl::info::global_mem_cache_type;
  const Cache type = device.native.get_info<info::global_mem_cache_type>();
  return be::text_value(type == Cache::none        ? "none"
                        : type == Cache::read_only ? "read_only"
                                                   : "read_write");
}

usmem_be_value platform_number(const Device& device) {
  const auto platforms = sycl::platform::get_platforms();
  return be::number_value(std::ranges::find(platforms, device.native.get_platform()) -
                          platforms.begin());
}

usmem_be_value parent_device(const Device& device) {
  if (is_root(device.native)) fail(USMEM_ERROR_UNSUPPORTED, "it is not a sub-device");
  return device_list({device.native.get_info<info::parent_device>()});
}

usmem_be_value composite_device(const Device& device) {
  if (!device.native.has(sycl::aspect::ext_oneapi_is_component)) return device_list({});
  return device_list({device.native.get_info<composite::composite_device>()});
}

usmem_be_value component_devices(const Device& device) {
  return device_list(device.native.get_info<composite::component_devices>());
}

usmem_be_value dlpack_device_id(const Device& device) {
  sycl::device root = device.native;
  while (!is_root(root)) root = root.get_info<info::parent_device>();
  const auto found = std::ranges::find(root_devices(), device_of(root));
  if (found == root_devices().end()) fail(USMEM_ERROR_UNSUPPORTED, "it is not a listed device");
  return be::number_value(found - root_devices().begin());
}

usmem_be_value kernel_dialect(const Device& device) {
  if (!device.opencl_id || !device.native.has(sycl::aspect::online_compiler)) {
    fail(USMEM_ERROR_UNSUPPORTED, "kernels need an OpenCL driver with a compiler beneath SYCL");
  }
  return be::text_value("opencl");
}

template <sycl::info::fp_config... Wanted>
usmem_be_value float32_has(const Device& device) {
  const auto all = device.native.get_info<info::single_fp_config>();
  return be::number_value(((std::ranges::find(all, Wanted) != all.end()) && ...));
}

usmem_be_value compiler_id(const Device& device) {
  return be::text_value(concat("sycl ", device.native.get_info<info::name>(), " ",
                               device.native.get_info<info::driver_version>()));
}

usmem_be_value has_only_host_memory(const Device& device) {
  return be::number_value(device.is_cpu && device.native.has(sycl::aspect::usm_system_allocations));
}

usmem_be_value wants_staging(const Device& device) {
  return be::number_value(!device.is_cpu && !device.native.get_info<info::host_unified_memory>());
}

// SYCL tells of concurrent access only together with concurrent atomics.
usmem_be_value migrates_shared_whole(const Device& device) {
  return be::number_value(!device.native.has(sycl::aspect::usm_atomic_shared_allocations));
}

usmem_be_value alignment(const Device&) { return be::number_value(allocation_alignment); }

// Empty for a vendor's own value, which dpctl does not name.
#define USM_NAMED(name) \
  case name:            \
    return #name
std::string_view name_of(sycl::info::fp_config value) {
  using enum sycl::info::fp_config;
  switch (value) {
    USM_NAMED(denorm);
    USM_NAMED(inf_nan);
    USM_NAMED(round_to_nearest);
    USM_NAMED(round_to_zero);
    USM_NAMED(round_to_inf);
    USM_NAMED(fma);
    USM_NAMED(correctly_rounded_divide_sqrt);
    USM_NAMED(soft_float);
    default:
      return {};
  }
}

std::string_view name_of(sycl::memory_order value) {
  using enum sycl::memory_order;
  switch (value) {
    USM_NAMED(relaxed);
    USM_NAMED(acquire);
    USM_NAMED(release);
    USM_NAMED(acq_rel);
    USM_NAMED(seq_cst);
    default:
      return {};
  }
}

std::string_view name_of(sycl::memory_scope value) {
  using enum sycl::memory_scope;
  switch (value) {
    USM_NAMED(work_item);
    USM_NAMED(sub_group);
    USM_NAMED(work_group);
    USM_NAMED(device);
    USM_NAMED(system);
    default:
      return {};
  }
}

std::string_view name_of(sycl::info::partition_property value) {
  using enum sycl::info::partition_property;
  switch (value) {
    USM_NAMED(no_partition);
    USM_NAMED(partition_equally);
    USM_NAMED(partition_by_counts);
    USM_NAMED(partition_by_affinity_domain);
    default:
      return {};
  }
}

std::string_view name_of(sycl::info::partition_affinity_domain value) {
  using enum sycl::info::partition_affinity_domain;
  switch (value) {
    USM_NAMED(not_applicable);
    USM_NAMED(numa);
    USM_NAMED(L4_cache);
    USM_NAMED(L3_cache);
    USM_NAMED(L2_cache);
    USM_NAMED(L1_cache);
    USM_NAMED(next_partitionable);
    default:
      return {};
  }
}

#undef USM_NAMED

std::string_view name_of(sycl::info::local_mem_type value) {
  using enum sycl::info::local_mem_type;
  return value == none ? "none" : value == local ? "local" : "global_mem";
}

template <class Param>
usmem_be_value one_name(const Device& device) {
  const std::string_view name = name_of(device.native.get_info<Param>());
  if (name.empty()) fail(USMEM_ERROR_UNSUPPORTED, "its answer is a vendor's own");
  return be::text_value(std::string(name));
}

template <class Param>
usmem_be_value name_list(const Device& device) {
  std::string names;
  for (const auto value : device.native.get_info<Param>()) {
    if (!name_of(value).empty()) names += concat(names.empty() ? "" : " ", name_of(value));
  }
  return be::text_value(std::move(names));
}

// SYCL throws for a type that the device lacks.
template <class Param, sycl::aspect Aspect>
usmem_be_value name_list_with(const Device& device) {
  return device.native.has(Aspect) ? name_list<Param>(device) : be::text_value("");
}

usmem_be_value compiles_opencl_c(const Device& device) {
  return be::number_value(device.opencl_id && device.native.has(sycl::aspect::online_compiler));
}

usmem_be_value compiles_spirv(const Device& device) {
  if (device.opencl_id) bind_opencl();
  return be::number_value(device.opencl_id && opencl::loads_spirv(device.opencl_id));
}

usmem_be_value compiles_sycl(const Device& device) {
  sycl::device native = device.native;
  return be::number_value(
      device.opencl_id &&
      native.ext_oneapi_can_compile(sycl::ext::oneapi::experimental::source_language::sycl));
}

struct Property {
  std::string_view key;
  usmem_be_value (*read)(const Device&);
};

#define USM_NUMBER(name) \
  Property { #name, number < info::name> }
#define USM_ASPECT(name) \
  Property { "has_aspect_" #name, has<sycl::aspect::name> }
#define USM_INTEL(name) \
  Property { #name, number_with < intel::name, sycl::aspect::ext_intel_##name> }
#define USM_GPU(name) \
  Property { #name, gpu_number < intel::name, sycl::aspect::ext_intel_##name> }
#define USM_NAMES(name) \
  Property { #name, name_list < info::name> }
#define USM_WIDTHS(type) \
  USM_NUMBER(preferred_vector_width_##type), USM_NUMBER(native_vector_width_##type)

constexpr Property properties[] = {
    {"name", text<info::name>},
    {"vendor", text<info::vendor>},
    {"driver_version", text<info::driver_version>},
    {"version", text<info::version>},
    {"backend_version", text<info::backend_version>},
    {"backend", backend_name},
    {"device_type", type_name},
    {"platform", platform_number},
    {"platform_name", platform_text<sycl::info::platform::name>},
    {"platform_vendor", platform_text<sycl::info::platform::vendor>},
    {"platform_version", platform_text<sycl::info::platform::version>},
    {"parent_device", parent_device},
    {"composite_device", composite_device},
    {"component_devices", component_devices},

    {"has_pointers", always<1>},
    {"allocation_alignment", alignment},
    {"has_only_host_memory", has_only_host_memory},
    {"wants_staging", wants_staging},
    {"migrates_shared_whole", migrates_shared_whole},
    {"kernel_dialect", kernel_dialect},
    {"rounds_to_nearest",
     float32_has<sycl::info::fp_config::round_to_nearest, sycl::info::fp_config::inf_nan>},
    {"keeps_subnormals", float32_has<sycl::info::fp_config::denorm>},
    {"compiler_id", compiler_id},
    {"compiles_opencl_c", compiles_opencl_c},
    {"compiles_spirv", compiles_spirv},
    {"compiles_sycl", compiles_sycl},
    {"dlpack_device_id", dlpack_device_id},
    {"dlpack_device", always<dlpack_oneapi>},
    {"dlpack_shared", always<dlpack_oneapi>},
    {"dlpack_host", always<dlpack_oneapi>},

    USM_ASPECT(cpu),
    USM_ASPECT(gpu),
    USM_ASPECT(accelerator),
    USM_ASPECT(custom),
    USM_ASPECT(fp16),
    USM_ASPECT(fp64),
    USM_ASPECT(atomic64),
    USM_ASPECT(image),
    USM_ASPECT(online_compiler),
    USM_ASPECT(online_linker),
    USM_ASPECT(queue_profiling),
    USM_ASPECT(usm_device_allocations),
    USM_ASPECT(usm_host_allocations),
    USM_ASPECT(usm_shared_allocations),
    USM_ASPECT(usm_system_allocations),
    USM_ASPECT(usm_atomic_host_allocations),
    USM_ASPECT(usm_atomic_shared_allocations),
    USM_ASPECT(host_debuggable),
    USM_ASPECT(emulated),
    {"has_aspect_is_component", has<sycl::aspect::ext_oneapi_is_component>},
    {"has_aspect_is_composite", has<sycl::aspect::ext_oneapi_is_composite>},

    USM_NUMBER(global_mem_size),
    USM_NUMBER(local_mem_size),
    USM_NUMBER(max_mem_alloc_size),
    {"global_mem_cache_type", cache_type},
    USM_NUMBER(global_mem_cache_size),
    USM_NUMBER(global_mem_cache_line_size),
    USM_NUMBER(mem_base_addr_align),
    USM_NUMBER(address_bits),
    USM_NUMBER(vendor_id),
    USM_NUMBER(max_compute_units),
    USM_NUMBER(max_clock_frequency),
    USM_NUMBER(profiling_timer_resolution),
    {"max_work_item_dims", number<info::max_work_item_dimensions>},
    {"max_work_item_sizes1d", work_item_sizes<1>},
    {"max_work_item_sizes2d", work_item_sizes<2>},
    {"max_work_item_sizes3d", work_item_sizes<3>},
    USM_NUMBER(max_work_group_size),
    USM_NUMBER(max_num_sub_groups),
    {"sub_group_sizes", sub_group_sizes},
    USM_NUMBER(sub_group_independent_forward_progress),
    USM_NUMBER(partition_max_sub_devices),
    USM_WIDTHS(char),
    USM_WIDTHS(short),
    USM_WIDTHS(int),
    USM_WIDTHS(long),
    USM_WIDTHS(float),
    USM_WIDTHS(double),
    USM_WIDTHS(half),
    {"image_2d_max_width", number<info::image2d_max_width>},
    {"image_2d_max_height", number<info::image2d_max_height>},
    {"image_3d_max_width", number<info::image3d_max_width>},
    {"image_3d_max_height", number<info::image3d_max_height>},
    {"image_3d_max_depth", number<info::image3d_max_depth>},
    USM_NUMBER(max_read_image_args),
    USM_NUMBER(max_write_image_args),
    USM_NUMBER(image_max_buffer_size),
    USM_NUMBER(max_samplers),
    USM_NUMBER(max_parameter_size),
    USM_NUMBER(error_correction_support),
    USM_NUMBER(is_available),
    {"local_mem_type", one_name<info::local_mem_type>},
    {"partition_type_property", one_name<info::partition_type_property>},
    {"partition_type_affinity_domain", one_name<info::partition_type_affinity_domain>},
    USM_NAMES(partition_properties),
    USM_NAMES(partition_affinity_domains),
    USM_NAMES(single_fp_config),
    USM_NAMES(atomic_memory_order_capabilities),
    USM_NAMES(atomic_fence_order_capabilities),
    USM_NAMES(atomic_memory_scope_capabilities),
    USM_NAMES(atomic_fence_scope_capabilities),
    {"half_fp_config", name_list_with<info::half_fp_config, sycl::aspect::fp16>},
    {"double_fp_config", name_list_with<info::double_fp_config, sycl::aspect::fp64>},

    USM_INTEL(device_id),
    USM_GPU(gpu_eu_count),
    USM_GPU(gpu_hw_threads_per_eu),
    USM_GPU(gpu_eu_simd_width),
    USM_GPU(gpu_slices),
    USM_GPU(gpu_subslices_per_slice),
    USM_GPU(gpu_eu_count_per_subslice),
    USM_INTEL(max_mem_bandwidth),
    USM_INTEL(free_memory),
    USM_INTEL(memory_clock_rate),
    USM_INTEL(memory_bus_width),
};

#undef USM_NUMBER
#undef USM_ASPECT
#undef USM_INTEL
#undef USM_GPU
#undef USM_NAMES
#undef USM_WIDTHS

}  // namespace

usmem_be_value query_device(const Device& device, std::string_view key) {
  const Property* property = std::ranges::find(properties, key, &Property::key);
  if (property == std::end(properties)) fail_unknown_key("device", key);
  return checked(
      "read that property", [&] { return property->read(device); }, USMEM_ERROR_UNSUPPORTED);
}

}  // namespace usm::sycl_be

// Answers the device queries of <usmem/backend.h>.
#include <algorithm>
#include <optional>
#include <span>

#include "builtin/processor.hpp"
#include "cuda/compiler.hpp"
#include "cuda/device.hpp"
#include "cuda/fence.hpp"
#include "cuda/shareable.hpp"

namespace usm::cuda {
namespace {

struct Fact {
  std::string_view key;
  int64_t value;
};

constexpr Fact fixed_facts[] = {
    {"platform", 0},
    {"vendor_id", 0x10de},
    {"address_bits", 64},
    {"is_available", 1},
    {"has_pointers", 1},
    {"allocation_alignment", 256},
    {"wants_staging", 1},
    {"kernels_read_pinned", 1},
    {"kernels_reach_any_pointer", 1},
    {"kernel_parameter_bytes", 4096},
    {"shares_default_queue", 1},
    {"rounds_to_nearest", 1},
    {"keeps_subnormals", 1},
    {"dlpack_device", 2},
    {"dlpack_host", 3},
    {"dlpack_shared", 13},
    {"has_aspect_cpu", 0},
    {"has_aspect_gpu", 1},
    {"has_aspect_accelerator", 0},
    {"has_aspect_custom", 0},
    {"has_aspect_fp64", 1},
    {"has_aspect_atomic64", 1},
    {"has_aspect_image", 0},
    {"has_aspect_online_linker", 0},
    {"has_aspect_queue_profiling", 1},
    {"has_aspect_usm_device_allocations", 1},
    {"has_aspect_host_debuggable", 0},
    {"has_aspect_emulated", 0},
    {"has_aspect_is_component", 0},
    {"has_aspect_is_composite", 0},
    {"global_mem_cache_line_size", 128},
    {"profiling_timer_resolution", 500},
    {"max_work_item_dims", 3},
    {"max_read_image_args", 0},
    {"max_write_image_args", 0},
    {"image_max_buffer_size", 0},
    {"max_samplers", 0},
    {"max_parameter_size", 4096},
    {"mem_base_addr_align", 2048},  // in bits
    {"partition_max_sub_devices", 0},
};

constexpr Fact attribute_facts[] = {
    {"max_compute_units", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {"max_work_group_size", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {"max_work_item_sizes1d", CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
    {"sub_group_sizes", CU_DEVICE_ATTRIBUTE_WARP_SIZE},
    {"local_mem_size", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
    {"global_mem_cache_size", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
    {"memory_bus_width", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    {"error_correction_support", CU_DEVICE_ATTRIBUTE_ECC_ENABLED},
    {"image_2d_max_width", CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH},
    {"image_2d_max_height", CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT},
    {"image_3d_max_width", CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH},
    {"image_3d_max_height", CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT},
    {"image_3d_max_depth", CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH},
    {"has_aspect_usm_host_allocations", CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY},
    {"has_aspect_usm_system_allocations", CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS},
    {"has_aspect_usm_atomic_host_allocations", CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED},
};

const Fact* find_fact(std::span<const Fact> facts, std::string_view key) {
  for (const Fact& fact : facts) {
    if (fact.key == key) return &fact;
  }
  return nullptr;
}

int64_t total_memory(const Device& device) {
  size_t total = 0;
  USM_CUDA_CALL(cuDeviceTotalMem_v2, &total, device.id());
  return static_cast<int64_t>(total);
}

int64_t free_memory(Device& device) {
  const Current current(device);
  size_t available = 0;
  size_t total = 0;
  USM_CUDA_CALL(cuMemGetInfo_v2, &available, &total);
  if (!device.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED)) return static_cast<int64_t>(available);
  // Its memory is the host's, and the driver counts the page cache as used.
  const int64_t reclaimable = *builtin::describe_processor("free_memory").numbers;
  return std::min(std::max<int64_t>(available, reclaimable), static_cast<int64_t>(total));
}

std::string device_name(const Device& device) {
  char name[256] = {};
  USM_CUDA_CALL(cuDeviceGetName, name, sizeof name - 1, device.id());
  return name;
}

std::optional<int64_t> number_fact(Device& device, std::string_view key) {
  if (const Fact* fact = find_fact(fixed_facts, key)) return fact->value;
  if (const Fact* fact = find_fact(attribute_facts, key)) return device.attribute(fact->value);
  if (key == "dlpack_device_id") return device.ordinal();
  if (key == "global_mem_size" || key == "max_mem_alloc_size") return total_memory(device);
  if (key == "guards_shared_size" || key == "has_aspect_usm_atomic_shared_allocations") {
    return host_can_touch_managed();
  }
  if (key == "has_aspect_usm_shared_allocations") {
    return device.attribute(host_can_touch_managed() ? CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY
                                                     : CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
  }
  if (key == "waits_to_record_device") return fences_may_stall();
  if (key == "shares_device") return can_share(device);
  if (key == "free_memory") return free_memory(device);
  if (key == "max_clock_frequency") return device.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
  if (key == "memory_clock_rate") {
    return device.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) / 1000;
  }
  if (key == "max_num_sub_groups") {
    return device.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) /
           device.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  }
  if (key == "has_aspect_fp16") return device.architecture() >= 53;
  if (key == "sub_group_independent_forward_progress") return device.architecture() >= 70;
  if (key == "has_aspect_online_compiler") return has_compiler();
  if (key.starts_with("preferred_vector_width_") || key.starts_with("native_vector_width_")) {
    // Threads are scalar, but for the packed half2 instructions.
    if (key.ends_with("_half")) return device.architecture() >= 53 ? 2 : 0;
    return 1;
  }
  return std::nullopt;
}

std::optional<std::string> text_fact(const Device& device, std::string_view key) {
  if (key == "name") return device_name(device);
  if (key == "sharing_id" && can_share(device)) return sharing_id(device);
  if (key == "backend") return "cuda";
  if (key == "device_type") return "gpu";
  if (key == "global_mem_cache_type") return "read_write";
  if (key == "vendor" || key == "platform_vendor") return "NVIDIA Corporation";
  if (key == "platform_name") return "NVIDIA CUDA";
  if (key == "driver_version" || key == "platform_version") return driver_version_text();
  if (key == "version" || key == "backend_version") {
    return concat(device.architecture() / 10, '.', device.architecture() % 10);
  }
  if (key == "local_mem_type") return "local";
  if (key == "partition_properties" || key == "partition_affinity_domains") return "";
  if (key == "half_fp_config") {
    return device.architecture() >= 53 ? "denorm inf_nan round_to_nearest fma" : "";
  }
  if (key == "single_fp_config" || key == "double_fp_config") {
    return "denorm inf_nan round_to_nearest round_to_zero round_to_inf fma "
           "correctly_rounded_divide_sqrt";
  }
  if (key == "atomic_memory_order_capabilities" || key == "atomic_fence_order_capabilities") {
    // PTX has had a memory model since Volta.
    return device.architecture() >= 70 ? "relaxed acquire release acq_rel seq_cst" : "relaxed";
  }
  if (key == "atomic_memory_scope_capabilities" || key == "atomic_fence_scope_capabilities") {
    return concat("work_item sub_group work_group device",
                  device.architecture() >= 60 ? " system" : "");
  }
  if (key == "kernel_dialect") {
    require_compiler();
    return "cuda";
  }
  if (key == "compiler_id") {
    return concat(compiler_name(), " sm_", device.architecture(), ' ', driver_version_text());
  }
  return std::nullopt;
}

}  // namespace

usmem_be_value query_device(Device& device, std::string_view key) {
  if (const auto number = number_fact(device, key)) return be::number_value(*number);
  if (auto text = text_fact(device, key)) return be::text_value(std::move(*text));
  // SYCL lists the fastest axis last.
  const int64_t x = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  const int64_t y = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  const int64_t z = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  if (key == "max_work_item_sizes2d") return be::numbers_value({y, x});
  if (key == "max_work_item_sizes3d" || key == "max_work_item_sizes") {
    return be::numbers_value({z, y, x});
  }
  fail_unanswered("device", key);
}

usmem_be_value device_list_value(const std::vector<Device*>& list) {
  std::vector<int64_t> numbers(list.size());
  for (size_t i = 0; i < list.size(); ++i) numbers[i] = be::handle_number(list[i]);
  return be::numbers_value(std::move(numbers));
}

void fail_unanswered(const char* object, std::string_view key) {
  fail(USMEM_ERROR_UNSUPPORTED, "CUDA does not report '", key, "' for this ", object);
}

}  // namespace usm::cuda

#include "opencl/device_names.hpp"

#include <span>

namespace usm::opencl {
namespace {

struct NamedBit {
  cl_ulong bit;
  const char* name;
};

constexpr NamedBit fp_bits[] = {{FP_DENORM, "denorm"},
                                {FP_INF_NAN, "inf_nan"},
                                {FP_ROUND_TO_NEAREST, "round_to_nearest"},
                                {FP_ROUND_TO_ZERO, "round_to_zero"},
                                {FP_ROUND_TO_INF, "round_to_inf"},
                                {FP_FMA, "fma"},
                                {FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, "correctly_rounded_divide_sqrt"},
                                {FP_SOFT_FLOAT, "soft_float"}};
constexpr NamedBit order_bits[] = {{DEVICE_ATOMIC_ORDER_RELAXED, "relaxed"},
                                   {DEVICE_ATOMIC_ORDER_ACQ_REL, "acquire release acq_rel"},
                                   {DEVICE_ATOMIC_ORDER_SEQ_CST, "seq_cst"}};
// Every device has the work-group's scope, which includes the narrower ones.
constexpr NamedBit scope_bits[] = {
    {DEVICE_ATOMIC_SCOPE_WORK_GROUP, "work_item sub_group work_group"},
    {DEVICE_ATOMIC_SCOPE_DEVICE, "device"},
    {DEVICE_ATOMIC_SCOPE_ALL_DEVICES, "system"}};
constexpr NamedBit domain_bits[] = {
    {DEVICE_AFFINITY_DOMAIN_NUMA, "numa"},
    {DEVICE_AFFINITY_DOMAIN_L4_CACHE, "L4_cache"},
    {DEVICE_AFFINITY_DOMAIN_L3_CACHE, "L3_cache"},
    {DEVICE_AFFINITY_DOMAIN_L2_CACHE, "L2_cache"},
    {DEVICE_AFFINITY_DOMAIN_L1_CACHE, "L1_cache"},
    {DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, "next_partitionable"}};

std::string names_of_bits(cl_ulong bits, std::span<const NamedBit> known) {
  std::string names;
  for (const NamedBit& entry : known) {
    if ((bits & entry.bit) != 0) names += concat(names.empty() ? "" : " ", entry.name);
  }
  return names;
}

// Before OpenCL 3.0 a device does not tell, so this is the least that each must have.
cl_ulong atomic_bits(cl_device_id device, bool of_fences) {
  if (device_version(device) < 300) {
    return DEVICE_ATOMIC_ORDER_RELAXED | DEVICE_ATOMIC_SCOPE_WORK_GROUP |
           (of_fences ? DEVICE_ATOMIC_ORDER_ACQ_REL : 0);
  }
  return api.clGetDeviceInfo.get<cl_ulong>(
      device, of_fences ? DEVICE_ATOMIC_FENCE_CAPABILITIES : DEVICE_ATOMIC_MEMORY_CAPABILITIES);
}

std::string partition_names(std::span<const intptr_t> kinds) {
  cl_ulong bits = 0;
  for (const intptr_t kind : kinds) {
    const intptr_t position = kind - DEVICE_PARTITION_EQUALLY;
    if (position >= 0 && position < 3) bits |= cl_ulong{1} << position;
  }
  constexpr NamedBit known[] = {
      {1, "partition_equally"}, {2, "partition_by_counts"}, {4, "partition_by_affinity_domain"}};
  return names_of_bits(bits, known);
}

}  // namespace

std::optional<std::string> named_property(cl_device_id device, std::string_view key) {
  const auto& info = api.clGetDeviceInfo;
  const auto named = [&](cl_uint what, std::span<const NamedBit> known) {
    return names_of_bits(info.get<cl_ulong>(device, what), known);
  };
  if (key == "single_fp_config") return named(DEVICE_SINGLE_FP_CONFIG, fp_bits);
  if (key == "double_fp_config") return named(DEVICE_DOUBLE_FP_CONFIG, fp_bits);
  if (key == "half_fp_config") {
    return has_extension(device, "cl_khr_fp16") ? named(DEVICE_HALF_FP_CONFIG, fp_bits) : "";
  }
  if (key == "atomic_memory_order_capabilities" || key == "atomic_fence_order_capabilities") {
    return names_of_bits(atomic_bits(device, key.starts_with("atomic_fence")), order_bits);
  }
  if (key == "atomic_memory_scope_capabilities" || key == "atomic_fence_scope_capabilities") {
    return names_of_bits(atomic_bits(device, key.starts_with("atomic_fence")), scope_bits);
  }
  if (key == "local_mem_type") {
    const auto type = info.get<cl_uint>(device, DEVICE_LOCAL_MEM_TYPE);
    return type == LOCAL ? "local" : type == GLOBAL ? "global_mem" : "none";
  }
  if (key == "partition_affinity_domains") {
    return named(DEVICE_PARTITION_AFFINITY_DOMAIN, domain_bits);
  }
  if (key == "partition_properties") {
    return partition_names(info.list<intptr_t>(device, DEVICE_PARTITION_PROPERTIES));
  }
  if (key.starts_with("partition_type_")) {
    // The kind of partition, and then its arguments.
    std::vector<intptr_t> asked = info.list<intptr_t>(device, DEVICE_PARTITION_TYPE);
    asked.resize(2);
    const std::string kind = partition_names({asked.data(), 1});
    if (key == "partition_type_property") return kind.empty() ? "no_partition" : kind;
    return asked[0] == DEVICE_PARTITION_BY_AFFINITY_DOMAIN ? names_of_bits(asked[1], domain_bits)
                                                           : "not_applicable";
  }
  return std::nullopt;
}

}  // namespace usm::opencl

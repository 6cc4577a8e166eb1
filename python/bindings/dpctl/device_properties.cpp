// The properties of Device that are one query each, under dpctl's names.
#include <algorithm>
#include <string>
#include <vector>

#include "runtime/handle_class.hpp"
#include "support/errors.hpp"

namespace usm::py {
namespace {

enum class Answer : uint8_t { text, number, boolean, tuple, list, cache_type };

Value ask_device(const Device& device, const char* key) {
  try {
    return device.query(key);
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_UNSUPPORTED) throw;
    raise(unavailable_error(), error.what());
  }
}

nb::object device_property(const Device& device, const char* key, Answer form) {
  const Value value = ask_device(device, key);
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (form == Answer::cache_type) return enum_member("global_mem_cache_type", *text);
    return checked(PyUnicode_DecodeUTF8(text->data(), std::ssize(*text), "replace"));
  }
  const auto& numbers = std::get<std::vector<int64_t>>(value);
  if (form == Answer::tuple || form == Answer::list) {
    nb::list list;
    for (const int64_t number : numbers) list.append(number);
    return form == Answer::list ? nb::object(list) : nb::tuple(list);
  }
  if (numbers.size() != 1) {
    fail(USMEM_ERROR_INTERNAL, device.label(), " gave ", numbers.size(), " values for ", key);
  }
  if (form == Answer::boolean) return nb::bool_(numbers[0] != 0);
  if (form == Answer::cache_type) {
    return nb::module_::import_("usmem.enum_types").attr("global_mem_cache_type")(numbers[0]);
  }
  return nb::int_(numbers[0]);
}

void add_queries(Class<PyDevice>& type, Answer form, const std::string& prefix,
                 std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string key = prefix + name;
    type.def_prop_ro(key.c_str(), [key, form](const PyDevice& self) {
      return device_property(*self.device, key.c_str(), form);
    });
  }
}

void add_type_test(Class<PyDevice>& type, const char* prefix, DeviceType wanted) {
  type.def_prop_ro(concat(prefix, device_type_name(wanted)).c_str(),
                   [wanted](const PyDevice& self) { return self.device->type() == wanted; });
}

// For the keys whose answer is names with spaces between them.
std::vector<std::string> names_in(const std::string& text) {
  std::vector<std::string> names;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    names.push_back(text.substr(start, end - start));
  }
  return names;
}

std::vector<std::string> device_names(const Device& device, const char* key) {
  return names_in(std::get<std::string>(ask_device(device, key)));
}

// Plain strings without an enumeration.
nb::tuple members_named(const char* enumeration, const std::vector<std::string>& names) {
  nb::list members;
  for (const std::string& name : names) {
    members.append(enumeration ? enum_member(enumeration, name) : make_str(name));
  }
  return nb::tuple(members);
}

void add_name_lists(Class<PyDevice>& type, const char* enumeration,
                    std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    type.def_prop_ro(key, [=](const PyDevice& self) {
      return members_named(enumeration, device_names(*self.device, key));
    });
  }
}

// A context has what all of its devices have.
void add_atomic_capabilities(const char* enumeration, std::initializer_list<const char*> keys) {
  auto device_type = bound_class<PyDevice>();
  add_name_lists(device_type, enumeration, keys);
  for (const char* key : keys) {
    bound_class<PyContext>().def_prop_ro(key, [=](const PyContext& self) {
      std::vector<std::string> common = device_names(*self.context->devices().front(), key);
      for (const Device* device : self.context->devices()) {
        const std::vector<std::string> own = device_names(*device, key);
        std::erase_if(common, [&](const auto& name) { return std::ranges::count(own, name) == 0; });
      }
      return members_named(enumeration, common);
    });
  }
}

// A device that was not split off is no partition, whatever its back end can tell.
void add_partition_type(Class<PyDevice>& type, const char* key, const char* enumeration,
                        const char* of_root) {
  type.def_prop_ro(key, [=](const PyDevice& self) -> nb::object {
    const Device& device = *self.device;
    const auto names = device.parent() ? device_names(device, key) : names_in(of_root);
    return members_named(enumeration, names)[0];
  });
}

bool can_compile(const PyDevice& self, const nb::str& language) {
  const nb::object known = nb::module_::import_("usmem._selection").attr("language_key")(language);
  return self.device->number(nb::cast<const char*>(known)).value_or(0) != 0;
}

// The properties of dpctl's development branch.
void add_later_properties(Class<PyDevice>& type) {
  add_queries(type, Answer::text, "", {"version", "backend_version"});
  add_queries(type, Answer::boolean, "", {"error_correction_support", "is_available"});
  add_queries(type, Answer::number, "",
              {"vendor_id", "address_bits", "image_max_buffer_size", "max_samplers",
               "max_parameter_size", "mem_base_addr_align"});
  add_name_lists(type, "fp_config", {"half_fp_config", "single_fp_config", "double_fp_config"});
  add_name_lists(type, "partition_property", {"partition_properties"});
  add_name_lists(type, nullptr, {"partition_affinity_domains"});
  add_partition_type(type, "partition_type_property", "partition_property", "no_partition");
  add_partition_type(type, "partition_type_affinity_domain", nullptr, "not_applicable");
  add_atomic_capabilities("memory_order",
                          {"atomic_memory_order_capabilities", "atomic_fence_order_capabilities"});
  add_atomic_capabilities("memory_scope",
                          {"atomic_memory_scope_capabilities", "atomic_fence_scope_capabilities"});
  type.def_prop_ro("local_mem_type", [](const PyDevice& self) {
    return enum_member("local_mem_type", device_names(*self.device, "local_mem_type").at(0));
  });
  type.def_prop_ro("has_aspect_ext_oneapi_ipc_memory", [](const PyDevice& self) {
    return self.device->number("shares_device").value_or(0) != 0;
  });
  type.def("can_compile", can_compile, "language"_a);
}

}  // namespace

void bind_device_properties(nb::module_&) {
  auto type = bound_class<PyDevice>();
  for (const auto wanted : {DeviceType::cpu, DeviceType::gpu, DeviceType::accelerator}) {
    add_type_test(type, "is_", wanted);
    add_type_test(type, "has_aspect_", wanted);
  }
  add_type_test(type, "has_aspect_", DeviceType::custom);

  add_queries(type, Answer::text, "", {"name", "vendor", "driver_version"});
  add_queries(
      type, Answer::boolean, "has_aspect_",
      {"fp16", "fp64", "atomic64", "image", "online_compiler", "online_linker", "queue_profiling",
       "usm_device_allocations", "usm_host_allocations", "usm_shared_allocations",
       "usm_system_allocations", "usm_atomic_host_allocations", "usm_atomic_shared_allocations",
       "host_debuggable", "emulated", "is_component", "is_composite"});
  add_queries(type, Answer::number, "",
              {"global_mem_size",      "local_mem_size",           "max_mem_alloc_size",
               "free_memory",          "global_mem_cache_size",    "global_mem_cache_line_size",
               "max_compute_units",    "max_clock_frequency",      "profiling_timer_resolution",
               "max_work_item_dims",   "max_work_group_size",      "max_num_sub_groups",
               "image_2d_max_width",   "image_2d_max_height",      "image_3d_max_width",
               "image_3d_max_height",  "image_3d_max_depth",       "max_read_image_args",
               "max_write_image_args", "partition_max_sub_devices"});
  for (const char* prefix : {"preferred_vector_width_", "native_vector_width_"}) {
    add_queries(type, Answer::number, prefix,
                {"char", "short", "int", "long", "float", "double", "half"});
  }
  add_queries(type, Answer::tuple, "max_work_item_sizes", {"1d", "2d", "3d"});
  add_queries(type, Answer::list, "", {"sub_group_sizes"});
  add_queries(type, Answer::boolean, "", {"sub_group_independent_forward_progress"});
  add_queries(type, Answer::cache_type, "", {"global_mem_cache_type"});
  add_later_properties(type);

  type.def_prop_ro("max_work_item_sizes", [](const PyDevice& self) {
    if (PyErr_WarnEx(PyExc_DeprecationWarning,
                     "max_work_item_sizes is deprecated; use max_work_item_sizes3d", 1) != 0) {
      nb::raise_python_error();
    }
    return device_property(*self.device, "max_work_item_sizes3d", Answer::tuple);
  });
  type.def(
      "_query",
      [](const PyDevice& self, const char* key) {
        return device_property(*self.device, key, Answer::number);
      },
      "key"_a);
}

}  // namespace usm::py

// The properties of Device that are one query each, under dpctl's names.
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

void add_queries(nb::class_<PyDevice>& type, Answer form, const std::string& prefix,
                 std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string key = prefix + name;
    type.def_prop_ro(key.c_str(), [key, form](const PyDevice& self) {
      return device_property(*self.device, key.c_str(), form);
    });
  }
}

void add_type_test(nb::class_<PyDevice>& type, const char* prefix, DeviceType wanted) {
  type.def_prop_ro(concat(prefix, device_type_name(wanted)).c_str(),
                   [wanted](const PyDevice& self) { return self.device->type() == wanted; });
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
      "key"_a, "The back end's text or number for any key of its table.");
}

}  // namespace usm::py

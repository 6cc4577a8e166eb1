// Platform and Device: identity, sub-devices and peers.
#include <algorithm>

#include "device/discovery.hpp"
#include "runtime/handle_class.hpp"
#include "support/errors.hpp"

namespace usm::py {
namespace {

int64_t compute_unit_count(nb::handle value) {
  // dpctl's users write `max_compute_units / 2`.
  const bool is_float = PyFloat_Check(value.ptr());
  const int64_t count =
      integer_from(is_float ? checked(PyNumber_Long(value.ptr())) : nb::borrow(value),
                   "a partition's count of compute units");
  if (count <= 0) {
    fail(USMEM_ERROR_INVALID_TYPE, "a partition needs a positive count of compute units, not ",
         count);
  }
  return count;
}

int64_t affinity_domain_bit(std::string_view name) {
  constexpr std::array<std::string_view, 6> domains{"numa",     "L4_cache", "L3_cache",
                                                    "L2_cache", "L1_cache", "next_partitionable"};
  const auto* found = std::find(domains.begin(), domains.end(), name);
  if (found != domains.end()) return int64_t{1} << (found - domains.begin());
  if (name == "not_applicable") {
    raise(creation_error(Creating::sub_device), "'not_applicable' names no domain to split along");
  }
  fail(USMEM_ERROR_INVALID_VALUE, "unknown affinity domain '", name,
       "'; use 'numa', 'L1_cache' to 'L4_cache', or 'next_partitionable'");
}

nb::list create_sub_devices(const PyDevice& self, nb::handle partition) {
  int32_t how = USMEM_BE_SPLIT_EQUALLY;
  std::vector<int64_t> values;
  if (PyUnicode_Check(partition.ptr())) {
    how = USMEM_BE_SPLIT_BY_AFFINITY;
    values.push_back(affinity_domain_bit(text_of(partition)));
  } else if (PySequence_Check(partition.ptr())) {
    how = USMEM_BE_SPLIT_BY_COUNTS;
    for (nb::handle count : partition) values.push_back(compute_unit_count(count));
    if (values.empty()) fail(USMEM_ERROR_INVALID_TYPE, "a partition needs at least one count");
  } else {
    values.push_back(compute_unit_count(partition));
  }
  return list_of(creating(Creating::sub_device, [&] { return self.device->split(how, values); }));
}

// Why the two cannot be peers, or null.
const char* peer_obstacle(const Device& device, const Device& peer) {
  if (&device == &peer) return "a device is not its own peer";
  if (&device.platform() != &peer.platform()) return "they are on different platforms";
  return device.backend().has(&usmem_backend::peer) ? nullptr : "their back end has no peer access";
}

bool can_access_peer(const PyDevice& self, const PyDevice& peer, const nb::str& value) {
  const std::string_view question = text_of(value);
  if (question != "access_supported" && question != "atomics_supported") {
    fail(USMEM_ERROR_INVALID_VALUE, "value must be 'access_supported' or 'atomics_supported', not ",
         short_repr(value));
  }
  const int32_t action =
      question == "access_supported" ? USMEM_BE_PEER_QUERY : USMEM_BE_PEER_QUERY_ATOMICS;
  return !peer_obstacle(*self.device, *peer.device) && self.device->peer(*peer.device, action);
}

template <int32_t Action>
void set_peer_access(const PyDevice& self, const PyDevice& peer) {
  const char* obstacle = peer_obstacle(*self.device, *peer.device);
  if (!obstacle && !self.device->peer(*peer.device, USMEM_BE_PEER_QUERY)) {
    obstacle = "the hardware does not connect them";
  }
  if (obstacle) {
    fail(USMEM_ERROR_INVALID_VALUE, self.device->label(), " cannot have peer access to ",
         peer.device->label(), ": ", obstacle);
  }
  self.device->peer(*peer.device, Action);
}

// The devices that `key` lists, if the device has the aspect.
std::vector<Device*> related_devices(const Device& device, const char* aspect, const char* key) {
  std::vector<Device*> devices;
  if (device.number(aspect).value_or(0) == 0) return devices;
  for (Handle handle : device.backend().handles(USMEM_BE_DEVICE, device.handle(), key)) {
    devices.push_back(&device_of(device.backend(), handle));
  }
  return devices;
}

size_t device_id(const PyDevice& self) {
  const auto devices = all_devices();
  const auto found = std::find(devices.begin(), devices.end(), self.device);
  if (found == devices.end()) {
    fail(USMEM_ERROR_INVALID_VALUE, self.device->label(),
         " has no id, since get_devices() does not list it");
  }
  return static_cast<size_t>(found - devices.begin());
}

Platform& platform_from(nb::handle argument) {
  if (const auto* other = unwrap<PyPlatform>(argument)) return *other->platform;
  try {
    return device_from(argument).platform();
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_NO_DEVICE) throw;
    fail(USMEM_ERROR_INVALID_VALUE, error.what());
  }
}

void bind_platform_class(nb::module_& module) {
  auto type = handle_class<PyPlatform>(module, "Platform");
  compare_by(type, [](const PyPlatform& self) { return self.platform; });
  type.def(
      "__init__",
      [](PyPlatform* self, nb::handle arg) { new (self) PyPlatform{&platform_from(arg)}; },
      "arg"_a = nb::none());
  type.def_prop_ro("name", [](const PyPlatform& self) { return self.platform->name.c_str(); });
  type.def_prop_ro("vendor", [](const PyPlatform& self) { return self.platform->vendor.c_str(); });
  type.def_prop_ro("version",
                   [](const PyPlatform& self) { return self.platform->version.c_str(); });
  type.def_prop_ro("backend", [](const PyPlatform& self) {
    return enum_member("backend_type", self.platform->filter_name);
  });
  type.def_prop_ro("default_context", [](const PyPlatform& self) {
    if (self.platform->devices.empty()) {
      raise(creation_error(Creating::context), self.platform->name, " lists no device");
    }
    return to_python(self.platform->devices.front()->default_context());
  });
  type.def(
      "get_devices",
      [](const PyPlatform& self, nb::handle device_type) {
        return nb::module_::import_("usmem._selection")
            .attr("of_type")(list_of(self.platform->devices), device_type);
      },
      "device_type"_a = "all");
  type.def("get_composite_devices", [](const PyPlatform& self) {
    return nb::module_::import_("usmem._selection")
        .attr("composites_of")(list_of(self.platform->devices));
  });
  type.def(
      "print_platform_info",
      [](nb::handle self, nb::handle verbosity) { describe("print_platform", self, verbosity); },
      "verbosity"_a = 0);
  type.def("__repr__", [](const PyPlatform& self) {
    const Platform& platform = *self.platform;
    return make_str(concat("<usmem.Platform [", platform.name, ", ", platform.vendor, ", ",
                           platform.version, "]>"));
  });
}

void bind_device_class(nb::module_& module) {
  auto type = handle_class<PyDevice>(module, "Device");
  compare_by(type, [](const PyDevice& self) { return self.device; });
  type.def(
      "__init__", [](PyDevice* self, nb::handle arg) { new (self) PyDevice{&device_from(arg)}; },
      "arg"_a = nb::none());
  type.def_prop_ro("platform",
                   [](const PyDevice& self) { return to_python(self.device->platform()); });
  type.def_prop_ro("backend", [](const PyDevice& self) {
    return enum_member("backend_type", self.device->platform().filter_name);
  });
  type.def_prop_ro("device_type", [](const PyDevice& self) {
    return enum_member("device_type", device_type_name(self.device->type()));
  });
  type.def_prop_ro("filter_string",
                   [](const PyDevice& self) { return make_str(self.device->filter_string()); });
  type.def(
      "get_filter_string",
      [](const PyDevice& self, nb::handle with_backend, nb::handle with_type) {
        return make_str(self.device->filter_string(is_true(with_backend), is_true(with_type)));
      },
      "include_backend"_a = true, "include_device_type"_a = true);
  type.def_prop_ro("default_selector_score",
                   [](const PyDevice& self) { return selection_score(*self.device); });
  type.def("get_device_id", device_id);
  type.def("print_device_info", [](nb::handle self) { describe("print_device", self); });
  type.def("__repr__", [](const PyDevice& self) {
    return make_str(
        concat("<usmem.Device [", self.device->label(), ", ", self.device->name(), "]>"));
  });

  type.def("create_sub_devices", create_sub_devices, nb::kw_only(), "partition"_a);
  type.def_prop_ro("parent_device", [](const PyDevice& self) {
    return self.device->parent() ? to_python(*self.device->parent()) : nb::none();
  });
  type.def("get_unpartitioned_parent_device",
           [](const PyDevice& self) { return to_python(self.device->root()); });
  type.def_prop_ro("composite_device", [](const PyDevice& self) {
    const auto found = related_devices(*self.device, "has_aspect_is_component", "composite_device");
    return found.empty() ? nb::none() : to_python(*found.front());
  });
  type.def("component_devices", [](const PyDevice& self) {
    return list_of(related_devices(*self.device, "has_aspect_is_composite", "component_devices"));
  });

  type.def("can_access_peer", can_access_peer, "peer"_a, "value"_a = "access_supported");
  type.def("enable_peer_access", set_peer_access<USMEM_BE_PEER_ON>, "peer"_a);
  type.def("disable_peer_access", set_peer_access<USMEM_BE_PEER_OFF>, "peer"_a);
}

}  // namespace

void bind_device(nb::module_& module) {
  bind_platform_class(module);
  bind_device_class(module);
  add_function(module, "get_platforms", [] { return list_of(all_platforms()); });
  module.def("_all_devices", [](const nb::str& driver) {
    return list_of(all_devices(std::string(text_of(driver))));
  });
  module.def("_set_plugin_path", [](const char* backend, const nb::bytes& path) {
    set_plugin_path(backend, path.c_str());
  });
}

}  // namespace usm::py

#include "builtin/devices.hpp"

#include "base/process.hpp"
#include "builtin/processor.hpp"

namespace usm::builtin {
namespace {

// Never destroyed, nor is its context.
struct DeviceObject {
  explicit DeviceObject(DeviceObject* parent = nullptr, int64_t units = 0)
      : parent(parent), units(units) {
    usmem_be_handle self = this;
    context = new ContextObject(&self, 1);
    context->make_immortal();
  }
  int64_t compute_units() const {
    return parent ? units : describe_processor("max_compute_units").numbers[0];
  }

  DeviceObject* parent;
  int64_t units;
  bool is_equal_part = false;
  ContextObject* context;
};

DeviceObject& as_device(usmem_be_handle device) { return *static_cast<DeviceObject*>(device); }

}  // namespace

usmem_be_handle whole_processor() { return &immortal<DeviceObject>(); }

ContextObject* default_context_of(usmem_be_handle device) { return as_device(device).context; }

usmem_be_value describe_device(usmem_be_handle handle, std::string_view key) {
  const DeviceObject& device = as_device(handle);
  if (key == "max_compute_units" || key == "partition_max_sub_devices") {
    return be::number_value(device.compute_units());
  }
  if (key == "parent_device") return be::number_value(be::handle_number(device.parent));
  if (key == "partition_type_property" && device.parent) {
    return be::text_value(device.is_equal_part ? "partition_equally" : "partition_by_counts");
  }
  return describe_processor(key);
}

void split_device(usmem_be_handle handle, int32_t how, const int64_t* values, size_t count,
                  usmem_be_value* devices) {
  DeviceObject& whole = as_device(handle);
  if (how == USMEM_BE_SPLIT_BY_AFFINITY || count == 0) {
    fail(USMEM_ERROR_UNSUPPORTED, "the built-in CPU splits only by counts of compute units");
  }
  const int64_t units = whole.compute_units();
  std::vector<int64_t> sizes(values, values + count);
  int64_t left = units;
  for (const int64_t size : sizes) {
    if (size <= 0 || size > left) {
      fail(USMEM_ERROR_INVALID_VALUE, "cannot make a sub-device of ", size,
           " compute units: ", left, " of ", units, " are left");
    }
    left -= size;
  }
  if (how == USMEM_BE_SPLIT_EQUALLY) sizes.assign(units / values[0], values[0]);
  std::vector<int64_t> parts;
  parts.reserve(sizes.size());
  for (const int64_t size : sizes) {
    auto* part = new DeviceObject(&whole, size);
    part->is_equal_part = how == USMEM_BE_SPLIT_EQUALLY;
    parts.push_back(be::handle_number(part));
  }
  *devices = be::numbers_value(std::move(parts));
}

}  // namespace usm::builtin

// Filter strings: "backend:type:number", each part optional, alternatives joined by commas.
#pragma once

#include "device/device.hpp"

namespace usm {

struct Filter {
  std::string backend;  // empty for any
  std::optional<DeviceType> type;
  std::optional<size_t> number;  // counts the root devices that match the rest

  bool matches(const Device& device) const {
    return (backend.empty() || backend == device.platform().filter_name) &&
           (!type || type == device.type());
  }
};

std::optional<DeviceType> parse_device_type(std::string_view name);
// Throws USMEM_ERROR_NO_DEVICE, naming the part that it cannot read.
std::vector<Filter> parse_filters(std::string_view text);

}  // namespace usm

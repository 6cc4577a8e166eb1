// The device properties whose answers are names, as <usmem/backend.h> gives them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "opencl/api.hpp"

namespace usm::opencl {

// Nothing for any other key.
std::optional<std::string> named_property(cl_device_id device, std::string_view key);

}  // namespace usm::opencl

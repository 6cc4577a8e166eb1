// Opens the ICD loader and finds the OpenCL runtimes behind it.
#pragma once

#include "opencl/api.hpp"

namespace usm::opencl {

// Binds `api` first. Each runtime that is registered and does not work adds a line to `notes`.
std::vector<cl_platform_id> find_platforms(std::vector<std::string>& notes);

}  // namespace usm::opencl

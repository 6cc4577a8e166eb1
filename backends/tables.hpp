// The back ends that are compiled into the runtime.
#pragma once

#include <usmem/backend.h>

namespace usm {

const usmem_backend& builtin_table();
const usmem_backend& test_table();
const usmem_backend& cuda_table();
const usmem_backend& opencl_table();

}  // namespace usm

// Programs and kernels of the test back end, which run what a test's Compiler makes of a source.
#pragma once

#include "testdev/machine.hpp"

namespace usm::testdev {

void build(usmem_be_handle context, usmem_be_handle device, int32_t format, const void* code,
           size_t size, const char* options, usmem_be_handle* out);
std::string binary_of(usmem_be_handle program);
void open_kernel(usmem_be_handle program, const char* name, usmem_be_handle* out);
void launch(usmem_be_handle queue, usmem_be_handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count);

}  // namespace usm::testdev

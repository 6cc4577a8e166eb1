// Programs and kernels. OpenCL builds them and SYCL launches them, so that they are ordered with
// everything else on the queue.
#pragma once

#include "objects.hpp"

namespace usm::sycl_be {

using Bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;

void build(Handle context, Handle device, int32_t format, const void* code, size_t size,
           const char* options, Handle* program);
// The executable sycl::kernel_bundle, and the sycl::kernel. Each lives as long as its handle.
void* native_program(Handle program);
void* native_kernel(Handle kernel);
Handle adopt_program(const Bundle& bundle);
Handle adopt_kernel(const sycl::kernel& kernel);

usmem_be_value query_program(Handle program, std::string_view key);
void release_program(Handle program);

void open_kernel(Handle program, const char* name, Handle* kernel);
usmem_be_value query_kernel(Handle kernel, std::string_view key);
void release_kernel(Handle kernel);

void launch(Handle queue, Handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count);

}  // namespace usm::sycl_be

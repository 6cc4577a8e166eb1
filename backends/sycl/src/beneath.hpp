// The OpenCL objects beneath SYCL's, on devices that have them.
#pragma once

#include "objects.hpp"

namespace usm::sycl_be {

// Binds opencl::api to the ICD loader that the SYCL runtime uses. Only the first call does work.
void bind_opencl();

// Each is borrowed from its argument. The device is null where OpenCL is not beneath.
opencl::cl_context opencl_context(const sycl::context& context);
opencl::cl_device_id opencl_device(const sycl::device& device);

}  // namespace usm::sycl_be

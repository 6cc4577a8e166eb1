#include "beneath.hpp"

#include <dlfcn.h>

#include <mutex>

namespace usm::sycl_be {

void bind_opencl() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* name = "libOpenCL.so.1";
    void* loader = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (loader == nullptr) {
      fail(USMEM_ERROR_DRIVER, "the SYCL runtime has an OpenCL device, but has not loaded ", name);
    }
    opencl::bind_api(name, dlsym, loader);
  });
}

opencl::cl_context opencl_context(const sycl::context& context) {
  bind_opencl();
  // get_native adds a reference.
  const opencl::HeldContext extra(sycl::get_native<sycl::backend::opencl>(context));
  return extra.get();
}

opencl::cl_device_id opencl_device(const sycl::device& device) {
  if (device.get_backend() != sycl::backend::opencl) return nullptr;
  // The reference that this adds does not matter, since devices are never released.
  return sycl::get_native<sycl::backend::opencl>(device);
}

}  // namespace usm::sycl_be

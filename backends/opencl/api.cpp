#include "opencl/api.hpp"

#include <cstdio>

namespace usm::opencl {
namespace {

usmem_status status_of(cl_int code) {
  switch (code) {
    case MEM_OBJECT_ALLOCATION_FAILURE:
    case OUT_OF_HOST_MEMORY:
      return USMEM_ERROR_OUT_OF_MEMORY;
    case DEVICE_NOT_AVAILABLE:
      return USMEM_ERROR_DEVICE_LOST;
    case PROFILING_INFO_NOT_AVAILABLE:
      return USMEM_ERROR_UNSUPPORTED;
    default:
      return USMEM_ERROR_DRIVER;
  }
}

template <class Signature>
bool bind_to(Function<Signature>& function, void* address) {
  function.raw = reinterpret_cast<Signature*>(address);
  return address != nullptr;
}

}  // namespace

constinit Api api;

std::string error_name(cl_int code) {
  switch (code) {
#define USMEM_CL_CASE(name, value) \
  case (value):                    \
    return "CL_" #name;
    USMEM_CL_ERRORS(USMEM_CL_CASE)
#undef USMEM_CL_CASE
    default:
      return concat("OpenCL error ", code);
  }
}

void fail_call(std::string_view call, cl_int code) {
  fail(status_of(code), call, " failed with ", error_name(code));
}

void report_release(const char* call, cl_int code) noexcept {
  if (code == SUCCESS) return;
  std::fprintf(stderr, "usmem: %s failed with %s\n", call, error_name(code).c_str());
}

void bind_api(const std::string& loader, void* (*find)(void*, const char*), void* library) {
  const auto require = [&](auto& function) {
    if (bind_to(function, find(library, function.name))) return;
    fail(USMEM_ERROR_NO_DEVICE, loader, " has no symbol ", function.name,
         "; install an ICD loader for OpenCL 1.2 or later");
  };
#define USMEM_CL_BIND(name, ...) require(api.name);
  USMEM_CL_CORE(USMEM_CL_BIND)
#undef USMEM_CL_BIND
#define USMEM_CL_BIND(name, ...) bind_to(api.name, find(library, #name));
  USMEM_CL_LATER(USMEM_CL_BIND)
#undef USMEM_CL_BIND
}

bool bind_usm(cl_platform_id platform, UsmApi& usm) {
  bool complete = true;
#define USMEM_CL_BIND(name, ...) \
  complete &= bind_to(usm.name, api.clGetExtensionFunctionAddressForPlatform.raw(platform, #name));
  USMEM_CL_USM(USMEM_CL_BIND)
#undef USMEM_CL_BIND
  return complete;
}

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string all = concat(' ', api.clGetDeviceInfo.text(device, DEVICE_EXTENSIONS), ' ');
  return all.find(concat(' ', name, ' ')) != std::string::npos;
}

int device_version(cl_device_id device) {
  // The text is "OpenCL <major>.<minor> <anything>".
  const std::string text = api.clGetDeviceInfo.text(device, DEVICE_VERSION);
  if (text.size() < 10 || !text.starts_with("OpenCL ")) return 0;
  return (text[7] - '0') * 100 + (text[9] - '0') * 10;
}

}  // namespace usm::opencl

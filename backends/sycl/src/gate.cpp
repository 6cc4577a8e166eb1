// The plug-in's entry point. It does not link libsycl: beside a runtime of another soname, even
// the initialisers of ours could bind to the wrong symbols.
#include <dlfcn.h>

#include <usmem/backend.hpp>

#include "soname.hpp"

namespace usm::sycl_be {
namespace {

const usmem_backend* load_table() {
  require_one_runtime();
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_table), &self);
  const std::string_view path = self.dli_fname;
  const std::string neighbour =
      concat(path.substr(0, path.rfind('/') + 1), "libusmem_sycl_table.so");
  void* library = dlopen(neighbour.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "usmem_sycl_table") : nullptr;
  if (entry == nullptr) {
    fail(USMEM_ERROR_NO_DEVICE, dlerror(),
         "; install intel-sycl-rt beside the plug-in, or build the plug-in again against the "
         "runtime that is installed");
  }
  return reinterpret_cast<usmem_backend_entry>(entry)();
}

// A table that only fails to start, with the reason.
const usmem_backend* refusal(const char* why) {
  static const std::string reason = why;
  static const usmem_backend table{
      .size = sizeof(usmem_backend),
      .last_error = [] { return reason.c_str(); },
      .start = []() -> usmem_status { return USMEM_ERROR_NO_DEVICE; },
  };
  return &table;
}

}  // namespace
}  // namespace usm::sycl_be

extern "C" [[gnu::visibility("default")]] const usmem_backend* usmem_backend_table() {
  try {
    return usm::sycl_be::load_table();
  } catch (const std::exception& error) {
    return usm::sycl_be::refusal(error.what());
  }
}

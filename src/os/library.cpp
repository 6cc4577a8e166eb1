#include "os/library.hpp"

#include <dlfcn.h>

#include <usmem/backend.hpp>

namespace usm {

Library::Library(const std::vector<std::string>& names) {
  std::string reason;
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      name_ = name;
      return;
    }
    // A library that exists and fails to load says more than one that is absent.
    const std::string found = dlerror();
    const bool absent = found.starts_with(name + ": cannot open shared object file");
    if (reason.empty() || !absent) reason = found;
  }
  fail(USMEM_ERROR_NO_DEVICE, reason);
}

void* Library::find(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void Library::fail_missing(const char* symbol) const {
  fail(USMEM_ERROR_NO_DEVICE, name_, " has no symbol ", symbol, "; it is too old or damaged");
}

std::string runtime_directory() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&runtime_directory), &info) == 0) return ".";
  const std::string path = info.dli_fname;
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace usm

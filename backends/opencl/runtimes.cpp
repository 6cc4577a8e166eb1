#include "opencl/runtimes.hpp"

#include <glob.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/process.hpp"
#include "os/library.hpp"

namespace usm::opencl {
namespace {

using ListPlatforms = Function<cl_int(cl_uint, cl_platform_id*, cl_uint*)>;

// The `lib` folders of the environment that we run in, where pip puts Intel's loader and runtime.
std::vector<std::string> environment_folders() {
  std::vector<std::string> folders;
  const std::string ours = runtime_directory();
  if (const size_t python = ours.rfind("/python3."); python != std::string::npos) {
    folders.push_back(ours.substr(0, python));
  }
  // Unlike /proc/self/exe, this path does not follow a virtual environment's symbolic link.
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string program = started_as != nullptr ? started_as : "";
  const size_t bin = program.rfind("/bin/");
  if (getauxval(AT_SECURE) == 0 && program.starts_with('/') && bin != std::string::npos) {
    folders.push_back(program.substr(0, bin) + "/lib");
  }
  return folders;
}

void open_loader() {
  std::vector<std::string> names = {"libOpenCL.so.1"};
  for (const std::string& folder : environment_folders()) {
    names.push_back(folder + "/libOpenCL.so.1");
  }
  const auto open = [&names] {
    try {
      return Library(names);
    } catch (const Error& error) {
      fail(USMEM_ERROR_NO_DEVICE, error.what(),
           "; install an OpenCL runtime: `pip install intel-opencl-rt`, the system package "
           "pocl-opencl-icd, or your GPU's driver");
    }
  };
  Library loader = open();
  const auto find = [](void* library, const char* symbol) {
    return static_cast<Library*>(library)->find(symbol);
  };
  bind_api(loader.name(), find, &loader);
}

std::vector<cl_platform_id> list_platforms(const ListPlatforms& list) {
  cl_uint count = 0;
  const cl_int status = list.raw(0, nullptr, &count);
  if (status == PLATFORM_NOT_FOUND_KHR) return {};
  list.check(status);
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) list(count, platforms.data(), nullptr);
  return platforms;
}

// Asks a runtime for its platforms as a loader would. Every OpenCL object carries its runtime's
// dispatch table, so the loader's entry points work on them all the same.
std::vector<cl_platform_id> platforms_of(const std::string& path) {
  const Library runtime({path});
  void* (*find_extension)(const char*) = nullptr;
  runtime.bind(find_extension, "clGetExtensionFunctionAddress");
  ListPlatforms list{"clIcdGetPlatformIDsKHR"};
  list.raw = reinterpret_cast<decltype(list.raw)>(find_extension(list.name));
  if (!list) fail(USMEM_ERROR_NO_DEVICE, path, " has no ", list.name);
  std::vector<cl_platform_id> platforms = list_platforms(list);
  if (platforms.empty()) fail(USMEM_ERROR_NO_DEVICE, path, " offers no platform");
  return platforms;
}

using Platforms = std::vector<cl_platform_id>;

bool holds(const Platforms& platforms, cl_platform_id platform) {
  return std::find(platforms.begin(), platforms.end(), platform) != platforms.end();
}

bool has_intel_cpu_runtime(const Platforms& platforms) {
  return std::any_of(platforms.begin(), platforms.end(), [](cl_platform_id platform) {
    char name[64] = {};
    api.clGetPlatformInfo.raw(platform, PLATFORM_NAME, sizeof name - 1, name, nullptr);
    return std::string_view(name) == "Intel(R) OpenCL";
  });
}

// The loader skips a broken registration without a word.
void note_broken_registrations(const Platforms& listed, std::vector<std::string>& notes) {
  const std::string place = environment("OCL_ICD_VENDORS").value_or("/etc/OpenCL/vendors");
  const std::string pattern = place.ends_with(".icd") ? place : place + "/*.icd";
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  const std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  for (const std::string& file : files) {
    std::string library;
    std::getline(std::ifstream(file), library);
    if (library.empty()) {
      notes.push_back(file + " is empty or unreadable; it should name an OpenCL library");
    } else {
      try {
        if (holds(listed, platforms_of(library).front())) continue;
        notes.push_back(concat("the ICD loader passed over ", library, ", which ", file, " names"));
      } catch (const Error& error) {
        notes.push_back(concat(file, " names a runtime that does not work: ", error.what(),
                               "; reinstall it or remove that file"));
      }
    }
  }
}

// Runtimes that the loader may miss. Older loaders ignore OCL_ICD_FILENAMES, and pip cannot
// register what it installs. OCL_ICD_VENDORS is the user's own choice, to which we add nothing.
std::vector<std::string> unregistered_runtimes(const Platforms& listed) {
  std::vector<std::string> paths;
  std::istringstream named(environment("OCL_ICD_FILENAMES").value_or(""));
  for (std::string path; std::getline(named, path, ':');) {
    if (!path.empty()) paths.push_back(path);
  }
  // Two copies of Intel's runtime would share its helper libraries.
  if (environment("OCL_ICD_VENDORS") || has_intel_cpu_runtime(listed)) return paths;
  for (const std::string& folder : environment_folders()) {
    const std::string path = folder + "/libintelocl.so";
    if (access(path.c_str(), R_OK) != 0) continue;
    paths.push_back(path);
    break;
  }
  return paths;
}

}  // namespace

std::vector<cl_platform_id> find_platforms(std::vector<std::string>& notes) {
  open_loader();
  std::vector<cl_platform_id> platforms;
  try {
    platforms = list_platforms(api.clGetPlatformIDs);
  } catch (const Error& error) {
    notes.emplace_back(error.what());
  }
  note_broken_registrations(platforms, notes);
  for (const std::string& path : unregistered_runtimes(platforms)) {
    try {
      for (cl_platform_id platform : platforms_of(path)) {
        if (!holds(platforms, platform)) platforms.push_back(platform);
      }
    } catch (const Error& error) {
      notes.push_back(concat("the OpenCL runtime ", path, " does not work: ", error.what()));
    }
  }
  return platforms;
}

}  // namespace usm::opencl

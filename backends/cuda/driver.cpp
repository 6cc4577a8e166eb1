#include "cuda/driver.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/process.hpp"
#include "os/library.hpp"

namespace usm::cuda {

Driver driver;

namespace {

void bind_driver() {
  const Library library({environment("USMEM_CUDA_DRIVER").value_or("libcuda.so.1")});
#define USM_CUDA_BIND(name, ...) library.bind(driver.name, #name);
#define USM_CUDA_BIND_OPTIONAL(name, ...) library.bind_optional(driver.name, #name);
  USM_CUDA_FUNCTIONS(USM_CUDA_BIND)
  USM_CUDA_OPTIONAL_FUNCTIONS(USM_CUDA_BIND_OPTIONAL)
}

const char* advice_after_init(Result result) {
  if (result == CUDA_ERROR_NO_DEVICE) return "no NVIDIA GPU is visible; check CUDA_VISIBLE_DEVICES";
  if (result == CUDA_ERROR_NOT_INITIALIZED) {
    return "CUDA does not work after a fork from a process that used it; start processes with "
           "the 'spawn' method";
  }
  return "check the NVIDIA driver with nvidia-smi";
}

}  // namespace

void load_driver() {
  try {
    bind_driver();
  } catch (const Error& error) {
    if (const auto chosen = environment("USMEM_CUDA_DRIVER")) {
      fail(USMEM_ERROR_INVALID_VALUE, "USMEM_CUDA_DRIVER is '", *chosen, "': ", error.what(),
           "; correct it, or unset it and, to use an NVIDIA GPU, install its driver");
    }
    fail(USMEM_ERROR_NO_DEVICE, error.what(),
         "; to use an NVIDIA GPU, install its driver (for CUDA 11.0 or later)");
  }
  const Result result = driver.cuInit(0);
  watch_exit();
  if (result != CUDA_SUCCESS) {
    fail(USMEM_ERROR_NO_DEVICE, "cuInit failed with ", describe(result), ": ",
         advice_after_init(result));
  }
}

int driver_version() {
  int version = 0;
  USM_CUDA_CALL(cuDriverGetVersion, &version);
  return version;
}

std::string driver_version_text() {
  const int version = driver_version();
  return concat("CUDA ", version / 1000, '.', version % 1000 / 10);
}

std::string describe(Result result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (driver.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      driver.cuGetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return concat("CUDA error ", result);
  }
  return concat(name, " (", meaning, ')');
}

bool is_sticky(Result result) {
  static constexpr Result sticky[] = {214, 226, 700, 702, 710, 714, 715,
                                      716, 717, 718, 719, 721, 810, 911};
  return std::ranges::find(sticky, result) != std::end(sticky);
}

void fail_call(const char* call, Result result) {
  const std::string message = concat(call, " failed with ", describe(result));
  if (is_sticky(result)) {
    fail(USMEM_ERROR_DEVICE_LOST, message,
         "; earlier work on this GPU failed, and only a new process can use it again");
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) fail(USMEM_ERROR_OUT_OF_MEMORY, message);
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    fail(USMEM_ERROR_UNSUPPORTED, message, "; call usmem before or after the CUDA graph capture");
  }
  fail(USMEM_ERROR_DRIVER, message);
}

void check_foreign_handle(const void* handle, const char* what) {
  const auto address = reinterpret_cast<uintptr_t>(handle);
  const auto page = static_cast<uintptr_t>(getpagesize());
  unsigned char resident = 0;
  if (address < page || address % alignof(void*) != 0 ||
      (mincore(reinterpret_cast<void*>(address & ~(page - 1)), 1, &resident) != 0 &&
       errno == ENOMEM)) {
    fail(USMEM_ERROR_INVALID_VALUE, handle, " is not the handle of a CUDA ", what);
  }
}

}  // namespace usm::cuda

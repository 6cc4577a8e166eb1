// The driver's symbol table, and its results as errors.
#pragma once

#include <string>

#include "base/error.hpp"
#include "cuda/abi.hpp"

namespace usm::cuda {

// Filled in by load_driver().
extern Driver driver;

// Opens USMEM_CUDA_DRIVER, else libcuda.so.1, and initialises it.
void load_driver();
// 1000 * major + 10 * minor.
int driver_version();
std::string driver_version_text();

// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)"
std::string describe(Result result);
// After one of these, every call in the context fails until the process ends.
bool is_sticky(Result result);
[[noreturn]] void fail_call(const char* call, Result result);

inline void check(const char* call, Result result) {
  if (result != CUDA_SUCCESS) fail_call(call, result);
}

// A driver that has shut down has released everything already.
inline void check_release(const char* call, Result result) {
  if (result != CUDA_ERROR_DEINITIALIZED) check(call, result);
}

#define USM_CUDA_CALL(name, ...) check(#name, driver.name(__VA_ARGS__))

inline DevicePointer device_pointer(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Needs no current context, and gives 0 for a pointer that the driver does not know.
template <class Value>
Value pointer_attribute(DevicePointer pointer, int which) {
  Value value = 0;
  void* out = &value;
  USM_CUDA_CALL(cuPointerGetAttributes, 1, &which, &out, pointer);
  return value;
}

// The driver dereferences any handle that it is given, so a stranger's is looked at first.
void check_foreign_handle(const void* handle, const char* what);

}  // namespace usm::cuda

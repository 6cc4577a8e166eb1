// OpenCL's entry points behind calls that throw. This file and program.hpp need nothing else of
// the runtime, so that a plug-in can compile them in.
#pragma once

#include <usmem/backend.hpp>

#include "opencl/abi.hpp"

namespace usm::opencl {

// "CL_INVALID_VALUE", or the number of a code that has no name.
std::string error_name(cl_int code);
[[noreturn]] void fail_call(std::string_view call, cl_int code);

// An entry point that knows its name.
template <class Signature>
struct Function {
  const char* name;
  Signature* raw = nullptr;

  explicit operator bool() const { return raw != nullptr; }
  void check(cl_int code) const {
    if (code != SUCCESS) fail_call(name, code);
  }

  // For entry points that return a status.
  template <class... Args>
  void operator()(Args... args) const {
    check(raw(args...));
  }
  // For those that return an object, and their status through a last parameter.
  template <class... Args>
  auto create(Args... args) const {
    cl_int code = SUCCESS;
    auto* made = raw(args..., &code);
    check(code);
    return made;
  }

  // For the clGet...Info family.
  template <class T, class... Args>
  T get(Args... args) const {
    T value{};
    (*this)(args..., sizeof(T), &value, nullptr);  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
  template <class T, class... Args>
  std::vector<T> list(Args... args) const {
    size_t bytes = 0;
    (*this)(args..., size_t{0}, nullptr, &bytes);
    std::vector<T> values(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    if (bytes != 0) (*this)(args..., bytes, values.data(), nullptr);
    return values;
  }
  template <class... Args>
  std::string text(Args... args) const {
    std::vector<char> letters = list<char>(args...);
    letters.push_back('\0');
    return letters.data();
  }
};

#define USMEM_CL_DECLARE(name, ...) Function<__VA_ARGS__> name{#name};
struct Api {
  USMEM_CL_CORE(USMEM_CL_DECLARE)
  USMEM_CL_LATER(USMEM_CL_DECLARE)
};
struct UsmApi {
  USMEM_CL_USM(USMEM_CL_DECLARE)
};
#undef USMEM_CL_DECLARE

extern Api api;

// Fills `api` in. `find` looks a symbol up in the ICD loader, which `loader` names in errors.
void bind_api(const std::string& loader, void* (*find)(void* library, const char* symbol),
              void* library);
// False if the platform lacks any of the entry points.
bool bind_usm(cl_platform_id platform, UsmApi& usm);

bool has_extension(cl_device_id device, std::string_view name);
// 120 for OpenCL 1.2.
int device_version(cl_device_id device);

void report_release(const char* call, cl_int code) noexcept;

// Owns one reference to an OpenCL object.
template <class T, auto Release>
class Held {
 public:
  Held() = default;
  explicit Held(T object) : object_(object) {}
  Held(Held&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Held& operator=(Held other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Held() {
    if (object_ != nullptr) report_release((api.*Release).name, (api.*Release).raw(object_));
  }

  T get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  // For a call to write a new object to, while this is empty.
  T* receive() { return &object_; }

 private:
  T object_ = nullptr;
};

using HeldContext = Held<cl_context, &Api::clReleaseContext>;
using HeldQueue = Held<cl_command_queue, &Api::clReleaseCommandQueue>;
using HeldEvent = Held<cl_event, &Api::clReleaseEvent>;
using HeldBuffer = Held<cl_mem, &Api::clReleaseMemObject>;
using HeldProgram = Held<cl_program, &Api::clReleaseProgram>;
using HeldKernel = Held<cl_kernel, &Api::clReleaseKernel>;

}  // namespace usm::opencl

// Programs and kernels.
#pragma once

#include <array>
#include <string_view>
#include <usmem/cpp/array.hpp>

namespace usmem {

// A kernel argument: this many bytes of local memory.
struct LocalMemory {
  size_t size;
};

class Kernel
    : public detail::Handle<Kernel, usmem_kernel, usmem_kernel_retain, usmem_kernel_release> {
 public:
  int64_t number(const char* key) const {
    return detail::call<int64_t>(usmem_kernel_number, get(), key);
  }

  // Each argument is a Memory, an Array, a LocalMemory or a plain value.
  template <class... Args>
  Event launch(const Queue& queue, const usmem_range& range, const Events& depends,
               const Args&... args) const {
    const std::array<usmem_argument, sizeof...(Args)> arguments{argument(args)...};
    return detail::submit(depends, usmem_kernel_launch, get(), queue.get(), &range,
                          arguments.data(), arguments.size());
  }

 private:
  static usmem_argument argument(const Memory& memory) {
    return {USMEM_ARGUMENT_MEMORY, memory.get(), 0};
  }
  static usmem_argument argument(const Array& array) {
    return {USMEM_ARGUMENT_ARRAY, array.get(), 0};
  }
  static usmem_argument argument(const LocalMemory& local) {
    return {USMEM_ARGUMENT_LOCAL, nullptr, local.size};
  }
  template <class T>
  static usmem_argument argument(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "pass a plain value; wrap a pointer in a Memory, so that its use is tracked");
    return {USMEM_ARGUMENT_VALUE, &value, sizeof value};
  }
};

class Program
    : public detail::Handle<Program, usmem_program, usmem_program_retain, usmem_program_release> {
 public:
  static Program build(const Queue& queue, std::string_view code, const std::string& options = "",
                       int32_t format = USMEM_CODE_SOURCE) {
    return take(detail::call<usmem_program>(usmem_program_build, queue.get(), format, code.data(),
                                            code.size(), options.c_str()));
  }
  Kernel kernel(const std::string& name) const {
    return Kernel::take(detail::call<usmem_kernel>(usmem_kernel_open, get(), name.c_str()));
  }
};

}  // namespace usmem

/// @file
/// @defgroup cpp_program usmem/cpp/program.hpp
/// Programs and kernels.
#pragma once

#include <array>
#include <string_view>
#include <usmem/cpp/array.hpp>

namespace usmem {

/// @addtogroup cpp_program
/// @{

/// A kernel's argument that asks for local memory.
struct LocalMemory {
  size_t size;  ///< In bytes.
};

/// One kernel of a program.
class Kernel
    : public detail::Handle<Kernel, usmem_kernel, usmem_kernel_retain, usmem_kernel_release> {
 public:
  /// Reads a property of a kernel.
  /// @param key The name of a property of Python's kernels, such as "num_args" or
  ///   "work_group_size".
  /// @return The number.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The back end does not know the property.
  int64_t number(const char* key) const {
    return detail::call<int64_t>(usmem_kernel_number, get(), key);
  }

  /// Starts a kernel, and does not wait. Memory among the arguments stays alive, and counts as in
  /// use, until the kernel ends.
  /// @param queue A queue of the device and the context that the program was built for.
  /// @param range The work items.
  /// @param depends Events to complete first, of any back end.
  /// @param args The kernel's arguments. Each is a Memory, an Array, a LocalMemory or a plain
  ///   value.
  /// @return An event for the work.
  /// @throws Error `USMEM_ERROR_KERNEL_RANGE`: The device cannot run this range.
  /// @throws Error `USMEM_ERROR_KERNEL_LAUNCH`: The arguments do not fit the kernel, or it was
  ///   built for another device.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The device cannot reach an argument's memory, or
  ///   the kernel may write to read-only memory.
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

/// Code that was built for one device.
class Program
    : public detail::Handle<Program, usmem_program, usmem_program_retain, usmem_program_release> {
 public:
  /// Compiles a program.
  /// @param queue Gives the device and the context to build for.
  /// @param code The code.
  /// @param options The compiler's options.
  /// @param format `USMEM_CODE_SOURCE` or `USMEM_CODE_INTERMEDIATE`.
  /// @return The program.
  /// @throws Error `USMEM_ERROR_BUILD`: The code does not compile, and the message holds the
  ///   compiler's log; or the device runs no kernels.
  static Program build(const Queue& queue, std::string_view code, const std::string& options = "",
                       int32_t format = USMEM_CODE_SOURCE) {
    return take(detail::call<usmem_program>(usmem_program_build, queue.get(), format, code.data(),
                                            code.size(), options.c_str()));
  }

  /// Finds a kernel in a program.
  /// @param name The kernel's name.
  /// @return The kernel.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The program has no such kernel.
  Kernel kernel(const std::string& name) const {
    return Kernel::take(detail::call<usmem_kernel>(usmem_kernel_open, get(), name.c_str()));
  }
};

/// @}

}  // namespace usmem

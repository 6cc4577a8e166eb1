// Builds programs and launches their kernels, on plain OpenCL handles.
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <span>

#include "opencl/api.hpp"

namespace usm::opencl {

bool loads_spirv(cl_device_id device);
// `format` is USMEM_BE_SOURCE, _INTERMEDIATE or _BINARY. A failure carries the compiler's log.
HeldProgram build_program(cl_context context, cl_device_id device, int32_t format,
                          std::string_view code, const char* options);
// Answers "binary" and "kernel_names" (joined by semicolons).
usmem_be_value query_program(cl_program program, cl_device_id device, std::string_view key);

class Launcher {
 public:
  // Sets the memory argument at `index`, in the way that its kind of memory needs.
  using SetMemory = std::function<void(cl_kernel kernel, cl_uint index)>;

  Launcher(cl_program program, cl_device_id device, std::string name);

  // Lets the kernel follow USM pointers that it finds in memory, as SYCL kernels may.
  void allow_indirect_usm();
  // dpctl's kernel properties, and "const_args": for each parameter, 1 if it points to const, 0 if
  // not, and -1 if the runtime does not tell. "value_sizes" may run the compiler: for each
  // parameter, the size of a value that the runtime would not check itself, or 0.
  usmem_be_value query(std::string_view key) const;
  const std::string& name() const { return name_; }
  bool is_const(size_t index) const { return parameters_[index].is_const; }

  // Throws unless the arguments suit the parameters. Runtimes crash on a number passed as memory.
  void check(std::span<const usmem_be_argument> arguments) const;
  // For a caller that launches by other means: throws, naming it, if the runtime refuses a value.
  void try_values(std::span<const usmem_be_argument> arguments) const;
  // For arguments that passed check(). Safe from many threads. It does not flush.
  void launch(cl_command_queue queue, const usmem_be_range& range,
              std::span<const usmem_be_argument> arguments, const SetMemory& set_memory,
              cl_event* event = nullptr);

 private:
  struct Parameter {
    int32_t type = -1;  // a USMEM_BE_ARG_ value, if the runtime tells
    bool is_const = false;
    bool is_opaque = false;  // an image, a sampler or a pipe
    std::string type_name;
    std::string declaration;
  };

  Parameter read_parameter(cl_uint index) const;
  void set_arguments(std::span<const usmem_be_argument> arguments,
                     const SetMemory& set_memory) const;
  bool accepts_any_size(cl_uint index) const;
  std::vector<int64_t> unchecked_value_sizes() const;
  std::string describe(size_t index) const;
  int64_t sub_group_info(cl_uint what) const;

  HeldKernel kernel_;
  cl_program program_;  // which the kernel retains
  cl_device_id device_;
  std::string name_;
  std::vector<Parameter> parameters_;
  std::array<size_t, 3> required_group_{};  // zeros unless the source names one
  size_t local_memory_;
  size_t own_local_memory_ = 0;  // of the arrays that the kernel declares
  mutable std::mutex arguments_lock_;
};

}  // namespace usm::opencl

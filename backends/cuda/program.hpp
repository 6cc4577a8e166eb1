// Modules, their kernels, and launches.
#pragma once

#include <optional>

#include "cuda/device.hpp"

namespace usm::cuda {

class Program final : public RefCounted {
 public:
  // `image` is PTX, a cubin or a fat binary.
  Program(Device& device, std::string image);

  Device& device() const { return device_; }
  const std::string& image() const { return image_; }
  NativeModule native() const { return module_; }

 private:
  ~Program() override;

  Device& device_;
  std::string image_;
  NativeModule module_ = nullptr;
};

class Kernel final : public RefCounted {
 public:
  Kernel(Program& program, std::string name);

  NativeFunction native() const { return function_; }
  usmem_be_value query(std::string_view key) const;
  void launch(Handle queue, const usmem_be_range& range, const usmem_be_argument* arguments,
              size_t count);

 private:
  struct Grid {
    unsigned groups[3] = {1, 1, 1};
    unsigned group_size[3] = {1, 1, 1};
  };

  int attribute(int which) const;
  Grid plan_grid(const usmem_be_range& range) const;
  void check_parameter(size_t index, size_t size) const;
  void reserve_local_memory(size_t size);

  Ref<Program> program_;
  std::string name_;
  NativeFunction function_ = nullptr;
  std::optional<std::vector<size_t>> parameter_sizes_;  // drivers tell from CUDA 12.4 on
  size_t max_threads_ = 0;
  size_t max_groups_[3] = {};
  size_t max_group_size_[3] = {};
  std::mutex local_mutex_;
  size_t local_limit_ = 0;
};

void build(Handle context, Handle device, int32_t format, const void* code, size_t size,
           const char* options, Handle* program);
void open_kernel(Handle program, const char* name, Handle* kernel);
void launch(Handle queue, Handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count);

}  // namespace usm::cuda

// Programs and kernels as handles, and how each sort of memory becomes a kernel argument.
#pragma once

#include <map>

#include "opencl/program.hpp"
#include "opencl/queue.hpp"

namespace usm::opencl {

struct Program final : RefCounted {
  Ref<Context> context;
  Device* device = nullptr;
  HeldProgram native;
};

struct Kernel final : RefCounted {
  Kernel(Program& owner, const char* name);
  void enqueue(Queue& queue, const usmem_be_range& range,
               std::span<const usmem_be_argument> arguments);

  Ref<Program> program;
  Launcher launcher;

 private:
  Launcher& launcher_for(std::span<const usmem_be_argument> arguments);

  std::mutex variants_lock_;
  std::map<std::vector<size_t>, Launcher> variants_;  // by the arguments that are buffers
};

}  // namespace usm::opencl

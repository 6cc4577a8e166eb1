#pragma once

#include "opencl/device.hpp"
#include "opencl/registry.hpp"

namespace usm::opencl {

struct Context final : Registered<Context> {
  static Ref<Context> create(std::span<Device* const> devices);
  // Made at first use, and never released.
  static Ref<Context> default_for(Device& device);
  static Ref<Context> adopt(cl_context context);

  // Runs the commands that allocation needs, so that they wait for no one's work.
  cl_command_queue service_queue();

  HeldContext native;
  std::vector<Device*> devices;

 private:
  std::mutex service_lock_;
  HeldQueue service_queue_;
};

}  // namespace usm::opencl

// Runs copy plans on a device, with kernels that are compiled at first use and cached on disk.
#pragma once

#include <memory>

#include "device/backend.hpp"
#include "layout/plan.hpp"

namespace usm {

// One for each device of a context. Safe to use from many threads.
class CopyKernels {
 public:
  CopyKernels(const Backend& backend, Handle context, Handle device);
  ~CopyKernels();

  // False where the device has no compiler. The first call may load one.
  bool available();

  // Submits the copy and returns. The addresses are those of the caller's element zero, in memory
  // that the device can reach.
  void launch(Handle queue, const CopyShape& shape, const Address& dst, const Address& src);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace usm

// Short programs that between them take every route of a copy, every path of the pool, and kernels.
#pragma once

#include "proof/proof.hpp"

namespace usm::testing {

struct World {
  Ref<Context> context = context_of_both_test_devices();
  Ref<Queue> one = Queue::create(*context, test_device(0));
  Ref<Queue> two = Queue::create(*context, test_device(0), USMEM_QUEUE_PROFILING);
  Ref<Queue> peer = Queue::create(*context, test_device(1));
  Ref<Queue> apart = Queue::create(*context_of_both_test_devices(), test_device(0));
  Ref<Queue> host = Queue::create(host_device().default_context(), host_device());
};

// With `cached`, an earlier run has left the binaries of its copy kernels on disk.
enum class Kernels : uint8_t { none, compiled, cached };

// Checks its own results, so it either throws or is right.
struct Scenario {
  const char* name;
  void (*run)(World&);
  Kernels kernels = Kernels::none;
};

std::span<const Scenario> fault_scenarios();

}  // namespace usm::testing

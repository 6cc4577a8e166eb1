// Short programs that between them take every route of a copy and every path of the pool.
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

// Checks its own results, so it either throws or is right.
struct Scenario {
  const char* name;
  void (*run)(World&);
};

std::span<const Scenario> fault_scenarios();

}  // namespace usm::testing

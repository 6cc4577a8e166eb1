// A context of its own on the test device, whose work runs only when a test lets it.
#pragma once

#include <cstdlib>
#include <thread>

#include "support/data.hpp"
#include "testdev/control.hpp"

namespace usm::testing {

class OnTestDevice : public ::testing::Test {
 protected:
  static Device& test_device(int index = 0) {
    setenv("USMEM_BACKENDS", "builtin,test", 1);
    return select_device(concat("test:", index));
  }
  // For what a background thread does in its own time.
  template <class Condition>
  static bool eventually(const Condition& condition) {
    for (int tries = 0; tries < 3000 && !condition(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return condition();
  }

  void TearDown() override {
    testdev::reset();
    one = two = nullptr;
    context = nullptr;
    EXPECT_TRUE(eventually(release_ready));
  }

  Pool& pool(usmem_kind kind = USMEM_KIND_DEVICE) { return pool_of(*one, kind); }
  Memory on(const Ref<Queue>& queue, size_t size) {
    return allocate(*queue, USMEM_KIND_DEVICE, size);
  }
  // The address of a block that was dropped with a fill pending on it.
  void* dropped_under_work(const Ref<Queue>& queue, size_t size,
                           usmem_kind kind = USMEM_KIND_DEVICE) {
    const Memory memory = allocate(*queue, kind, size);
    fill_bytes_async(memory, 1);
    return memory.pointer();
  }

  Device* device = &test_device();
  Ref<Context> context = Context::create({&device, 1});
  Ref<Queue> one = Queue::create(*context, *device);
  Ref<Queue> two = Queue::create(*context, *device);
};

}  // namespace usm::testing

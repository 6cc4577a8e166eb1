// The CUDA back end on the fake driver, beside another library.
#pragma once

#include <cstdlib>
#include <thread>

#include "cuda/driver.hpp"
#include "fake/control.hpp"
#include "support/data.hpp"

namespace usm::testing {

using cuda::driver;
using cuda::NativeStream;

inline NativeStream const per_thread = reinterpret_cast<NativeStream>(cuda::per_thread_stream);

// For what the background thread brings about.
template <class Condition>
bool eventually(const Condition& holds) {
  for (int tries = 0; tries < 6000; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

class Cuda : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    setenv("USMEM_CUDA_DRIVER", FAKE_CUDA_DRIVER, 1);
    setenv("USMEM_BACKENDS", "builtin,cuda", 1);
    const int contexts = fake_cuda::counts().contexts;
    ASSERT_EQ(gpu(1).name(), "Fake GPU 1");
    ASSERT_EQ(fake_cuda::counts().contexts, contexts) << "listing devices made a context";
  }
  // An earlier test's context may be dropped in the background, which would change this one's
  // counts.
  void SetUp() override { eventually(release_ready); }
  void TearDown() override {
    fake_cuda::release_holds();
    cuda::NativeContext current = nullptr;
    driver.cuCtxGetCurrent(&current);
    EXPECT_EQ(current, nullptr) << "a call left its context current";
    EXPECT_EQ(fake_cuda::counts().broken_captures, 0);
  }

  static Device& gpu(int number = 0) { return select_device(concat("cuda:gpu:", number)); }
  static const Backend& backend() { return gpu().backend(); }
  static Ref<Queue> new_queue() { return Queue::create(gpu().default_context(), gpu()); }
  static Ref<Queue> adopt(void* stream, Device* device = nullptr) {
    return Queue::adopt(USMEM_API_CUDA, stream, device);
  }
  static NativeStream stream_of(Queue& queue) {
    return static_cast<NativeStream>(queue.share_native(USMEM_API_CUDA));
  }

  // Acts as another library does, on a device's primary context.
  template <class Action>
  static void outside(int device, const Action& action) {
    cuda::NativeContext context = nullptr;
    driver.cuDevicePrimaryCtxRetain(&context, device);
    driver.cuCtxPushCurrent_v2(context);
    action();
    driver.cuCtxPopCurrent_v2(&context);
  }
  static NativeStream outside_stream(int device = 0,
                                     unsigned flags = cuda::CU_STREAM_NON_BLOCKING) {
    NativeStream stream = nullptr;
    outside(device, [&] { driver.cuStreamCreate(&stream, flags); });
    return stream;
  }
};

// Hides an optional function for a scope, as an older driver would.
template <class Function>
struct Hidden {
  explicit Hidden(Function*& slot) : slot(slot), kept(std::exchange(slot, nullptr)) {}
  ~Hidden() { slot = kept; }
  Function*& slot;
  Function* kept;
};

}  // namespace usm::testing

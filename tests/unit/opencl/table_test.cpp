// What the conformance suite does not reach: pitched copies, errors, sub-devices, kernels.
#include <thread>

#include "opencl/api.hpp"
#include "opencl/device.hpp"
#include "program/program.hpp"
#include "support/ci.hpp"
#include "support/data.hpp"

namespace usm::testing {
namespace {

class OpenCl : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      device = &select_device("opencl");
    } catch (const Error& error) {
      ASSERT_FALSE(environment("USMEM_TEST_RUNTIME")) << error.what();
      USM_SKIP_UNLESS_CI(error.what());
    }
  }
  Queue& queue() { return default_queue_of(*device); }

  Device* device = nullptr;
};

// As Intel's GPUs answer: the host and the device may each use shared memory, but not at once.
class WithoutConcurrentAccess {
 public:
  WithoutConcurrentAccess() { real_ = std::exchange(opencl::api.clGetDeviceInfo.raw, answer); }
  ~WithoutConcurrentAccess() { opencl::api.clGetDeviceInfo.raw = real_; }

 private:
  static opencl::cl_int answer(opencl::cl_device_id id, opencl::cl_uint what, size_t size,
                               void* value, size_t* needed) {
    const opencl::cl_int status = real_(id, what, size, value, needed);
    if (what == opencl::DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL && value) {
      *static_cast<opencl::cl_ulong*>(value) = opencl::UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
    }
    return status;
  }
  static inline decltype(opencl::api.clGetDeviceInfo.raw) real_ = nullptr;
};

TEST_F(OpenCl, SharedBlocksShareAnAllocationOnlyWithConcurrentAccess) {
  if (std::get<std::string>(device->query("memory_model")) != "usm") {
    GTEST_SKIP() << "the device does not use Intel's unified shared memory";
  }
  const auto share_an_allocation = [&] {
    const Ref<Queue> own = Queue::create(*Context::create({&device, 1}), *device);
    const Memory first = allocate(*own, USMEM_KIND_SHARED, 64);
    return first.address().base == allocate(*own, USMEM_KIND_SHARED, 64).address().base;
  };
  const WithoutConcurrentAccess as_a_gpu;
  // PoCL answers so too, but a processor's memory has nowhere to migrate to.
  bool& is_processor = static_cast<opencl::Device*>(device->handle())->is_processor;
  EXPECT_EQ(share_an_allocation(), is_processor);
  const bool was_processor = std::exchange(is_processor, false);
  EXPECT_FALSE(share_an_allocation());
  is_processor = was_processor;
}

TEST_F(OpenCl, WorkOnAnotherQueueIsHeldOnTheHostBehindADownloadToPageableMemory) {
  if (!device->traits().wants_staging) GTEST_SKIP() << "the device is not a discrete one";
  const Ref<Queue> other = Queue::create(queue().context(), *device);
  const Memory large = allocate(queue(), USMEM_KIND_DEVICE, 64 * mib);
  Data downloaded(256);
  fill_bytes_async(large, 7);
  other->order_after(copy_bytes_async(viewing(downloaded), large, downloaded.size()));
  EXPECT_TRUE(same(downloaded, Data(256, 7)));
  queue().wait();
}

TEST_F(OpenCl, UsesTheMemoryThatIsAskedFor) {
  const auto asked = environment("USMEM_OPENCL_MEMORY");
  if (!asked) GTEST_SKIP() << "USMEM_OPENCL_MEMORY is not set";
  const std::string model = std::get<std::string>(device->query("memory_model"));
  EXPECT_NE(model.find(*asked), std::string::npos) << model;
  EXPECT_EQ(allocate(queue(), USMEM_KIND_DEVICE, 3).pointer() == nullptr, *asked == "buffer");
  EXPECT_NE(allocate(queue(), USMEM_KIND_HOST, 3).pointer(), nullptr);
  EXPECT_EQ(device->traits().has_kind[USMEM_KIND_SHARED],
            model == "usm" || model == "fine-grain svm");
  if (device->type() == DeviceType::cpu) {
    EXPECT_EQ(device->traits().wants_staging, *asked == "coarse");
  }
}

TEST_F(OpenCl, AnErrorNamesTheCallAndItsCode) {
  auto* id = static_cast<opencl::cl_device_id>(
      device->backend().native(USMEM_BE_DEVICE, device->handle(), USMEM_API_OPENCL));
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "clGetDeviceInfo failed with CL_INVALID_VALUE",
                         [&] { opencl::api.clGetDeviceInfo.get<int64_t>(id, 1U); }));
  EXPECT_EQ(opencl::error_name(-9999), "OpenCL error -9999");
}

TEST_F(OpenCl, RowsMoveBetweenAllSortsOfMemory) {
  constexpr size_t width = 5, rows = 7, dst_pitch = 9, src_pitch = 13, size = 128;
  const Data source = random_data(size, 1);
  const Data before = random_data(size, 2);
  Data expected = before;
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(&expected[3 + row * dst_pitch], &source[2 + row * src_pitch], width);
  }
  for (const usmem_kind to : {USMEM_KIND_UNKNOWN, USMEM_KIND_DEVICE, USMEM_KIND_HOST}) {
    for (const usmem_kind from : {USMEM_KIND_UNKNOWN, USMEM_KIND_DEVICE, USMEM_KIND_HOST}) {
      Data plain_dst = before;
      Data plain_src = source;
      const Memory dst = to ? holding(queue(), to, before) : viewing(plain_dst);
      const Memory src = from ? holding(queue(), from, source) : viewing(plain_src);
      const Address dst_start = be::advance(dst.address(), 3);
      const Address src_start = be::advance(src.address(), 2);
      queue().backend().call(&usmem_backend::copy_rows, queue().handle(), &dst_start, dst_pitch,
                             &src_start, src_pitch, width, rows);
      queue().timeline().wait(queue().timeline().count_submission());
      EXPECT_TRUE(same(read(dst), expected)) << kind_name(from) << " to " << kind_name(to);
    }
  }
}

TEST_F(OpenCl, ALargeBlockingCopyTouchesExactlyItsBytes) {
  const size_t size = 17 * mib;
  const Data data = random_data(size, 4);
  const Memory memory = allocate(queue(), USMEM_KIND_DEVICE, 2 * size + 8);
  for (const size_t edge : {size_t{0}, size + 3, 2 * size + 5})
    fill_bytes(memory.slice(edge, 3), 9);
  copy_bytes(memory.slice(3, size), Bytes(data.data()), size);
  copy_bytes(memory.slice(size + 5, size), memory.slice(3, size), size);
  EXPECT_TRUE(same(read(memory.slice(size + 5, size)), data));
  for (const size_t edge : {size_t{1}, size + 3, 2 * size + 5}) {
    EXPECT_TRUE(same(read(memory.slice(edge, 2)), Data(2, 9)));
  }
}

TEST_F(OpenCl, ThreadsShareOneKernel) {
  const std::string source =
      "kernel void put(global uchar* x, uchar v) { x[get_global_id(0)] = v; }";
  const auto kernel = make_ref<Kernel>(*make_ref<Program>(queue(), USMEM_BE_SOURCE, source), "put");
  std::vector<std::jthread> threads(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      const Ref<Queue> own = Queue::create(queue().context(), *device);
      for (int round = 0; round < 20; ++round) {
        const auto value = static_cast<uint8_t>(thread * 50 + round);
        const Memory memory = allocate(*own, USMEM_KIND_DEVICE, 64);
        const KernelArgument arguments[] = {memory, ValueArgument{{static_cast<char>(value)}}};
        kernel->launch(*own, arguments, {{64}});
        EXPECT_TRUE(same(read(memory), Data(64, value)));
      }
    });
  }
}

TEST_F(OpenCl, DataMovesBetweenSubDevices) {
  const int64_t one_unit = 1;
  if (device->number("partition_max_sub_devices") < 2) {
    EXPECT_TRUE(fails_with(USMEM_ERROR_UNSUPPORTED, "partition", [&] {
      device->split(USMEM_BE_SPLIT_EQUALLY, {&one_unit, 1});
    }));
    return;
  }
  const std::vector<Device*> parts = device->split(USMEM_BE_SPLIT_EQUALLY, {&one_unit, 1});
  ASSERT_GE(parts.size(), 2U);
  EXPECT_EQ(parts[1]->parent(), device);
  EXPECT_EQ(parts[1]->number("max_compute_units"), 1);
  const Data data = random_data(100 * kib, 3);
  const Ref<Context> both = Context::create({parts.data(), 2});
  for (Context* context : {both.get(), &parts[1]->default_context()}) {
    const Memory first = holding(*Queue::create(*both, *parts[0]), USMEM_KIND_DEVICE, data);
    const Memory second =
        allocate(*Queue::create(*context, *parts[1]), USMEM_KIND_DEVICE, data.size());
    copy_bytes_async(second, first, data.size());
    EXPECT_TRUE(same(read(second), data));
  }
}

}  // namespace
}  // namespace usm::testing

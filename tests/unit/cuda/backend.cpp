// What only the CUDA back end does, on the fake driver. The conformance suite covers the rest.
#include <unistd.h>

#include <thread>

#include "cuda/compiler.hpp"
#include "fixture.hpp"
#include "program/program.hpp"
#include "support/ci.hpp"

namespace usm::testing {
namespace {

TEST_F(Cuda, TheDefaultQueueIsEachDevicesLegacyStream) {
  for (const intptr_t handle : {0, 1}) {
    EXPECT_EQ(adopt(reinterpret_cast<void*>(handle)).get(), &default_queue_of(gpu()));
    EXPECT_EQ(adopt(reinterpret_cast<void*>(handle), &gpu(1)).get(), &default_queue_of(gpu(1)));
  }
  outside(1, [] { EXPECT_EQ(adopt(nullptr).get(), &default_queue_of(gpu(1))); });
  EXPECT_EQ(stream_of(default_queue_of(gpu())), reinterpret_cast<NativeStream>(1));
  EXPECT_EQ(&gpu(0).default_context(), &gpu(1).default_context());
}

TEST_F(Cuda, TheCallersContextStaysCurrent) {
  outside(1, [] {
    const Data data = random_data(100, 1);
    EXPECT_TRUE(same(read(holding(*new_queue(), USMEM_KIND_DEVICE, data)), data));
    int device = 0;
    driver.cuCtxGetDevice(&device);
    EXPECT_EQ(device, 1);
  });
}

TEST_F(Cuda, OnlyOurOwnStreamsAreDestroyed) {
  NativeStream theirs = outside_stream(1);
  const int streams = fake_cuda::counts().streams;
  {
    const Ref<Queue> adopted = adopt(theirs);
    const Ref<Queue> ours = new_queue();
    EXPECT_EQ(&adopted->device(), &gpu(1));
    EXPECT_EQ(adopt(theirs), adopted);
    EXPECT_EQ(adopt(stream_of(*ours)), ours);
    EXPECT_EQ(fake_cuda::counts().streams, streams + 1);
  }
  EXPECT_EQ(fake_cuda::counts().streams, streams);
}

TEST_F(Cuda, NumbersThatAreNoHandlesAreRefused) {
  for (const uintptr_t number : {uintptr_t{3}, uintptr_t{12345}, uintptr_t{1} << 46}) {
    EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "not the handle of a CUDA stream",
                           [&] { adopt(reinterpret_cast<void*>(number)); }));
  }
  EXPECT_TRUE(fails_with(USMEM_ERROR_NO_DEVICE, "no CUDA device 2",
                         [] { adopt_device(USMEM_API_CUDA, reinterpret_cast<void*>(2)); }));
}

TEST_F(Cuda, APerThreadQueueFollowsItsOwnThreadFromAnyOther) {
  const Ref<Queue> mine = adopt(per_thread);
  Ref<Queue> theirs;
  std::thread([&] {
    outside(0, [] { fake_cuda::hold(per_thread); });
    theirs = adopt(per_thread);
    EXPECT_EQ(adopt(per_thread), theirs);
  }).join();
  EXPECT_NE(mine, theirs);
  EXPECT_TRUE(mine->barrier().is_complete());
  const Event behind_their_work = theirs->barrier();
  EXPECT_FALSE(behind_their_work.is_complete());
  fake_cuda::release_holds();
  EXPECT_TRUE(behind_their_work.is_complete());
}

TEST_F(Cuda, ThePerThreadStreamWaitsForItsQueue) {
  const Ref<Queue> queue = adopt(per_thread);
  const Memory memory = holding(*queue, USMEM_KIND_HOST, Data(8, 0));
  fill_bytes_async(memory, 7);
  outside(0, [] { driver.cuStreamSynchronize(per_thread); });
  EXPECT_EQ(*static_cast<uint8_t*>(memory.pointer()), 7);
}

TEST_F(Cuda, EventsAreReused) {
  const Ref<Queue> queue = new_queue();
  queue->barrier().wait();
  const int events = fake_cuda::counts().events;
  for (int i = 0; i < 100; ++i) queue->barrier().wait();
  EXPECT_EQ(fake_cuda::counts().events, events);
}

TEST_F(Cuda, ADeviceEventCoversAStrangersStream) {
  fake_cuda::hold(outside_stream());
  const auto marker =
      make_ref<Marker>(open_handle(backend(), USMEM_BE_EVENT, &usmem_backend::record_device,
                                   gpu().default_context().handle(), gpu().handle()),
                       nullptr);
  EXPECT_FALSE(marker->wait_for(5'000'000));
  fake_cuda::release_holds();
  marker->wait();
}

TEST_F(Cuda, EveryOperationReachesVirtualMemoryOfAnotherCardInQueueOrder) {
  const Ref<Queue> queue = new_queue();
  Address far{};
  size_t mapped = 0;
  int32_t descriptor = -1;
  backend().call(&usmem_backend::allocate_shareable, gpu(1).handle(), USMEM_KIND_DEVICE, 8, &far,
                 &mapped, &descriptor);
  const Memory near = holding(*queue, USMEM_KIND_DEVICE, {1, 2, 3, 4});
  const Address from = near.address();
  Data seen(12);
  const Address host{seen.data(), 0, seen.data(), USMEM_KIND_UNKNOWN};
  const Address later = be::advance(host, 8);

  fake_cuda::hold(stream_of(*queue));
  backend().call(&usmem_backend::fill, queue->handle(), &far, 9, 8);
  backend().call(&usmem_backend::copy_rows, queue->handle(), &far, 4, &from, 2, 2, 2);
  backend().call(&usmem_backend::copy, queue->handle(), &host, &far, 8, 0U);
  backend().call(&usmem_backend::copy_rows, queue->handle(), &later, 2, &far, 5, 2, 2);
  const Event done = queue->barrier();
  EXPECT_FALSE(done.is_complete());
  EXPECT_TRUE(same(seen, Data(12)));
  fake_cuda::release_holds();
  done.wait();
  EXPECT_TRUE(same(seen, {1, 2, 9, 9, 3, 4, 9, 9, 1, 2, 4, 9}));
  backend().call(&usmem_backend::unmap_shareable, gpu(1).handle(), &far, mapped);
  close(descriptor);
}

TEST_F(Cuda, AStrangersPointerHasItsDeviceAndRangeInTheDefaultContextOnly) {
  cuda::DevicePointer base = 0;
  outside(1, [&] { driver.cuMemAlloc_v2(&base, 1000); });
  char* const start = reinterpret_cast<char*>(base);
  const PointerInfo info = query_pointer(gpu().default_context(), start + 999);
  EXPECT_EQ(std::tuple(info.kind, info.device, static_cast<void*>(info.base), info.size),
            std::tuple(USMEM_KIND_DEVICE, &gpu(1), static_cast<void*>(start), size_t{1000}));
  Device* only = &gpu(1);
  EXPECT_EQ(query_pointer(*Context::create({&only, 1}), start).kind, USMEM_KIND_UNKNOWN);
  EXPECT_EQ(query_pointer(gpu().default_context(), &base).kind, USMEM_KIND_UNKNOWN);
}

TEST_F(Cuda, RowsFurtherApartThanTheLargestPitchAreCopied) {
  const size_t pitch = 2 * mib;  // the fake driver stops at 1 MiB
  const Data data = random_data(pitch + 4, 2);
  const Memory source = holding(default_queue_of(gpu()), USMEM_KIND_DEVICE, data);
  Data rows(8);
  const Address from = source.address();
  const Address to{rows.data(), 0, rows.data(), USMEM_KIND_UNKNOWN};
  backend().call(&usmem_backend::copy_rows, source.queue->handle(), &to, 4, &from, pitch, 4, 2);
  source.queue->barrier().wait();
  Data expected(data.begin(), data.begin() + 4);
  expected.insert(expected.end(), data.end() - 4, data.end());
  EXPECT_TRUE(same(rows, expected));
}

TEST_F(Cuda, PeerAccessMayBeSwitchedTwice) {
  EXPECT_TRUE(gpu().peer(gpu(1), USMEM_BE_PEER_QUERY));
  EXPECT_FALSE(gpu().peer(gpu(1), USMEM_BE_PEER_QUERY_ATOMICS));
  for (const int32_t action : {USMEM_BE_PEER_ON, USMEM_BE_PEER_OFF}) {
    EXPECT_NO_THROW(gpu().peer(gpu(1), action));
    EXPECT_NO_THROW(gpu().peer(gpu(1), action));
  }
}

TEST_F(Cuda, ACaptureIsLeftWholeAndItsStreamRefused) {
  NativeStream captured = outside_stream();
  const Ref<Queue> queue = adopt(captured);
  Pool& pool = pool_of(*queue, USMEM_KIND_DEVICE);
  pool.trim();
  fake_cuda::set_capturing(captured, true);
  EXPECT_TRUE(fails_with(USMEM_ERROR_UNSUPPORTED, "graph capture", [&] { queue->barrier(); }));
  const Data data = random_data(3 * mib, 3);
  EXPECT_TRUE(same(read(holding(*new_queue(), USMEM_KIND_DEVICE, data)), data));
  EXPECT_GE(pool.trim(), data.size());
  fake_cuda::set_capturing(captured, false);
}

TEST_F(Cuda, DroppingAQueueWhoseStreamCapturesIsNoFailure) {
  NativeStream captured = outside_stream();
  ::testing::internal::CaptureStderr();
  fake_cuda::set_capturing(captured, true);
  EXPECT_TRUE(fails_with(USMEM_ERROR_UNSUPPORTED, "capture", [&] { adopt(captured)->barrier(); }));
  fake_cuda::set_capturing(captured, false);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");

  Ref<Queue> queue = adopt(captured);
  const Ref<Timeline> timeline = queue->timeline();
  const uint64_t earlier_work = timeline->count_submission();
  fake_cuda::set_capturing(captured, true);
  queue = nullptr;
  fake_cuda::set_capturing(captured, false);
  EXPECT_NO_THROW(timeline->wait(earlier_work));
}

TEST_F(Cuda, ErrorsNameTheCallAndStickyOnesLoseTheDevice) {
  const auto open = [] { new_queue(); };
  fake_cuda::set_failure(cuda::CUDA_ERROR_INVALID_HANDLE);
  EXPECT_TRUE(
      fails_with(USMEM_ERROR_DRIVER, "cuStreamCreate failed with CUDA_ERROR_INVALID_HANDLE", open));
  fake_cuda::set_failure(cuda::CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_TRUE(fails_with(USMEM_ERROR_DEVICE_LOST, "new process", open));
  fake_cuda::set_failure(cuda::CUDA_SUCCESS);
}

TEST_F(Cuda, ReleasingAfterTheDriversShutdownIsQuiet) {
  Handle context = gpu().default_context().handle();
  OwnedHandle queue = open_handle(backend(), USMEM_BE_QUEUE, &usmem_backend::open_queue, context,
                                  gpu().handle(), 0U);
  Address memory{};
  backend().call(&usmem_backend::allocate, context, gpu().handle(), USMEM_KIND_DEVICE, 64, &memory);
  fake_cuda::set_failure(cuda::CUDA_ERROR_DEINITIALIZED);
  ::testing::internal::CaptureStderr();
  queue = {};
  EXPECT_NO_THROW(backend().call(&usmem_backend::free, context, gpu().handle(), &memory, 64));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  fake_cuda::set_failure(cuda::CUDA_SUCCESS);
}

class CudaKernel : public Cuda {
 protected:
  using Sizes = std::vector<unsigned>;
  static constexpr const char* put_ptx = ".version 6.0 .entry put(.param .u64 a, .param .u32 b) {}";

  static Ref<Kernel> users_kernel(Queue& queue) {
    return make_ref<Kernel>(*make_ref<Program>(queue, USMEM_BE_INTERMEDIATE, put_ptx), "put");
  }
  static Event put(const Kernel& kernel, Queue& queue, const Memory& memory, size_t local = 1) {
    const KernelArgument given[] = {memory, ValueArgument{"1234"}, LocalArgument{local}};
    return kernel.launch(queue, given, {{1}});
  }
  static OwnedHandle build(int32_t format, std::string_view code, const char* options = "") {
    return open_handle(backend(), USMEM_BE_PROGRAM, &usmem_backend::build,
                       gpu().default_context().handle(), gpu().handle(), format, code.data(),
                       code.size(), options);
  }
  static OwnedHandle open(const char* name) {
    const OwnedHandle program = build(USMEM_BE_INTERMEDIATE, put_ptx);
    return open_handle(backend(), USMEM_BE_KERNEL, &usmem_backend::open_kernel, program.get(),
                       name);
  }
  fake_cuda::Launch launch(usmem_be_range range) {
    backend().call(&usmem_backend::launch, default_queue_of(gpu()).handle(), open("put").get(),
                   &range, arguments.data(), arguments.size());
    return fake_cuda::last_launch();
  }

  uint32_t value = 42;
  std::vector<usmem_be_argument> arguments = {
      {USMEM_BE_ARG_MEMORY, 4, nullptr, {nullptr, 0, &value, USMEM_KIND_DEVICE}},
      {USMEM_BE_ARG_VALUE, sizeof value, &value}};
};

TEST_F(CudaKernel, WorkItemsBecomeAGridAndLocalMemoryIsShared) {
  arguments.insert(arguments.begin(), {USMEM_BE_ARG_LOCAL, 3});
  arguments.push_back({USMEM_BE_ARG_LOCAL, 60000});
  const fake_cuda::Launch seen = launch({2, {64, 6}, {16, 2}});
  EXPECT_EQ(seen.groups, Sizes({4, 3, 1}));
  EXPECT_EQ(seen.group_size, Sizes({16, 2, 1}));
  EXPECT_EQ(seen.shared_bytes, 60016U);
  EXPECT_EQ(seen.arguments, std::vector<uint64_t>({cuda::device_pointer(&value), 42}));
}

TEST_F(CudaKernel, AChosenGroupDividesTheRangeExactly) {
  EXPECT_EQ(launch({1, {1000}}).group_size, Sizes({250, 1, 1}));
  EXPECT_EQ(launch({1, {1009}}).groups, Sizes({1009, 1, 1}));
  EXPECT_EQ(launch({3, {1, 2, 512}}).group_size, Sizes({1, 2, 64}));
}

TEST_F(CudaKernel, OneKernelObjectDoesNotShrinkTheLocalMemoryOfAnother) {
  Queue& queue = default_queue_of(gpu());
  const Memory memory = allocate(queue, USMEM_KIND_DEVICE, 4);
  const Ref<Kernel> first = users_kernel(queue);
  const Ref<Kernel> second = users_kernel(queue);
  put(*first, queue, memory, 90000);
  put(*second, queue, memory, 60000);
  put(*first, queue, memory, 90000).wait();
  EXPECT_EQ(fake_cuda::last_launch().shared_bytes, 90000U);
}

TEST_F(CudaKernel, AModuleStaysLoadedUntilItsKernelsEnd) {
  const Ref<Queue> queue = new_queue();
  const Memory memory = allocate(*queue, USMEM_KIND_DEVICE, 4);
  const int modules = fake_cuda::counts().modules;
  fake_cuda::hold(stream_of(*queue));
  const Event running = put(*users_kernel(*queue), *queue, memory);
  EXPECT_EQ(fake_cuda::counts().modules, modules + 1);
  fake_cuda::release_holds();
  running.wait();
  EXPECT_TRUE(eventually([&] { return fake_cuda::counts().modules == modules; }));
}

TEST_F(CudaKernel, MemoryOfAnotherCardTurnsPeerAccessOn) {
  Queue& queue = default_queue_of(gpu());
  gpu().peer(gpu(1), USMEM_BE_PEER_OFF);
  put(*users_kernel(queue), queue, allocate(default_queue_of(gpu(1)), USMEM_KIND_DEVICE, 4)).wait();
  outside(0, [] { EXPECT_EQ(driver.cuCtxDisablePeerAccess(nullptr), cuda::CUDA_SUCCESS); });
}

TEST_F(CudaKernel, BadLaunchesAreRefused) {
  const auto refused = [&](usmem_status status, const char* words, usmem_be_range range) {
    return fails_with(status, words, [&] { launch(range); });
  };
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_RANGE, "must divide", {1, {10}, {4}}));
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_RANGE, "exceeds the 512", {1, {1024}, {1024}}));
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_RANGE, "65535 groups", {2, {1, 65536}, {1, 1}}));
  arguments.push_back({USMEM_BE_ARG_LOCAL, mib});
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_LAUNCH, "local memory exceed", {1, {1}}));
  arguments[1].size = 2;
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_LAUNCH, "takes 4 bytes", {1, {1}}));
  arguments.resize(1);
  EXPECT_TRUE(refused(USMEM_ERROR_KERNEL_LAUNCH, "takes 2 arguments", {1, {1}}));
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "no kernel named 'get'", [] { open("get"); }));
}

TEST_F(CudaKernel, BadImagesAreRefused) {
  const auto refused = [](const char* words, std::string_view code) {
    return fails_with(USMEM_ERROR_BUILD, words, [&] { build(USMEM_BE_INTERMEDIATE, code); });
  };
  EXPECT_TRUE(refused("missing .version", "not PTX"));
  EXPECT_TRUE(refused("SPIR-V", "\x03\x02\x23\x07 and so on"));
  EXPECT_TRUE(refused("cut short", "\177ELF and no more"));
}

TEST_F(CudaKernel, NvrtcGivesACubinOrPtxOrItsLog) {
  if (!cuda::has_compiler()) USM_SKIP_UNLESS_CI(cuda::compiler_notes());
  const char* source = "extern \"C\" __global__ void put(int* at) { *at = VALUE; }";
  const OwnedHandle program = build(USMEM_BE_SOURCE, source, "-D'VALUE=1 + 2'");
  const std::string cubin = backend().text(USMEM_BE_PROGRAM, program.get(), "binary").value();
  EXPECT_TRUE(cubin.starts_with("\177ELF"));
  EXPECT_TRUE(build(USMEM_BE_BINARY, cubin));
  EXPECT_TRUE(fails_with(USMEM_ERROR_BUILD, "cut short",
                         [&] { build(USMEM_BE_BINARY, cubin.substr(0, cubin.size() - 1)); }));
  const int future_card = 990;
  EXPECT_NE(cuda::compile(source, "-DVALUE=1", future_card).find(".entry put"), std::string::npos);
  EXPECT_TRUE(fails_with(USMEM_ERROR_BUILD, "\"VALUE\" is undefined",
                         [&] { build(USMEM_BE_SOURCE, source); }));
}

TEST_F(Cuda, ALoopOfQueuedWorkSeldomAsksAboutItsMarkersAndKeepsFew) {
  const Ref<Queue> queue = new_queue();
  const Memory memory = allocate(*queue, USMEM_KIND_DEVICE, 64);
  const fake_cuda::Counts before = fake_cuda::counts();
  for (int call = 0; call < 1000; ++call) fill_bytes_async(memory, 1);
  EXPECT_LT(fake_cuda::counts().event_queries - before.event_queries, 100);
  EXPECT_LT(fake_cuda::counts().events - before.events, 100);
}

}  // namespace
}  // namespace usm::testing

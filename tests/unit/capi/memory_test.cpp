#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "fixture.hpp"
#include "testdev/control.hpp"

namespace capi_test {

INSTANTIATE_TEST_SUITE_P(Devices, OnDevice, testing::Values("builtin", "test:accelerator:0"));

TEST(Errors, EachThreadHasItsOwnMessage) {
  usmem_device device = nullptr;
  EXPECT_EQ(usmem_device_select("builtin:gpu:7", &device), USMEM_ERROR_NO_DEVICE);
  EXPECT_EQ(device, nullptr);
  std::thread([] {
    EXPECT_STREQ(usmem_last_error(), "");
    EXPECT_EQ(usmem_queue_wait(nullptr), USMEM_ERROR_INVALID_VALUE);
    EXPECT_STREQ(usmem_last_error(), "usmem_queue_wait: 'queue' is null");
  }).join();
  EXPECT_TRUE(last_error_has("builtin:gpu:7"));
  EXPECT_STREQ(usmem_status_name(USMEM_ERROR_FORKED), "USMEM_ERROR_FORKED");
  EXPECT_EQ(usmem_abi_version(), USMEM_ABI_VERSION);
}

TEST(Errors, ADriversFailureKeepsItsStatus) {
  const Memory memory(Queue::create(Device("test:accelerator:0")), 64);
  usm::testdev::fail_call("fill");
  EXPECT_EQ(status_of([&] { memory.fill(1); }), USMEM_ERROR_DRIVER);
  usm::testdev::reset();
}

TEST_P(OnDevice, BadEnumsReturnAStatus) {
  for (const int32_t bad : {-1, 77, INT32_MAX}) {
    const auto kind = static_cast<Kind>(bad);
    const Array array(queue, USMEM_INT32, {2});
    const std::vector<std::function<void()>> calls{
        [&] { const Memory memory(queue, 1, kind); },
        [&] { const Array made(queue, bad, {1}); },
        [&] { const Array made(queue, USMEM_INT8, {1}, kind); },
        [&] { const Array made(queue, USMEM_INT8, {1}, Kind::device, bad); },
        [&] { array.clone(queue, kind); },
        [&] { array.clone(queue, Kind::device, bad); },
        [&] { array.reinterpret(bad); },
        [&] { Pool(queue, kind).info(); },
        [&] { Queue::create(device, bad); },
        [&] { queue.native(bad); },
        [&] { Queue::adopt(bad, &device); },
        [&] { device.split(bad, {1}); },
        [&] { Program::build(queue, "kernel", "", bad); }};
    for (size_t i = 0; i < calls.size(); ++i) {
      EXPECT_EQ(status_of(calls[i]), USMEM_ERROR_INVALID_VALUE) << "call " << i << " with " << bad;
    }
  }
}

TEST_P(OnDevice, DescribesItself) {
  const std::vector<Device> all = Device::all();
  EXPECT_NE(std::find(all.begin(), all.end(), device), all.end());
  EXPECT_EQ(Device(device.filter_string()), device);
  EXPECT_GT(device.number("global_mem_size"), 0);
  EXPECT_FALSE(device.parent());
  EXPECT_EQ(status_of([&] { device.number("name"); }), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(status_of([&] { device.text("no such key"); }), USMEM_ERROR_UNSUPPORTED);
  EXPECT_EQ(queue.context().devices(), std::vector{device});
  EXPECT_NE(queue.context(), Context::get_default(device));
  EXPECT_EQ(Queue::get_default(device), Queue::get_default(device));
  EXPECT_EQ(status_of([&] { queue.native(USMEM_API_CUDA); }), USMEM_ERROR_UNSUPPORTED);
}

TEST_P(OnDevice, EveryKindHoldsItsBytes) {
  for (const Kind kind : {Kind::device, Kind::shared, Kind::host}) {
    const Memory memory(queue, 200, kind, 4096);
    EXPECT_EQ(memory.kind(), kind);
    EXPECT_EQ(memory.queue(), queue);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.pointer()) % 4096, 0U);
    auto expected = counting<uint8_t>(200);
    memory.copy_from_host(expected);
    memory.slice(10, 7).fill(0xEE);
    std::fill_n(expected.begin() + 10, 7, 0xEE);
    EXPECT_EQ(status_of([&] { memory.copy_from_host(std::vector<uint8_t>(201)); }),
              USMEM_ERROR_INVALID_VALUE);
    EXPECT_EQ(bytes_of(memory), expected);
  }
}

TEST_P(OnDevice, RefusesBadSizesAndAlignments) {
  for (const size_t alignment : {size_t{3}, size_t{4} << 20, SIZE_MAX, SIZE_MAX / 2 + 1}) {
    EXPECT_EQ(status_of([&] { const Memory memory(queue, 8, Kind::device, alignment); }),
              USMEM_ERROR_INVALID_VALUE);
  }
  EXPECT_EQ(status_of([&] { const Memory memory(queue, SIZE_MAX); }), USMEM_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(status_of([&] { Memory(queue, 8).slice(1, SIZE_MAX); }), USMEM_ERROR_INVALID_VALUE);
}

TEST_P(OnDevice, MemoryLivesUntilItsLastViewGoes) {
  const Pool pool(queue);
  usmem_memory raw = Memory(queue, 4096).release();
  Memory tail = Memory::share(&raw).slice(4000, 96);
  usmem_memory_release(&raw);
  usmem_memory_release(&raw);
  EXPECT_EQ(usmem_memory_fill(&raw, 0), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(pool.info().in_use, 4096U);
  queue = {};
  tail.fill(9);
  EXPECT_EQ(bytes_of(tail), std::vector<uint8_t>(96, 9));
  tail = {};
  EXPECT_EQ(pool.info().in_use, 0U);
}

TEST_P(OnDevice, SpansWaitAndCheckTheirType) {
  const Memory memory(queue, 16, Kind::shared);
  memory.fill_async(1);
  EXPECT_EQ(memory.span<uint32_t>()[3], 0x01010101U);
  EXPECT_EQ(status_of([&] { memory.slice(0, 6).span<uint32_t>(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { memory.slice(1, 4).span<uint32_t>(); }), USMEM_ERROR_INVALID_VALUE);
  const Memory frozen = Memory::wrap({}, "text", 4);
  EXPECT_EQ(frozen.span<const char>()[1], 'e');
  EXPECT_EQ(status_of([&] { frozen.span<char>(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { frozen.fill(0); }), USMEM_ERROR_INVALID_VALUE);
}

TEST(Spans, AreRefusedForDeviceMemory) {
  const Memory memory(Queue::get_default(Device("test:accelerator:0")), 16);
  EXPECT_EQ(status_of([&] { memory.span<char>(); }), USMEM_ERROR_UNSUPPORTED);
}

TEST(Events, OrderOneQueueBehindAnother) {
  const Device device("test:accelerator:0");
  const Queue first = Queue::create(device);
  const Queue second = Queue::create(device);
  const Memory memory(first, 64);
  const Event filled = memory.fill_async(5);
  EXPECT_FALSE(filled.is_complete());
  second.barrier({filled}).wait();
  EXPECT_TRUE(filled.is_complete());
}

TEST(Events, HaveTimesOnlyWithProfiling) {
  const Device device("builtin");
  const Queue queue = Queue::create(device);
  const Memory memory(queue, 1 << 20);
  const Queue timed = Queue::create(queue.context(), device, USMEM_QUEUE_PROFILING);
  EXPECT_EQ(timed.properties(), uint32_t{USMEM_QUEUE_PROFILING});
  const Event::Times times = memory.fill_async(1, timed).times();
  EXPECT_LE(times.started, times.ended);
  EXPECT_EQ(status_of([&] { memory.fill_async(1).times(); }), USMEM_ERROR_UNSUPPORTED);
}

TEST_P(OnDevice, AnOwnerIsReleasedExactlyOnce) {
  std::vector<uint8_t> host = counting<uint8_t>(64);
  int releases = 0;
  usmem_memory raw{};
  EXPECT_NE(usmem_memory_wrap(queue.get(), host.data(), 64, 0, count_release, &releases, &raw), 0);
  EXPECT_NE(usmem_memory_wrap(nullptr, host.data(), 64, 0, count_release, &releases, nullptr), 0);
  EXPECT_EQ(releases, 2);
  check(usmem_memory_wrap(nullptr, host.data(), 64, 0, count_release, &releases, &raw));
  const Memory memory(queue, 64);
  copy(memory, Memory::share(&raw));
  EXPECT_EQ(releases, 2);
  usmem_memory_release(&raw);
  EXPECT_EQ(releases, 3);
  EXPECT_EQ(bytes_of(memory), host);
}

TEST_P(OnDevice, APoolKeepsToItsLimit) {
  const Pool pool(queue);
  EXPECT_EQ(pool.info().limit, USMEM_NO_LIMIT);
  pool.set_limit(8 << 20);
  pool.set_budget(123);
  EXPECT_EQ(pool.info().budget, 123U);
  EXPECT_EQ(status_of([&] { const Memory memory(queue, 9 << 20); }), USMEM_ERROR_OUT_OF_MEMORY);
  pool.set_limit(USMEM_NO_LIMIT);
  EXPECT_EQ(Memory(queue, 9 << 20).size(), 9U << 20);
  pool.trim();
  EXPECT_EQ(pool.info().reserved, 0U);
}

TEST_P(OnDevice, FreeTakesOnlyWhatMallocGave) {
  void* pointer = nullptr;
  check(usmem_malloc(queue.get(), USMEM_KIND_DEVICE, 256, 0, &pointer));
  char* inside = static_cast<char*>(pointer) + 64;
  EXPECT_EQ(queue.context().describe(inside).base, pointer);
  EXPECT_EQ(Context::get_default(device).describe(inside).kind, USMEM_KIND_UNKNOWN);
  std::array<char, 6> text{};
  queue.memcpy(inside, "usmem", 6);
  Queue::get_default(device).memcpy(text.data(), inside, 6);
  EXPECT_STREQ(text.data(), "usmem");
  EXPECT_EQ(usmem_memcpy(queue.get(), inside, pointer, 250), USMEM_ERROR_INVALID_VALUE);

  const Memory handle(queue, 64);
  EXPECT_EQ(usmem_free(handle.pointer()), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(usmem_free(inside), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(usmem_free(pointer), USMEM_OK);
  EXPECT_EQ(usmem_free(pointer), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(usmem_free(nullptr), USMEM_OK);
}

TEST(Malloc, FindsEveryPointerInAnyOrderFromManyThreads) {
  const Queue queue = Queue::create(Context::create({Device("builtin")}));
  const auto churn = [&](unsigned seed) {
    std::vector<void*> pointers(5000);
    std::mt19937 random(seed);
    for (int step = 0; step < 30'000; ++step) {
      void*& pointer = pointers[random() % pointers.size()];
      ASSERT_EQ(usmem_free(pointer), USMEM_OK);
      ASSERT_EQ(usmem_malloc(queue.get(), USMEM_KIND_DEVICE, random() % 999, 0, &pointer),
                USMEM_OK);
    }
    for (void* pointer : pointers) ASSERT_EQ(usmem_free(pointer), USMEM_OK);
  };
  std::thread other(churn, 1);
  churn(2);
  other.join();
  EXPECT_EQ(Pool(queue).info().in_use, 0U);
}

TEST_P(OnDevice, ContainersLiveInThePool) {
  const Pool pool(queue, Kind::shared);
  {
    struct alignas(512) Wide {
      int value;
    };
    std::vector<Wide, Allocator<Wide>> wide{Allocator<Wide>(queue)};
    for (int i = 0; i < 100; ++i) wide.push_back({i});
    const auto moved = std::move(wide);
    wide = decltype(wide)(3, Wide{7}, moved.get_allocator());
    EXPECT_EQ(moved[99].value, 99);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(moved.data()) % 512, 0U);
    EXPECT_EQ(queue.context().describe(moved.data()).kind, USMEM_KIND_SHARED);

    MemoryResource resource(queue);
    std::pmr::map<int, int> squares(&resource);
    for (int i = 0; i < 50; ++i) squares[i] = i * i;
    EXPECT_EQ(queue.context().describe(&squares.at(7)).kind, USMEM_KIND_SHARED);
    EXPECT_TRUE(resource == MemoryResource(queue));
    EXPECT_FALSE(resource == MemoryResource(queue, Kind::host));
    EXPECT_THROW((void)resource.allocate(size_t{1} << 60), std::bad_alloc);
  }
  EXPECT_EQ(pool.info().in_use, 0U);
  EXPECT_THROW(Allocator<int>(queue, Kind::device), Error);
}

}  // namespace capi_test

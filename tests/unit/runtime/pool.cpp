#include <cmath>

#include "memory/pool/size_classes.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

using Pools = OnTestDevice;

TEST(SizeClasses, CoverEverySizeWithLittleWaste) {
  SizeClass previous{0, 64};
  for (size_t size = 64; size <= largest_small_block; size += 64) {
    const SizeClass found = size_class_of(size);
    ASSERT_GE(found.size, size);
    ASSERT_LE(found.size, size + size / 8);
    ASSERT_EQ(found.index, previous.index + (found.size != previous.size));
    ASSERT_EQ(size_class_of(found.size).index, found.index);
    previous = found;
  }
  EXPECT_EQ(previous.index + 1, size_class_count);
}

TEST_F(Pools, CountWhatIsInUse) {
  {
    const Memory small = on(one, 1024);
    const Memory large = on(one, 100 * mib + 1);
    EXPECT_EQ(pool().stats().in_use, 1024 + 100 * mib + 4096);
    EXPECT_LT(pool().stats().reserved, 103 * mib);
  }
  const PoolStats stats = pool().stats();
  EXPECT_EQ(stats.in_use, 0U);
  EXPECT_EQ(stats.peak, 1024 + 100 * mib + 4096);
  EXPECT_EQ(stats.allocations, 2U);
  EXPECT_EQ(stats.driver_allocations, 2U);
  EXPECT_EQ(pool().trim(), stats.reserved);
}

TEST_F(Pools, DroppingUnderWorkNeitherWaitsNorRecords) {
  const Memory memory = on(one, mib);
  Memory dropped = on(one, mib);
  copy_bytes_async(memory, dropped, mib);
  const size_t records = testdev::call_count("record");
  dropped = {};
  EXPECT_EQ(testdev::pending_operations(), 1U);
  EXPECT_EQ(testdev::call_count("record"), records);
}

TEST_F(Pools, OnlyItsOwnQueueReusesAPendingBlock) {
  for (const size_t size : {size_t{512}, 3 * mib}) {
    void* address = dropped_under_work(one, size);
    const Memory other = on(two, size);
    EXPECT_NE(other.pointer(), address);
    const Memory reused = on(one, size);
    EXPECT_EQ(reused.pointer(), address);
    EXPECT_EQ(testdev::pending_operations(), 1U);
    // The earlier fill must not land on top of what another queue writes.
    fill_bytes(reused, 2, two.get());
    testdev::run_all();
    EXPECT_TRUE(same(read(reused), Data(size, 2)));
  }
}

TEST_F(Pools, HostVisibleBlocksWaitForCompletion) {
  for (const usmem_kind kind : {USMEM_KIND_HOST, USMEM_KIND_SHARED}) {
    void* address = dropped_under_work(one, 512, kind);
    const Memory other = allocate(*one, kind, 512);
    EXPECT_NE(other.pointer(), address);
    testdev::run_all();
    EXPECT_EQ(allocate(*two, kind, 512).pointer(), address);
  }
}

TEST_F(Pools, AnExportedBlockWaitsForWorkThatWeNeverSaw) {
  Memory memory = on(one, 512);
  void* address = memory.pointer();
  export_unordered(memory);
  const Address place = memory.address();
  two->backend().call(&usmem_backend::fill, two->handle(), &place, 7, 512);
  memory = {};
  const Memory other = on(one, 512);
  EXPECT_NE(other.pointer(), address);
  testdev::run_all();
  EXPECT_EQ(on(one, 512).pointer(), address);
}

TEST_F(Pools, WhatFitsWithOneQueueFitsWithTwo) {
  testdev::set_capacity(testdev::allocated_bytes() + 12 * mib);
  void* address = dropped_under_work(one, 10 * mib);
  const Memory taken = on(two, 10 * mib);
  EXPECT_EQ(taken.pointer(), address);
  EXPECT_EQ(testdev::pending_operations(), 1U) << "the wait belongs on the device";
  fill_bytes(taken, 2);
  testdev::run_all();
  EXPECT_TRUE(same(read(taken.slice(0, 64)), Data(64, 2)));
}

TEST_F(Pools, WaitAndTrimBeforeTheyFail) {
  testdev::set_capacity(testdev::allocated_bytes() + 12 * mib);
  dropped_under_work(one, 5 * mib);
  dropped_under_work(two, 5 * mib, USMEM_KIND_HOST);
  const Memory large = on(one, 11 * mib);
  EXPECT_TRUE(fails_with(USMEM_ERROR_OUT_OF_MEMORY, "11534336 bytes (11.0 MiB) in use",
                         [&] { on(one, 2 * mib); }));
}

TEST_F(Pools, ALimitCapsWhatIsReserved) {
  pool().set_limit(64 * mib);
  const Memory small = on(one, 100);
  Memory first = on(one, 20 * mib);
  const Memory second = on(one, 40 * mib);
  EXPECT_TRUE(
      fails_with(USMEM_ERROR_OUT_OF_MEMORY, "limit is 67108864", [&] { on(one, 21 * mib); }));
  first = {};
  EXPECT_EQ(on(one, 21 * mib).nbytes, 21 * mib);
  EXPECT_LE(pool().stats().reserved, 64 * mib);
}

TEST_F(Pools, IdleSlabsBeyondTheBudgetGoBack) {
  pool().set_budget(50 * mib);
  { const std::array blocks{on(one, 40 * mib), on(one, 40 * mib), on(one, 40 * mib)}; }
  EXPECT_TRUE(eventually([&] { return pool().stats().reserved == 40 * mib; }));
}

TEST_F(Pools, GrowingRequestsDoNotPileUpSlabs) {
  for (size_t size = 100 * mib; size <= 200 * mib; size += 10 * mib) on(one, size);
  EXPECT_EQ(pool().stats().reserved, 200 * mib);
}

TEST_F(Pools, SharedMemoryBeyondWhatIsFreeIsRefusedBeforeTheDriverSeesIt) {
  testdev::set_capacity(testdev::allocated_bytes() + 8 * mib);
  const size_t calls = testdev::call_count("allocate");
  EXPECT_TRUE(fails_with(USMEM_ERROR_OUT_OF_MEMORY, "can hang",
                         [&] { allocate(*one, USMEM_KIND_SHARED, 9 * mib); }));
  EXPECT_EQ(testdev::call_count("allocate"), calls);
}

TEST_F(Pools, CanBeSwitchedOff) {
  setenv("USMEM_POOL", "off", 1);
  Pool& unpooled = pool();
  unsetenv("USMEM_POOL");
  for (int i = 0; i < 3; ++i) on(one, 1000);
  EXPECT_EQ(unpooled.stats().driver_allocations, 3U);
  EXPECT_EQ(unpooled.stats().reserved, 0U);
  dropped_under_work(one, 1000);
  EXPECT_GT(unpooled.stats().reserved, 0U);
  testdev::run_all();
  EXPECT_TRUE(eventually([&] { return unpooled.stats().reserved == 0; }));
}

TEST_F(Pools, StayCloseToThePeakOnAMixedTrace) {
  for (const size_t live_count : {20, 50, 100, 500}) {
    const Ref<Queue> queue = Queue::create(*Context::create({&device, 1}), *device);
    std::mt19937 random(live_count);
    std::uniform_real_distribution<double> exponent(6, 26);
    std::vector<Memory> live(live_count);
    Pool& traced = pool_of(*queue, USMEM_KIND_DEVICE);
    size_t most_reserved = 0;
    size_t largest_slab = 0;
    for (int step = 0; step < 20000; ++step) {
      Memory& slot = live[random() % live_count];
      slot = {};
      const size_t before = traced.stats().reserved;
      slot = on(queue, static_cast<size_t>(std::exp2(exponent(random))));
      const size_t after = traced.stats().reserved;
      most_reserved = std::max(most_reserved, after);
      if (after > before) largest_slab = std::max(largest_slab, after - before);
    }
    const size_t peak = traced.stats().peak;
    EXPECT_LE(most_reserved, peak + peak / 4 + largest_slab) << live_count;
  }
}

TEST_F(Pools, AContextGivesEverythingBackOnceItsWorkIsDone) {
  const size_t bytes = testdev::allocated_bytes();
  const size_t handles = testdev::live_handles();
  {
    const Ref<Queue> queue = Queue::create(*Context::create({&device, 1}), *device);
    holding(*queue, USMEM_KIND_DEVICE, Data(2 * mib));
    dropped_under_work(queue, mib);
  }
  release_ready();
  EXPECT_EQ(testdev::pending_operations(), 1U);
  EXPECT_GT(testdev::allocated_bytes(), bytes);
  testdev::run_all();
  EXPECT_TRUE(eventually(release_ready));
  EXPECT_EQ(testdev::allocated_bytes(), bytes);
  EXPECT_EQ(testdev::live_handles(), handles);
}

}  // namespace
}  // namespace usm::testing

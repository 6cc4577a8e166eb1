// Shared memory on a device that moves each driver allocation whole.
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

class WholeMigration : public OnTestDevice {
 protected:
  void SetUp() override { testdev::set_shared_migrates_whole(true); }
  Memory shared(size_t size, int64_t alignment = 0) {
    return allocate(*one, USMEM_KIND_SHARED, size, alignment);
  }
};

TEST_F(WholeMigration, TheHostWritesOneArrayWhileTheDeviceWritesAnother) {
  // These leave free slabs with room for several of the blocks below.
  for (const size_t size : {300 * kib, 200 * kib, 8 * mib}) shared(size, 64 * kib);
  for (const size_t size : {size_t{1}, 100 * kib, 300 * kib, 3 * mib}) {
    for (const int64_t alignment : {0, 1 << 20}) {
      const Memory devices = shared(size, alignment);
      const Memory hosts = shared(size);
      fill_bytes_async(devices, 1);
      std::memset(hosts.pointer(), 2, size);
      EXPECT_TRUE(same(read(devices), Data(size, 1)));
      EXPECT_TRUE(same(read(hosts), Data(size, 2))) << size << " bytes";
      std::memset(hosts.pointer(), 0, size);
      std::memset(devices.pointer(), 0, size);
    }
  }
}

TEST_F(WholeMigration, NoTwoLiveBlocksShareADriverAllocation) {
  std::mt19937 random(1);
  std::vector<Memory> live(40);
  for (int round = 0; round < 2000; ++round) {
    Memory& replaced = live[random() % live.size()];
    replaced = {};
    const size_t size = 1 + random() % (size_t{1} << random() % 21);
    const Memory fresh = shared(size, int64_t{1} << random() % 18);
    for (const Memory& other : live) {
      ASSERT_TRUE(!other.allocation || other.address().base != fresh.address().base);
    }
    replaced = fresh;
  }
  live.clear();
  pool(USMEM_KIND_SHARED).trim();
  EXPECT_EQ(pool(USMEM_KIND_SHARED).stats().reserved, 0U);
}

TEST_F(WholeMigration, ASteadyLoopStillAsksTheDriverForNothing) {
  const auto round = [&] {
    return std::array{shared(100), shared(100), shared(mib), shared(5 * mib)};
  };
  round();
  const uint64_t before = pool(USMEM_KIND_SHARED).stats().driver_allocations;
  for (int i = 0; i < 20; ++i) round();
  EXPECT_EQ(pool(USMEM_KIND_SHARED).stats().driver_allocations, before);
}

}  // namespace
}  // namespace usm::testing

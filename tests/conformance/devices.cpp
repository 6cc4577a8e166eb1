#include <cstdlib>

#include "conformance/suite.hpp"

namespace usm::testing {
namespace {

std::vector<Device*> devices_under_test() {
  setenv("USMEM_BACKENDS", "builtin,cuda,opencl,test", 0);
  return all_devices();
}

INSTANTIATE_TEST_SUITE_P(On, Conformance, ::testing::ValuesIn(devices_under_test()),
                         device_case_name);

TEST_P(Conformance, IsFoundByItsFilterString) {
  EXPECT_EQ(&select_device(device().filter_string()), &device());
  EXPECT_EQ(&select_device(device().filter_string(false, true)), &device());
  EXPECT_EQ(&select_device(device().filter_string(true, false)), &device());
  EXPECT_EQ(&select_device(device().filter_string(false, false)), &device());
}

TEST_P(Conformance, DescribesItself) {
  EXPECT_FALSE(device().name().empty());
  EXPECT_GT(device().traits().memory_size, 0U);
  EXPECT_TRUE(device().traits().has_kind[USMEM_KIND_DEVICE]);
  EXPECT_TRUE(fails_with(USMEM_ERROR_UNSUPPORTED, "", [&] { device().query("no_such_key"); }));
}

TEST_P(Conformance, QueuesKnowTheirPlace) {
  EXPECT_TRUE(device().default_context().covers(device()));
  EXPECT_EQ(&queue().context(), &device().default_context());
  const Ref<Queue> fresh = new_queue(USMEM_QUEUE_IN_ORDER);
  EXPECT_NE(fresh.get(), &queue());
  EXPECT_EQ(&fresh->device(), &device());
  EXPECT_EQ(fresh->properties(), uint32_t{USMEM_QUEUE_IN_ORDER});
  EXPECT_EQ(new_queue()->properties(), 0U);
  EXPECT_NE(&queue_in_new_context()->context(), &device().default_context());
}

TEST_P(Conformance, AllocationsAreAlignedAndDistinct) {
  for (const usmem_kind kind : kinds()) {
    std::vector<Memory> live;
    for (const int64_t alignment : {0, 1, 64, 512, 4096, 65536, 2 << 20}) {
      live.push_back(allocate(queue(), kind, 100, alignment));
      const Address address = live.back().address();
      const auto place =
          address.pointer ? reinterpret_cast<size_t>(address.pointer) : address.offset;
      EXPECT_EQ(place % std::max<int64_t>(alignment, 64), 0U) << alignment;
      fill_bytes(live.back(), static_cast<uint8_t>(live.size()));
    }
    for (size_t i = 0; i < live.size(); ++i) EXPECT_TRUE(same(read(live[i]), Data(100, i + 1)));
  }
}

TEST_P(Conformance, RefusesWhatItCannotAllocate) {
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "power of two",
                         [&] { allocate(queue(), USMEM_KIND_DEVICE, 64, 3); }));
  const size_t most = device().traits().max_allocation;
  EXPECT_TRUE(fails_with(USMEM_ERROR_OUT_OF_MEMORY, std::to_string(most),
                         [&] { allocate(queue(), USMEM_KIND_DEVICE, most + 1); }));
  EXPECT_TRUE(fails_with(USMEM_ERROR_OUT_OF_MEMORY, device().label(),
                         [&] { allocate(queue(), USMEM_KIND_DEVICE, SIZE_MAX); }));
}

TEST_P(Conformance, APointerBelongsToOneContext) {
  const Ref<Queue> stranger = queue_in_new_context();
  for (const usmem_kind kind : kinds()) {
    Memory memory = allocate(queue(), kind, 1000);
    auto* pointer = static_cast<char*>(memory.pointer());
    if (pointer == nullptr) {
      EXPECT_FALSE(device().traits().has_pointers);
      continue;
    }
    {
      const PointerInfo info = query_pointer(queue().context(), pointer + 999);
      EXPECT_EQ(info.kind, kind);
      EXPECT_EQ(info.base, pointer);
      EXPECT_EQ(info.size, 1000U);
    }
    EXPECT_EQ(query_pointer(stranger->context(), pointer).kind, USMEM_KIND_UNKNOWN);
    EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "1000-byte",
                           [&] { view_pointer(queue(), pointer + 1, 1000, false, {}); }));
    memory = {};
    EXPECT_EQ(query_pointer(queue().context(), pointer).kind, USMEM_KIND_UNKNOWN);
  }
  int on_stack = 0;
  EXPECT_EQ(query_pointer(queue().context(), &on_stack).kind, USMEM_KIND_UNKNOWN);
}

TEST_P(Conformance, MemoryOutlivesItsQueueAndContext) {
  const Data data = random_data(5000, 1);
  const Memory memory = holding(*queue_in_new_context(), USMEM_KIND_DEVICE, data);
  release_ready();
  EXPECT_TRUE(same(read(memory), data));
}

TEST_P(Conformance, ASteadyLoopDoesNotCallTheDriver) {
  const Ref<Queue> own = queue_in_new_context();
  Pool& pool = pool_of(*own, USMEM_KIND_DEVICE);
  const auto round = [&] {
    for (const size_t size : {size_t{64}, size_t{5000}, large()}) {
      fill_bytes(allocate(*own, USMEM_KIND_DEVICE, size), 1);
    }
  };
  round();
  const uint64_t warm = pool.stats().driver_allocations;
  for (int i = 0; i < 5; ++i) round();
  EXPECT_EQ(pool.stats().driver_allocations, warm);
  EXPECT_EQ(pool.stats().in_use, 0U);
  pool.trim();
  EXPECT_EQ(pool.stats().reserved, 0U);
}

TEST_P(Conformance, ProfilingGivesOrderedTimes) {
  if (!device().number("has_aspect_queue_profiling").value_or(0)) {
    GTEST_SKIP() << "the device has no profiling";
  }
  const Ref<Queue> timed = new_queue(USMEM_QUEUE_PROFILING);
  const Memory memory = allocate(*timed, USMEM_KIND_DEVICE, large());
  const EventTimes times = fill_bytes_async(memory, 1).times();
  EXPECT_LE(times.submitted, times.ended);
  EXPECT_LE(times.started, times.ended);
  EXPECT_GT(times.ended, 0);
}

}  // namespace
}  // namespace usm::testing

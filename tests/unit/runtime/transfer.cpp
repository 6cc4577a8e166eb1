#include "copy/staging/chunks.hpp"
#include "device/filter.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

using Transfers = OnTestDevice;

TEST(Chunking, CoversEachElementOnceWithinTheBound) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const int64_t a = 1 + random() % 40;
    const int64_t b = 1 + random() % 9;
    const int64_t c = 1 + random() % 70;
    const int64_t most = 4 + random() % 3000;
    const CopyPlan plan =
        plan_copy({{{a, b * c * 4, 4}, {b, c * 4, -a * c * 4}, {c, 4, a * 4}}, 4});
    const Chunks chunks(plan, round % 2 ? &Axis::dst_stride : &Axis::src_stride, most);
    Data visits(a * b * c * 4);
    for (int64_t index = 0; index < chunks.count(); ++index) {
      const Chunk chunk = chunks[index];
      const int64_t bytes = pack_like(chunk.shape, &Axis::src_stride, true).bytes;
      ASSERT_LE(bytes, std::max(most, plan.element));
      for (int64_t element = 0; element < bytes / plan.element; ++element) {
        int64_t at = chunk.dst_offset;
        int64_t rest = element;
        for (const Axis& axis : chunk.shape.axes) {
          at += rest % axis.extent * axis.dst_stride;
          rest /= axis.extent;
        }
        for (int64_t byte = 0; byte < plan.element; ++byte) ++visits.at(at + byte);
      }
    }
    ASSERT_TRUE(same(visits, Data(visits.size(), 1))) << round;
  }
}

TEST_F(Transfers, StagingStopsGrowingWithTheCopy) {
  const Data data(160 * mib, 5);
  const Memory memory = holding(*one, USMEM_KIND_DEVICE, data);
  EXPECT_TRUE(same(read(memory), data));
  EXPECT_GT(staging_bytes(*one), 0U);
  EXPECT_LE(staging_bytes(*one), max_staging_bytes);
}

TEST_F(Transfers, PeersInOneContextCopyDirectly) {
  Queue& first = default_queue_of(test_device(0));
  Queue& second = default_queue_of(test_device(1));
  const Memory src = allocate(first, USMEM_KIND_DEVICE, 4 * mib);
  const Memory dst = allocate(second, USMEM_KIND_DEVICE, 4 * mib);
  fill_bytes_async(src, 6);
  const size_t copies = testdev::call_count("copy");
  copy_bytes(dst, src, 4 * mib);
  EXPECT_EQ(testdev::call_count("copy"), copies + 1);
  EXPECT_TRUE(same(read(dst), Data(4 * mib, 6)));
}

TEST_F(Transfers, WorkAskedOfAnotherQueueKeepsItsPlaceThere) {
  const Memory memory = on(one, 100);
  Queue& host = default_queue_of(host_device());
  fill_bytes_async(memory, 8, &host);
  host.wait();
  EXPECT_EQ(testdev::pending_operations(), 0U);
  EXPECT_TRUE(same(read(memory), Data(100, 8)));
}

TEST_F(Transfers, OffsetsPastFourGibAreExact) {
  const size_t far = (size_t{4} << 30) + 3;
  const Memory memory = on(one, far + 100);
  const Data data = random_data(200, 1);
  const Array ends = view_array(memory, 0, {{2, 100}, {static_cast<int64_t>(far), 1}, 1}, {});
  copy(ends, view_array(holding(*one, USMEM_KIND_HOST, data), 0, dense_layout({2, 100}, 1), {}));
  EXPECT_TRUE(same(read(memory.slice(far, 100)), Data(data.begin() + 100, data.end())));
}

TEST_F(Transfers, ADriverErrorReachesTheCallerAndTheNextCallWorks) {
  Data data = random_data(4 * mib, 2);
  const Memory memory = on(one, data.size());
  testdev::fail_call("copy", 2);
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "injected",
                         [&] { copy_bytes(memory, Bytes(data.data()), data.size()); }));
  EXPECT_EQ(testdev::pending_operations(), 0U);
  testdev::fail_call("copy", 2);
  const Event failed = copy_bytes_async(memory, viewing(data), data.size());
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "injected", [&] { failed.wait(); }));
  copy_bytes(memory, Bytes(data.data()), data.size());
  EXPECT_TRUE(same(read(memory), data));
}

TEST_F(Transfers, AFailureThatThePoolSawIsStillReported) {
  dropped_under_work(one, 100);
  testdev::run_all();
  testdev::fail_call("wait");
  EXPECT_TRUE(pool().is_settled());
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "injected", [&] { one->wait(); }));
}

TEST(Filters, IgnoreCaseAndSpaces) {
  const std::vector<Filter> filters = parse_filters(" CUDA : Gpu : 1 ,cpu,2");
  ASSERT_EQ(filters.size(), 3U);
  EXPECT_EQ(filters[0].backend, "cuda");
  EXPECT_EQ(filters[0].type, DeviceType::gpu);
  EXPECT_EQ(filters[0].number, 1U);
  EXPECT_EQ(filters[1].type, DeviceType::cpu);
  EXPECT_EQ(filters[2].number, 2U);
}

TEST(Filters, NameWhatTheyCannotRead) {
  for (const char* text : {"", "abc", "-1", "gpu:cuda", "cuda::0", "cpu,", "cuda:gpu:0:0"}) {
    EXPECT_TRUE(fails_with(USMEM_ERROR_NO_DEVICE, "cannot read", [&] { parse_filters(text); }))
        << text;
  }
}

}  // namespace
}  // namespace usm::testing

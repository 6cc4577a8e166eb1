// Requests of many items, transfers side by side, and memory that another library has pinned.
#include "copy/staging/buffers.hpp"

#include <future>

#include "copy/request.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

Item item_of(const End& dst, const End& src, size_t size) {
  return {dst, src, {{{static_cast<int64_t>(size), 1, 1}}, 1}};
}

class Staged : public OnTestDevice {
 protected:
  Staging& staging() { return staging_of(*context, *device); }
  // The driver's copies that `work` makes.
  template <class Work>
  static size_t copies_in(const Work& work) {
    const size_t before = testdev::call_count("copy");
    work();
    return testdev::call_count("copy") - before;
  }
};

TEST(Loads, PackSmallMovesAndCutLargeOnes) {
  const auto run = [](int64_t size) { return StagedMove{plan_copy({{{size, 1, 1}}, 1}), {}, {}}; };
  std::vector<StagedMove> moves(100, run(1000));
  moves.push_back(run(600 * kib));
  moves.push_back(run(1));
  LoadCutter cutter(moves, {.is_buffered = true}, {}, {512 * kib, 64 * kib});
  Load load;
  std::vector<size_t> boxes;
  int64_t copied = 0;
  while (!cutter.is_finished()) {
    cutter.cut_next(load);
    boxes.push_back(load.boxes.size());
    int64_t end = 0;
    for (const Box& box : load.boxes) {
      EXPECT_GE(box.start, end);
      end = box.start + box.dst.packing.bytes;
    }
    EXPECT_LE(end, int64_t{512} << 10);
    EXPECT_LE(load.parts.size(), 8U);
    for (const Part& part : load.parts) {
      for (size_t index = part.first; index < part.end; ++index) {
        copied += plan_copy(load.boxes[index].pieces[part.piece].shape).nbytes();
      }
    }
  }
  EXPECT_EQ(boxes, (std::vector<size_t>{101, 2}));
  EXPECT_EQ(copied, 100 * 1000 + (600 << 10) + 1);
}

TEST_F(Staged, ManyItemsShareAFewLoadsInBothDirections) {
  constexpr size_t count = 500;
  constexpr size_t size = 3001;
  Data data = random_data(count * size, 1);
  for (const bool wait : {true, false}) {
    Data back(data.size());
    const Memory source = viewing(data);
    const Memory result = viewing(back);
    const Memory middle = on(one, data.size());
    std::vector<Item> up;
    std::vector<Item> down;
    for (int64_t index = 0; index < int64_t{count}; ++index) {
      const End there = End::in(middle, (count - 1 - index) * size);
      up.push_back(item_of(there, End::in(source, index * size), size));
      down.push_back(item_of(End::in(result, index * size), there, size));
    }
    const size_t markers = testdev::call_count("record");
    carry_out({up, {one.get(), {}, wait}});
    carry_out({down, {two.get(), {}, wait}}).wait();
    EXPECT_TRUE(same(back, data));
    EXPECT_LT(testdev::call_count("record") - markers, 20U);
    EXPECT_EQ(read(middle.slice(0, size)), Data(data.end() - size, data.end()));
  }
}

TEST_F(Staged, OneEventCoversItemsOfEveryEngine) {
  Data data = random_data(2 * mib, 2);
  const Ref<Queue> apart = Queue::create(*Context::create({&device, 1}), *device);
  for (const bool wait : {true, false}) {
    Data on_host(data.size());
    Data downloaded(data.size());
    const std::array sources{holding(*one, USMEM_KIND_DEVICE, data), viewing(data),
                             holding(*apart, USMEM_KIND_DEVICE, data)};
    const std::array results{on(one, data.size()), on(one, data.size()), on(one, data.size()),
                             viewing(on_host), viewing(downloaded)};
    std::vector<Item> items;
    for (const size_t source : {0, 1, 2, 1, 0}) {
      items.push_back(
          item_of(End::in(results[items.size()]), End::in(sources[source]), data.size()));
    }
    carry_out({items, {nullptr, {}, wait}}).wait();
    EXPECT_EQ(testdev::pending_operations(), 0U);
    EXPECT_TRUE(same(on_host, data));
    EXPECT_TRUE(same(downloaded, data));
    for (const Memory& result : results) EXPECT_TRUE(same(read(result), data));
  }
}

TEST_F(Staged, ATransferGoesAheadWhileOthersHoldBuffers) {
  const BufferLease first(staging(), 1, 100);
  const BufferLease second(staging(), 1, 100);
  const Data data = random_data(9 * mib, 3);
  EXPECT_TRUE(same(read(holding(*one, USMEM_KIND_DEVICE, data)), data));
  EXPECT_EQ(staging().leased_buffers(), first.size() + second.size());
}

TEST_F(Staged, ATransferWaitsForTheLastBufferAndMakesDoWithIt) {
  const BufferLease most(staging(), most_staging_buffers - 1, 0);
  std::optional<BufferLease> last(std::in_place, staging(), 1, 1);
  const Data data = random_data(5 * mib, 4);
  auto transfer = std::async([&] { return read(holding(*one, USMEM_KIND_DEVICE, data)); });
  EXPECT_EQ(transfer.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  last.reset();
  EXPECT_TRUE(same(transfer.get(), data));
  EXPECT_EQ(staging().bytes(), size_t{staging_buffer_bytes});
}

TEST_F(Staged, AFailureReachesOneQueueAndStrandsNoBuffer) {
  Data data = random_data(6 * mib, 5);
  const Memory source = holding(*two, USMEM_KIND_DEVICE, data);
  for (size_t skip = 0; skip < 8; ++skip) {
    Data back(data.size());
    const Memory target = on(one, data.size());
    testdev::fail_call("copy", skip);
    const std::array done{copy_bytes_async(target, viewing(data), data.size(), one.get()),
                          copy_bytes_async(viewing(back), source, data.size(), two.get())};
    const bool upload_failed = fails_with(USMEM_ERROR_DRIVER, "injected", [&] { done[0].wait(); });
    const bool download_failed =
        fails_with(USMEM_ERROR_DRIVER, "injected", [&] { done[1].wait(); });
    ASSERT_NE(upload_failed, download_failed) << skip;
    EXPECT_TRUE(same(upload_failed ? back : read(target), data));
    EXPECT_NO_THROW(one->wait());
    EXPECT_NO_THROW(two->wait());
    EXPECT_EQ(staging().leased_buffers(), 0U);
    EXPECT_EQ(testdev::pending_operations(), 0U);
  }
}

TEST_F(Staged, PinnedMemoryGoesStraightToTheLinkUntilItsOwnerUnpinsIt) {
  Data data = random_data(4 * mib, 6);
  const Memory host = viewing(data);
  const Memory memory = on(one, data.size());
  one->note_shared();
  testdev::pin(data.data(), data.size());
  EXPECT_EQ(copies_in([&] { copy_bytes_async(memory, host, data.size()); }), 1U);
  EXPECT_EQ(testdev::pending_operations(), 1U) << "the call waited";
  EXPECT_EQ(copies_in([&] { copy_bytes(host.slice(mib, mib), memory.slice(mib, mib), mib); }), 1U);
  EXPECT_EQ(staging().bytes(), 0U);

  testdev::unpin(data.data());
  EXPECT_TRUE(same(read(memory), data));
  EXPECT_GT(copies_in([&] { copy_bytes_async(memory, host, data.size()); }), 1U);
}

TEST_F(Staged, ARunThatLeavesAPinnedRangeIsStaged) {
  Data data = random_data(8192, 7);
  testdev::pin(data.data(), 4096);
  EXPECT_TRUE(same(read(holding(*one, USMEM_KIND_DEVICE, data)), data));
}

}  // namespace
}  // namespace usm::testing

// What one call costs must not grow with what earlier calls have left pending or alive.
#include "support/steps.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

class Growth : public OnTestDevice {
 protected:
  Ref<Queue> new_queue() { return Queue::create(*context, *device); }
  static size_t calls_in(const char* operation, const std::function<void()>& action) {
    const size_t before = testdev::call_count(operation);
    action();
    return testdev::call_count(operation) - before;
  }
};

class GrowthInSteps : public Growth {
 protected:
  void SetUp() override {
    if (!can_count_steps) GTEST_SKIP() << "counting instructions needs x86-64 and no sanitizer";
  }
  // `add` leaves one more thing behind. A search of a tree takes a little longer in a larger one.
  template <class Add, class Call>
  static void expect_level(const Add& add, const Call& call) {
    for (int added = 0; added < 40; ++added) add();
    const size_t among_few = steps_of(call);
    for (int added = 40; added < 1500; ++added) add();
    EXPECT_GT(among_few, 0U);
    EXPECT_LT(steps_of(call), 2 * among_few);
  }
};

TEST_F(Growth, AWriteWaitsOnlyForTheWriteBeforeIt) {
  const Memory memory = on(one, kib);
  const size_t orderings = calls_in("order_after", [&] {
    for (int value = 1; value <= 200; ++value) fill_bytes_async(memory, value, new_queue().get());
  });
  EXPECT_EQ(orderings, 199U);
  EXPECT_TRUE(same(read(memory), Data(kib, 200)));
}

TEST_F(Growth, AWriteStillWaitsForEveryReader) {
  const Data data = random_data(kib, 1);
  const Memory source = holding(*one, USMEM_KIND_DEVICE, data);
  std::vector<Memory> copies;
  for (int reader = 0; reader < 100; ++reader) {
    copies.push_back(on(new_queue(), kib));
    copy_bytes_async(copies.back(), source, kib);
  }
  fill_bytes_async(source, 0, two.get());
  fill_bytes_async(source, 1, one.get()).wait();
  for (const Memory& copy : copies) EXPECT_TRUE(same(read(copy), data));
}

TEST_F(Growth, TheFailureOfAnOvertakenWriteIsStillHeard) {
  const Memory memory = allocate(*one, USMEM_KIND_HOST, 100);
  fill_bytes_async(memory.slice(0, 50), 1, one.get());
  fill_bytes_async(memory.slice(50, 50), 2, two.get()).wait();
  testdev::fail_call("wait");
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "injected", [&] { export_to_host(memory); }));
}

TEST_F(Growth, MemoryForgetsTheFinishedWorkOfDroppedQueues) {
  const Memory from = on(one, kib), to = on(one, kib);
  const size_t handles = testdev::live_handles();
  for (int copy = 0; copy < 500; ++copy) {
    copy_bytes_async(to, from, kib, new_queue().get());
    testdev::run_all();
  }
  EXPECT_LT(testdev::live_handles() - handles, 100U);
}

TEST_F(GrowthInSteps, AReadAmongReadsOnOtherQueues) {
  const Memory from = on(one, kib), to = on(one, kib);
  std::vector<Memory> copies;
  expect_level([&] { copy_bytes_async(copies.emplace_back(on(new_queue(), kib)), from, kib); },
               [&] { copy_bytes_async(to, from, kib); });
}

TEST_F(GrowthInSteps, AnIdleWaitAmongDroppedViews) {
  static Data data(64);
  const Memory to = on(one, 64);
  expect_level([&] { copy_bytes_async(to, viewing(data), 64); }, [&] { two->wait(); });
}

TEST_F(GrowthInSteps, AnIdleWaitAmongDroppedViewsOnManyQueues) {
  static Data data(64);
  expect_level([&] { copy_bytes_async(on(new_queue(), 64), viewing(data), 64); },
               [&] { two->wait(); });
}

TEST_F(GrowthInSteps, AnAllocationAmongPendingBlocks) {
  expect_level([&] { dropped_under_work(two, 64, USMEM_KIND_HOST); },
               [&] { allocate(*one, USMEM_KIND_HOST, mib); });
}

TEST_F(Growth, AnAllocationAsksFewOfTheQueuesThatHoldBlocks) {
  for (int queue = 0; queue < 200; ++queue) dropped_under_work(new_queue(), 64);
  // The test device counts only the polls that find work complete.
  testdev::run_all();
  EXPECT_LE(calls_in("wait", [&] { on(one, mib); }), 16U);
  pool().trim();
  EXPECT_EQ(pool().stats().reserved, 0U);
}

TEST_F(GrowthInSteps, FindingAViewAmongPublishedViews) {
  for (const size_t length : {8, 4000}) {  // apart, and overlapping
    Data data(16000);
    std::vector<Memory> views;
    Context& host = host_device().default_context();
    expect_level(
        [&] {
          views.push_back(view_host(&data[8 * views.size()], length, false, {}));
          publish_address(views.back());
        },
        [&] { query_pointer(host, views.back().pointer()); });
  }
}

TEST_F(GrowthInSteps, UsingAViewOfViews) {
  Data data(8);
  Memory view = viewing(data);
  expect_level(
      [&] {
        publish_address(view);
        view = view_pointer(*view.queue, data.data(), 8, false, {});
      },
      [&] { export_to_host(view); });
}

TEST_F(GrowthInSteps, ListingSharedQueuesAmongPrivateOnes) {
  std::vector<Ref<Queue>> queues;
  one->note_shared();
  expect_level([&] { queues.push_back(new_queue()); }, [&] { Queue::shared_in(*context); });
}

TEST(PublishedViews, AnAddressFindsTheViewThatReachesFurthest) {
  Data data(600);
  std::vector<Memory> views;
  std::mt19937 random(1);
  const auto end_of = [](const Memory& view) {
    return static_cast<uint8_t*>(view.pointer()) + view.nbytes;
  };
  for (int round = 0; round < 3000; ++round) {
    if (views.size() > random() % 80) views.erase(views.begin() + random() % views.size());
    views.push_back(view_host(&data[random() % 500], random() % 40, false, {}));
    publish_address(views.back());

    const uint8_t* address = &data[random() % 600];
    const Memory* best = nullptr;
    for (const Memory& view : views) {
      if (view.pointer() > address || end_of(view) < address) continue;
      if (!best ||
          std::pair(end_of(view), view.pointer()) >= std::pair(end_of(*best), best->pointer()))
        best = &view;
    }
    ASSERT_EQ(query_pointer(host_device().default_context(), address).allocation.get(),
              best ? best->allocation.get() : nullptr)
        << round;
  }
}

}  // namespace
}  // namespace usm::testing

#include "conformance/suite.hpp"

namespace usm::testing {
namespace {

TEST_P(Conformance, AQueueRunsInOrder) {
  const Ref<Queue> own = new_queue();
  const Memory first = allocate(*own, USMEM_KIND_DEVICE, large());
  const Memory second = allocate(*own, USMEM_KIND_DEVICE, large());
  fill_bytes_async(first, 1);
  copy_bytes_async(second, first, large());
  const Event last = fill_bytes_async(first, 2);
  own->wait();
  EXPECT_TRUE(last.is_complete());
  EXPECT_TRUE(same(read(second), Data(large(), 1)));
  EXPECT_TRUE(same(read(first), Data(large(), 2)));
}

TEST_P(Conformance, ConflictingWorkOnOtherQueuesIsOrdered) {
  const Ref<Queue> writer = new_queue();
  const Ref<Queue> reader = new_queue();
  const Memory source = allocate(*writer, USMEM_KIND_DEVICE, large());
  const Memory result = allocate(*reader, USMEM_KIND_DEVICE, large());
  fill_bytes_async(source, 3, writer.get());
  copy_bytes_async(result, source, large(), reader.get());
  fill_bytes_async(source, 4, writer.get()).wait();
  EXPECT_TRUE(same(read(result), Data(large(), 3)));
}

TEST_P(Conformance, TheHostWaitsBeforeItSeesData) {
  for (const usmem_kind kind : kinds()) {
    const size_t size = kind == USMEM_KIND_SHARED ? 300 * kib : large();
    const Memory memory = holding(*new_queue(), kind, Data(size, 0));
    if (!memory.is_host_accessible()) continue;
    fill_bytes_async(memory, 9);
    export_to_host(memory);
    const auto* bytes = static_cast<const uint8_t*>(memory.pointer());
    EXPECT_TRUE(same(Data(bytes, bytes + size), Data(size, 9))) << kind_name(kind);
  }
}

TEST_P(Conformance, DroppedMemoryIsNotReusedUnderItsWork) {
  for (const size_t size : {size_t{1000}, large()}) {
    const Ref<Queue> slow = new_queue();
    const Ref<Queue> fast = new_queue();
    const Data data = random_data(size, size);
    const Memory delay = allocate(*slow, USMEM_KIND_DEVICE, large());
    const Memory result = allocate(*slow, USMEM_KIND_DEVICE, size);
    {
      const Memory source = holding(*slow, USMEM_KIND_DEVICE, data);
      for (int i = 0; i < 4; ++i) fill_bytes_async(delay, 0);
      copy_bytes_async(result, source, size);
    }
    fill_bytes(allocate(*fast, USMEM_KIND_DEVICE, size), 0xee);
    EXPECT_TRUE(same(read(result), data));
  }
}

TEST_P(Conformance, AViewsOwnerLivesUntilItsCopyEnds) {
  for (const size_t size : {size_t{1000}, large()}) {
    const Data expected = random_data(size, 5);
    struct Producer {
      Data data;
      std::atomic<bool> released{false};
    } producer{expected};
    const Memory result = allocate(*new_queue(), USMEM_KIND_DEVICE, size);
    Owner owner(&producer, [](void* held) {
      auto& self = *static_cast<Producer*>(held);
      std::memset(self.data.data(), 0, self.data.size());
      self.released = true;
    });
    copy_bytes_async(result, view_host(producer.data.data(), size, true, std::move(owner)), size)
        .wait();
    release_ready();
    EXPECT_TRUE(producer.released);
    EXPECT_TRUE(same(read(result), expected));
  }
}

// The two views know nothing of each other, so only the event can order them.
TEST_P(Conformance, AnEventOrdersWorkAcrossBackEnds) {
  for (Device* other : all_devices()) {
    const size_t size = 300 * kib;
    const Data data = random_data(size, 6);
    Data between(size);
    const Memory source = holding(*new_queue(), USMEM_KIND_DEVICE, data);
    const Memory result = allocate(default_queue_of(*other), USMEM_KIND_DEVICE, size);
    const Event first = copy_bytes_async(viewing(between), source, size);
    copy_bytes_async(result, viewing(between), size, nullptr, {&first, 1}).wait();
    EXPECT_TRUE(same(read(result), data)) << other->label();
  }
}

TEST_P(Conformance, LaterWorkFollowsAStagedCopy) {
  const Ref<Queue> own = new_queue();
  Data data = random_data(large(), 7);
  Data back(large());
  const Memory memory = allocate(*own, USMEM_KIND_DEVICE, large());
  copy_bytes_async(memory, viewing(data), large());
  fill_bytes_async(memory.slice(10, 20), 0);
  copy_bytes_async(viewing(back), memory, large());
  own->barrier().wait();
  std::fill_n(data.begin() + 10, 20, 0);
  EXPECT_TRUE(same(back, data));
}

}  // namespace
}  // namespace usm::testing

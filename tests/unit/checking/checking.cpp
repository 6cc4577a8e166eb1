// USMEM_CHECK on every device present. Stray writes go through the table, as a kernel's would.
#include "memory/checking/checking.hpp"

#include <thread>

#include "conformance/suite.hpp"
#include "memory/pool/sanitizer.hpp"
#include "order/submission.hpp"
#include "testdev/control.hpp"

namespace usm::testing {
namespace {

std::vector<Device*> checked_devices() {
  setenv("USMEM_CHECK", "1", 1);
  setenv("USMEM_BACKENDS", "builtin,cuda,opencl,test", 0);
  return all_devices();
}

class Checked : public Conformance {
 protected:
  void SetUp() override {
    if (has_address_sanitizer()) GTEST_SKIP() << "the sanitizer would stop at the stray writes";
  }

  void scribble(const Address& start, int64_t offset, size_t size) {
    const Address address = be::advance(start, offset);
    Submission work(queue());
    work.begin();
    queue().backend().call(&usmem_backend::fill, queue().handle(), &address, uint8_t{1}, size);
    work.wait();
  }

  // Whether the action, and a check after it, report just these faults.
  template <class Action>
  ::testing::AssertionResult reports(const std::vector<std::string>& faults, const Action& action) {
    const size_t before = check_memory();
    ::testing::internal::CaptureStderr();
    action();
    const size_t found = check_memory() - before;
    const std::string text = ::testing::internal::GetCapturedStderr();
    const auto is_named = [&](const std::string& fault) { return text.find(fault) != text.npos; };
    if (found == faults.size() && std::ranges::all_of(faults, is_named) &&
        (faults.empty() ? text.empty()
                        : is_named("allocated at ") && is_named("test_checking+0x"))) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << found << " faults: " << text;
  }

  std::string of(size_t size, usmem_kind kind) {
    return concat(" of a ", size, "-byte ", kind_name(kind), " allocation on ", device().label());
  }
};

TEST_P(Checked, OneByteBeyondEitherEndIsReportedOnce) {
  for (const usmem_kind kind : kinds()) {
    for (const size_t size : {size_t{0}, size_t{61}, size_t{4096}, 300 * kib}) {
      const Memory memory = allocate(queue(), kind, size);
      EXPECT_TRUE(reports({}, [&] { fill_bytes(memory, 7); }));
      EXPECT_TRUE(reports({concat("overrun: byte ", size, of(size, kind))},
                          [&] { scribble(memory.address(), size, 1); }));
      EXPECT_TRUE(reports({"underrun: bytes -3 to -1" + of(size, kind)},
                          [&] { scribble(memory.address(), -3, 3); }));
      EXPECT_TRUE(same(read(memory), Data(size, 7)));
    }
  }
}

TEST_P(Checked, AnOverrunIsFoundAfterItsBlockIsDropped) {
  for (const usmem_kind kind : kinds()) {
    EXPECT_TRUE(reports({"overrun: bytes 100 to 103" + of(100, kind)},
                        [&] { scribble(allocate(queue(), kind, 100).address(), 96, 8); }));
  }
}

TEST_P(Checked, AWriteAfterFreeIsFoundBeforeTheBlockIsReused) {
  for (const usmem_kind kind : kinds()) {
    const Address stale = allocate(queue(), kind, 1000).address();
    EXPECT_TRUE(reports({"write after free: bytes 10 to 19" + of(1000, kind)}, [&] {
      scribble(stale, 10, 10);
      const Memory next = allocate(queue(), kind, 1000);
      EXPECT_NE(next.address().offset, stale.offset);
      fill_bytes(next, 2);
      pool_of(queue(), kind).trim();
    }));
  }
}

TEST_P(Checked, WorkQueuedBeforeADropIsNoFault) {
  const Ref<Queue> other = new_queue();
  const Data data = random_data(5000, 1);
  for (const usmem_kind kind : kinds()) {
    EXPECT_TRUE(reports({}, [&] {
      const Memory kept = allocate(queue(), kind, data.size());
      copy_bytes_async(kept, holding(queue(), kind, data), data.size(), other.get());
      for (int i = 0; i < 20; ++i) fill_bytes_async(allocate(*other, kind, data.size()), 3);
      EXPECT_TRUE(same(read(kept), data));
    }));
  }
}

TEST_P(Checked, AlignmentAndCountsAreAsWithoutGuards) {
  const Ref<Queue> own = queue_in_new_context();
  for (const size_t alignment : {size_t{64}, size_t{512}, size_t{4096}, 2 * mib}) {
    const Memory memory = allocate(*own, USMEM_KIND_DEVICE, 8192, alignment);
    const auto start = reinterpret_cast<uintptr_t>(memory.pointer());
    EXPECT_EQ((start ? start : memory.address().offset) % alignment, 0U);
    EXPECT_EQ(pool_of(*own, USMEM_KIND_DEVICE).stats().in_use, 8192U);
  }
  pool_of(*own, USMEM_KIND_DEVICE).trim();
  const PoolStats stats = pool_of(*own, USMEM_KIND_DEVICE).stats();
  EXPECT_EQ(stats.in_use + stats.reserved, 0U);
  EXPECT_EQ(stats.peak, 8192U);
}

TEST_P(Checked, TheQuarantineGivesWayAtTheLimit) {
  const Ref<Queue> own = queue_in_new_context();
  pool_of(*own, USMEM_KIND_DEVICE).set_limit(mib);
  EXPECT_TRUE(reports({}, [&] {
    for (size_t i = 0; i < 6; ++i) {
      fill_bytes_async(allocate(*own, USMEM_KIND_DEVICE, (600 + 50 * i) * kib), 1);
    }
  }));
}

TEST_P(Checked, AContextChecksItsQuarantineAsItGoes) {
  EXPECT_TRUE(reports({"overrun: byte 100 "}, [&] {
    {
      const Ref<Queue> own = queue_in_new_context();
      const Memory memory = allocate(*own, USMEM_KIND_DEVICE, 100);
      fill_bytes({memory.allocation, own, 0, 101}, 1);
    }
    while (!release_ready()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }));
}

TEST(CheckedOnTheTestDevice, NeitherDroppingNorAllocatingRunsTheProgramsWork) {
  if (std::string_view(getenv("USMEM_BACKENDS")).find("test") == std::string_view::npos) {
    GTEST_SKIP() << "USMEM_BACKENDS leaves the test device out";
  }
  Queue& queue = default_queue_of(select_device("test:0"));
  check_memory();
  const Event filled = fill_bytes_async(allocate(queue, USMEM_KIND_DEVICE, 100), 1);
  const Memory next = allocate(queue, USMEM_KIND_DEVICE, 100);
  EXPECT_FALSE(filled.is_complete());
  EXPECT_EQ(testdev::pending_operations(), 1U);
  filled.wait();
}

INSTANTIATE_TEST_SUITE_P(Every, Checked, ::testing::ValuesIn(checked_devices()), device_case_name);

}  // namespace
}  // namespace usm::testing

// What is left, and what is reported, when something goes wrong.
#include "memory/records/registry.hpp"
#include "unit/hostcopy/in_child.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

class Failures : public OnTestDevice {
 protected:
  // The runtime sees the work fail while nobody is waiting for it.
  static Memory written_by_failed_work(Queue& queue) {
    Memory memory = allocate(queue, USMEM_KIND_HOST, 100);
    fill_bytes_async(memory, 1);
    testdev::run_all();
    testdev::fail_call("wait");
    EXPECT_TRUE(queue.timeline().poll(queue.timeline().submitted()));
    return memory;
  }
  void drop_context() {
    one = two = nullptr;
    context = nullptr;
    EXPECT_TRUE(eventually(release_ready));
  }
};

TEST_F(Failures, ReachWhoeverIsAboutToSeeTheData) {
  const Memory memory = written_by_failed_work(*one);
  EXPECT_TRUE(fails_with(USMEM_ERROR_DRIVER, "injected", [&] { export_to_host(memory); }));
  export_to_host(memory);
}

TEST_F(Failures, ThatNobodyWaitedForArePrinted) {
  ::testing::internal::CaptureStderr();
  written_by_failed_work(*one);
  drop_context();
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("injected"), std::string::npos);
}

TEST_F(Failures, ToFreeOneSlabLeaveNoOtherBehind) {
  const size_t bytes = testdev::allocated_bytes();
  const std::array addresses{on(one, 100).pointer(), on(one, mib).pointer()};
  testdev::fail_call("free");
  drop_context();
  EXPECT_EQ(testdev::allocated_bytes(), bytes);
  for (void* address : addresses) EXPECT_FALSE(find_range(address).in_range);
}

TEST_F(Failures, AContextDroppedAfterAForkLeavesNoRangeToLookUp) {
  USM_SKIP_IF_EMULATED();
  void* address = on(one, 100).pointer();
  in_child_with({}, [&] {
    drop_context();
    EXPECT_FALSE(find_range(address).in_range);
  });
}

TEST_F(Failures, WorkThatExitCancelsIsNotTakenForDone) {
  USM_SKIP_IF_EMULATED();
  Data data(2 * mib);
  const Array whole = view_array(viewing(data), 0, dense_layout({mib, 2}, 1), {});
  const Array reversed = view_array(holding(default_queue_of(host_device()), USMEM_KIND_HOST, data),
                                    1, {{mib, 2}, {2, -1}, 1}, {});
  in_child_with({}, [&] {
    begin_exit();
    EXPECT_TRUE(
        fails_with(USMEM_ERROR_DRIVER, "exiting", [&] { copy_async(whole, reversed).wait(); }));
  });
}

TEST_F(Failures, ABlockHeldByADroppedViewIsNoReasonToRunOut) {
  pool().set_limit(mib);
  {
    const Memory block = on(one, mib);
    fill_bytes_async(view_pointer(*one, block.pointer(), mib, false, {}), 1);
  }
  EXPECT_EQ(on(two, mib).nbytes, mib);
}

TEST_F(Failures, ToPinStagingBuffersDoNotStopACopy) {
  const Data data = random_data(2 * mib, 1);
  const Memory memory = on(one, data.size());
  testdev::set_capacity(0);
  copy_bytes(memory, Bytes(data.data()), data.size());
  EXPECT_TRUE(same(read(memory), data));
}

}  // namespace
}  // namespace usm::testing

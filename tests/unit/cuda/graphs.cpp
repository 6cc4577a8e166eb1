// Graph capture, on the fake driver.
#include "copy/batch.hpp"
#include "copy/captured.hpp"
#include "copy/device/captured_table.hpp"
#include "fixture.hpp"
#include "memory/lending.hpp"
#include "program/program.hpp"

namespace usm::testing {
namespace {

using fake_cuda::Graph;

class CudaGraph : public Cuda {
 protected:
  template <class Body>
  Graph captured(const Body& body) {
    fake_cuda::begin_capture(stream);
    EXPECT_NO_THROW(body());
    return fake_cuda::end_capture(stream);
  }
  void replay(const Graph& graph) {
    fake_cuda::replay(graph, stream);
    queue->wait();
  }
  template <class Action>
  static ::testing::AssertionResult refused(std::string_view words, const Action& action) {
    return fails_with(USMEM_ERROR_UNSUPPORTED, words, action);
  }
  static Array bytes_of(const Memory& memory) {
    return {memory, 0, dense_layout({static_cast<int64_t>(memory.nbytes)}, 1), {Scalar::uint8}};
  }
  static void write(const Memory& memory, Data data) {
    copy_bytes(memory, Bytes(data.data()), data.size());
  }
  Memory on_device(const Data& data) { return holding(*queue, USMEM_KIND_DEVICE, data); }

  NativeStream stream = outside_stream();
  Ref<Queue> queue = adopt(stream);
};

TEST_F(CudaGraph, CopiesAndFillsRunAtEachReplayAndLeaveNoCount) {
  const Memory in = holding(*queue, USMEM_KIND_HOST, {1, 2, 3, 4});
  const Memory middle = on_device(Data(4));
  const Memory out = holding(*queue, USMEM_KIND_HOST, Data(4));
  const uint64_t submitted = queue->timeline().submitted();
  const Graph graph = captured([&] {
    copy_bytes_async(middle, in, 4);
    fill_bytes(middle.slice(0, 1), 9);
    copy_bytes(out, middle, 4);
    fill_bytes(out.slice(3, 1), 7);
  });
  EXPECT_EQ(queue->timeline().submitted(), submitted);
  EXPECT_TRUE(same(read(out), Data(4)));
  for (const uint8_t value : {5, 6}) {
    write(in, Data(4, value));
    replay(graph);
    EXPECT_TRUE(same(read(out), {9, value, value, 7}));
  }
}

TEST_F(CudaGraph, TheGraphKeepsItsOperandsUntilItIsDestroyed) {
  const Memory out = on_device(Data(4));
  std::atomic<bool> released{false};
  void* kept = nullptr;
  void* theirs = nullptr;
  outside(0, [&] { driver.cuMemHostAlloc(&theirs, 2, 0); });
  std::memset(theirs, 8, 2);
  Graph graph;
  {
    const Memory ours = on_device({1, 2});
    kept = ours.pointer();
    const auto note = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
    const Memory pinned = view_host(theirs, 2, false, Owner(&released, note));
    graph = captured([&] {
      copy_bytes(out, ours, 2);
      copy_bytes(out.slice(2, 2), pinned, 2);
    });
  }
  release_ready();
  const Memory rival = on_device({0xEE, 0xEE});
  replay(graph);
  EXPECT_TRUE(same(read(out), {1, 2, 8, 8}));
  EXPECT_FALSE(released);
  graph = nullptr;
  EXPECT_TRUE(eventually([&] { return released && !find_allocation(kept); }));
}

TEST_F(CudaGraph, WorkFromBeforeTheCaptureIsWaitedFor) {
  for (const Ref<Queue>& earlier : {new_queue(), queue}) {
    const Memory source = on_device(Data(4));
    const Memory out = on_device(Data(4));
    const Event filled = fill_bytes_async(source, 3, earlier.get());
    const Event other = fill_bytes_async(on_device(Data(4)), 1, new_queue().get());
    const Graph graph = captured([&] { copy_bytes_async(out, source, 4, nullptr, {&other, 1}); });
    EXPECT_TRUE(filled.marker()->is_known_done() && other.marker()->is_known_done());
    replay(graph);
    EXPECT_TRUE(same(read(out), Data(4, 3)));
  }
}

TEST_F(CudaGraph, EitherEndOrTheCallerBringsACopyIntoTheCapture) {
  static Queue* callers = nullptr;
  callers = queue.get();
  Queue& plain = default_queue_of(gpu());
  const Memory dst = holding(plain, USMEM_KIND_DEVICE, Data(4));
  const Memory src = holding(plain, USMEM_KIND_DEVICE, Data(4, 1));
  const Memory theirs = on_device(Data(4, 2));
  const auto nodes = [&](const auto& body) { return fake_cuda::node_count(captured(body)); };
  EXPECT_EQ(nodes([&] { copy_bytes(dst, theirs, 4); }), 1);
  EXPECT_EQ(nodes([&] { copy_bytes(dst, src, 4, queue.get()); }), 1);
  {
    const CallersCapture scope([](Queue&) { return Ref<Queue>(*callers); });
    EXPECT_EQ(nodes([&] { copy_bytes(dst, src, 4); }), 1);
    EXPECT_EQ(nodes([&] { copy_bytes(dst, src, 2, &plain); }), 0);
  }
  EXPECT_TRUE(same(read(dst), {1, 1, 0, 0}));
}

TEST_F(CudaGraph, WhatAReplayCannotDoIsRefusedAndTheCaptureGoesOn) {
  Data pageable(4);
  Device* only = &gpu();
  const Memory out = on_device(Data(4));
  const Memory far = allocate(default_queue_of(gpu(1)), USMEM_KIND_DEVICE, 4);
  const Memory strange =
      allocate(*Queue::create(*Context::create({&only, 1}), gpu()), USMEM_KIND_DEVICE, 4);
  const auto kernel = make_ref<Kernel>(
      *make_ref<Program>(*queue, USMEM_BE_INTERMEDIATE, ".version 6.0 .entry none() {}"), "none");
  Event event;
  const Graph graph = captured([&] {
    EXPECT_TRUE(refused("source is pageable", [&] { copy_bytes(out, viewing(pageable), 4); }));
    EXPECT_TRUE(refused("destination is pageable", [&] { read(out); }));
    EXPECT_TRUE(refused("on cuda:gpu:1", [&] { copy_bytes(out, far, 4); }));
    EXPECT_TRUE(refused("another context", [&] { copy_bytes(out, strange, 4); }));
    const Array pairs[] = {bytes_of(out.slice(0, 2)), bytes_of(out.slice(2, 2))};
    const Array sources[] = {bytes_of(out.slice(2, 2)), bytes_of(viewing(pageable).slice(0, 2))};
    EXPECT_TRUE(refused("pageable", [&] { copy_many(pairs, sources, {}); }));
    EXPECT_TRUE(refused("graph capture", [&] { queue->wait(); }));
    EXPECT_TRUE(refused("graph capture", [&] { kernel->launch(*queue, {}, {{1}}); }));
    EXPECT_TRUE(refused("graph capture", [&] { Loan(*queue, 4, Loan::Rule::one_queue); }));
    event = fill_bytes_async(out, 5);
    EXPECT_TRUE(refused("only when the graph is replayed", [&] { event.wait(); }));
    EXPECT_TRUE(refused("replayed", [&] { new_queue()->barrier({&event, 1}); }));
  });
  EXPECT_EQ(fake_cuda::node_count(graph), 1);
  EXPECT_TRUE(event.is_complete());
  replay(graph);
  EXPECT_TRUE(same(read(out), Data(4, 5)));
}

TEST_F(CudaGraph, OverlappingCopiesAndBatchesKeepTheirMemoryAside) {
  const Memory row = on_device({1, 2, 3, 4});
  const Array both[] = {bytes_of(on_device({5})), bytes_of(holding(*queue, USMEM_KIND_HOST, {6}))};
  const Array swapped[] = {both[1], both[0]};
  const Graph graph = captured([&] {
    copy_bytes(row.slice(1, 3), row, 3);
    copy_many(both, swapped, {});
  });
  const Memory rivals[] = {on_device(Data(3)), on_device(Data(1)), on_device(Data(1))};
  for (int turn = 0; turn < 3; ++turn) replay(graph);
  EXPECT_TRUE(same(read(row), {1, 1, 1, 1}));
  EXPECT_TRUE(same(read(both[0].memory), {6}) && same(read(both[1].memory), {5}));
  for (const Memory& rival : rivals) EXPECT_TRUE(same(read(rival), Data(rival.nbytes)));
}

TEST_F(CudaGraph, BranchesOfOneCaptureFollowTheirOperandsAndEvents) {
  NativeStream branch = outside_stream();
  const Ref<Queue> side = adopt(branch);
  const Memory first = on_device(Data(2));
  const Memory second = on_device(Data(2));
  // A second view has a record of its own, so only the event orders the work on it.
  const Memory unrelated = view_address(*queue, second.address(), 2, false, {});
  const Graph graph = captured([&] {
    outside(0, [&] {
      cuda::NativeEvent fork = nullptr;
      driver.cuEventCreate(&fork, 0);
      driver.cuEventRecord(fork, stream);
      driver.cuStreamWaitEvent(branch, fork, 0);
    });
    fill_bytes(first, 4, queue.get());
    const Event copied = copy_bytes_async(second, first, 2, side.get());
    fill_bytes_async(unrelated.slice(0, 1), 9, queue.get(), {&copied, 1});
  });
  replay(graph);
  EXPECT_TRUE(same(read(second), {9, 4}));
}

TEST_F(CudaGraph, EachTableIsUploadedAtOnceAndKept) {
  Address tables[2];
  const Graph graph = captured([&] {
    CapturedCall call(*queue);
    for (const int index : {0, 1}) {
      tables[index] = captured_table(call, 8, [&](void* to) { std::memset(to, index + 1, 8); });
    }
  });
  const Memory rival = on_device(Data(8));
  EXPECT_EQ(fake_cuda::node_count(graph), 0);
  for (const int index : {0, 1}) {
    EXPECT_TRUE(same(read(view_address(*queue, tables[index], 8, false, {})), Data(8, index + 1)));
  }
}

TEST_F(CudaGraph, ABlockingStreamAndThePerThreadOneCanCapture) {
  for (NativeStream theirs : {outside_stream(0, 0), per_thread}) {
    const Memory out = holding(default_queue_of(gpu()), USMEM_KIND_DEVICE, Data(4));
    export_unordered(out);
    outside(0, [&] {
      fake_cuda::begin_capture(theirs);
      fill_bytes(out, 6, adopt(theirs).get());
      export_to_queue(out, *adopt(theirs));
      EXPECT_TRUE(refused("blocking stream", [&] { read(out); }));
      fake_cuda::replay(fake_cuda::end_capture(theirs), theirs);
      driver.cuStreamSynchronize(theirs);
    });
    EXPECT_TRUE(same(read(out), Data(4, 6)));
  }
}

TEST_F(CudaGraph, TheBackgroundThreadKeepsOffTheDefaultStream) {
  Queue& plain = default_queue_of(gpu());
  Pool& pool = pool_of(plain, USMEM_KIND_DEVICE);
  const size_t budget = pool.budget();
  pool.trim();
  const size_t reserved = pool.stats().reserved;
  std::optional<Loan> loan(std::in_place, plain, 40 * mib, Loan::Rule::one_queue);
  // Under this capture it could record no marker there, and would never get the block back.
  NativeStream blocking = outside_stream(0, 0);
  fake_cuda::begin_capture(blocking);
  pool.set_budget(0);
  loan.reset();
  EXPECT_TRUE(eventually([&] { return pool.stats().reserved <= reserved; }));
  fake_cuda::end_capture(blocking);
  pool.set_budget(budget);
}

// The stream is one that usmem has never heard of.
TEST_F(CudaGraph, ExportedMemoryIsReusedTrimmedAndDroppedDuringACapture) {
  Device* only = &gpu();
  Ref<Queue> own = Queue::create(*Context::create({&only, 1}), gpu());
  Pool& pool = pool_of(*own, USMEM_KIND_DEVICE);
  pool.set_budget(50 * mib);
  const auto drop_exported = [&] { export_unordered(allocate(*own, USMEM_KIND_DEVICE, 40 * mib)); };
  drop_exported();
  NativeStream unknown = outside_stream();
  fake_cuda::begin_capture(unknown);
  for (int turn = 0; turn < 5; ++turn) drop_exported();
  EXPECT_LE(pool.stats().reserved, 120 * mib);
  EXPECT_TRUE(eventually([&] { return pool.stats().reserved <= 50 * mib; }));
  std::thread([&] {
    const Data data = random_data(3 * mib, 3);
    EXPECT_TRUE(same(read(holding(*own, USMEM_KIND_DEVICE, data)), data));
    drop_exported();
    pool.trim();
  }).join();
  EXPECT_EQ(pool.stats().reserved, 0);
  drop_exported();
  own = nullptr;
  EXPECT_TRUE(eventually(release_ready));
  fake_cuda::end_capture(unknown);
}

}  // namespace
}  // namespace usm::testing

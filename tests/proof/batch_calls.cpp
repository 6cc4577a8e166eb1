// How many of a driver's calls a batch takes.
#include "copy/joining.hpp"
#include "copy/staging/buffers.hpp"
#include "proof/fault_kernels.hpp"
#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

class BatchCalls : public OnTestDevice {
 protected:
  BatchCalls() { install_test_compiler(); }

  struct Calls {
    size_t copies;
    size_t launches;
    size_t pointer_queries;
  };
  template <class Work>
  static Calls calls_in(const Work& work) {
    const auto now = [] {
      return Calls{testdev::call_count("copy"), testdev::call_count("launch"),
                   testdev::call_count("query_pointer")};
    };
    const Calls before = now();
    work();
    return {now().copies - before.copies, now().launches - before.launches,
            now().pointer_queries - before.pointer_queries};
  }
  static Array vector_of(const Memory& memory) {
    return view_array(memory, 0, dense_layout({static_cast<int64_t>(memory.nbytes)}, 1), {});
  }
};

TEST_F(BatchCalls, SeparateArraysCrossTheLinkTogetherAndShareLaunches) {
  constexpr size_t count = 200;
  std::vector<Data> data;
  std::vector<Data> back;
  for (size_t index = 0; index < count; ++index) {
    data.push_back(random_data(1 + index * 7 % 500, index));
    back.emplace_back(data.back().size());
  }
  std::array<std::vector<Array>, 4> stops;
  for (size_t index = 0; index < count; ++index) {
    stops[0].push_back(vector_of(viewing(data[index])));
    stops[1].push_back(vector_of(on(one, data[index].size())));
    stops[2].push_back(vector_of(on(one, data[index].size())));
    stops[3].push_back(vector_of(viewing(back[index])));
  }
  for (size_t stop = 1; stop < stops.size(); ++stop) {
    const Calls calls = calls_in([&] { copy_many(stops[stop], stops[stop - 1], {}); });
    EXPECT_EQ(calls.copies, stop == 2 ? 0U : 1U);
    // The least that a device takes as parameters holds 40 runs.
    EXPECT_EQ(calls.launches, count / 40);
    EXPECT_EQ(calls.pointer_queries, 0U);
  }
  EXPECT_EQ(back, data);
}

TEST_F(BatchCalls, NeighboursOnTheDeviceMerge) {
  constexpr int64_t count = 100;
  Data data = random_data(2048, 1);
  const Array vector = vector_of(viewing(data));
  const std::vector<const Array*> arrays(count, &vector);
  const Join join(Joining::stack, arrays, 0);
  for (const DType dtype : {DType{Scalar::uint8}, DType{Scalar::int16}}) {
    const int64_t size = dtype.itemsize();
    const Array out =
        allocate_array(*one, USMEM_KIND_DEVICE, dense_layout(join.shape(), size), dtype);
    const Calls calls = calls_in([&] { join.write(out, {}); });
    EXPECT_EQ(calls.copies, 1U);
    EXPECT_EQ(calls.launches, size == 1 ? 0U : 1U);
    Data expected(count * data.size() * size);
    for (size_t at = 0; at < count * data.size(); ++at)
      expected[at * size] = data[at % data.size()];
    EXPECT_TRUE(same(read(out.memory), expected));
  }
}

TEST_F(BatchCalls, WithoutRoomForScratchEachArrayCrossesByItself) {
  std::vector<Data> data;
  std::vector<Array> dsts;
  std::vector<Array> srcs;
  for (size_t size = 1; size < 9; ++size) data.push_back(random_data(size, size));
  for (Data& bytes : data) {
    srcs.push_back(vector_of(viewing(bytes)));
    dsts.push_back(vector_of(on(one, bytes.size())));
  }
  testdev::set_capacity(testdev::allocated_bytes() + staging_buffer_bytes);
  EXPECT_EQ(calls_in([&] { copy_many(dsts, srcs, {}); }).copies, data.size());
  for (size_t index = 0; index < data.size(); ++index)
    EXPECT_EQ(read(dsts[index].memory), data[index]);
}

TEST_F(BatchCalls, RunningOutOfMemoryAsideWritesNothingAndKeepsNothing) {
  std::vector<Array> ring;
  for (size_t index = 0; index < 4; ++index) {
    ring.push_back(vector_of(holding(*one, USMEM_KIND_DEVICE, random_data(300 * kib, index))));
  }
  const std::vector<Array> reversed(ring.rbegin(), ring.rend());
  pool().set_limit(pool().stats().reserved);
  const Memory rest = on(one, pool().stats().reserved - 6 * 300 * kib);
  const size_t used = pool().stats().in_use;
  EXPECT_TRUE(fails_with(USMEM_ERROR_OUT_OF_MEMORY, "", [&] { copy_many(ring, reversed, {}); }));
  EXPECT_EQ(pool().stats().in_use, used);
  for (size_t index = 0; index < ring.size(); ++index) {
    EXPECT_TRUE(same(read(ring[index].memory), random_data(300 * kib, index)));
  }
}

}  // namespace
}  // namespace usm::testing

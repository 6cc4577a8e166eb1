#include "conformance/placement.hpp"
#include "conformance/suite.hpp"
#include "copy/batch.hpp"
#include "copy/joining.hpp"

namespace usm::testing {
namespace {

Array batch_bytes(const Memory& memory, int64_t offset, int64_t count, int64_t stride = 1) {
  return view_array(memory, offset, {{count}, {stride}, 1}, {});
}

// Each pair has its own places, type and layouts. One copy at a time on the host is the reference.
void check_random_batch(const std::vector<Place>& places, size_t count, unsigned seed) {
  SCOPED_TRACE(concat(count, " pairs, seed ", seed));
  std::mt19937 random(seed);
  const std::array scalars{Scalar::uint8, Scalar::int16, Scalar::int32, Scalar::int64};
  const bool converts = seed % 3 == 0;
  const CastOptions options{converts ? Casting::unsafe : Casting::no};
  std::vector<Data> kept;
  kept.reserve(2 * count);
  std::vector<Data> expected;
  std::vector<Array> dsts;
  std::vector<Array> srcs;
  for (size_t index = 0; index < count; ++index) {
    Dims shape(random() % 4);
    for (int64_t& extent : shape) extent = random() % 16 == 0 ? 0 : 1 + random() % 9;
    const DType to{scalars[random() % scalars.size()]};
    const DType from{converts ? scalars[random() % scalars.size()] : to.scalar};
    const GuardedView dst = random_view(shape, to.itemsize(), false, random);
    const GuardedView src = random_view(shape, from.itemsize(), true, random);
    Data& before = kept.emplace_back(random_data(dst.bytes, random()));
    Data& source = kept.emplace_back(random_data(src.bytes, random()));
    convert(array_at({}, expected.emplace_back(before), dst, to), array_at({}, source, src, from),
            options);
    dsts.push_back(array_at(places[random() % places.size()], before, dst, to));
    srcs.push_back(array_at(places[random() % places.size()], source, src, from));
  }
  if (seed % 2 == 0) {
    copy_many(dsts, srcs, options);
  } else {
    copy_many_async(dsts, srcs, options).wait();
  }
  for (size_t index = 0; index < count; ++index) {
    ASSERT_TRUE(same(read(dsts[index].memory), expected[index])) << "pair " << index;
  }
}

TEST_P(Conformance, ABatchMovesEachPairBetweenAnyPlaces) {
  const Ref<Queue> elsewhere = queue_in_new_context();
  std::vector<Place> places{{}, {elsewhere.get(), USMEM_KIND_DEVICE}};
  for (const usmem_kind kind : kinds()) places.push_back({&queue(), kind});
  for (unsigned seed = 0; seed < 4; ++seed) check_random_batch(places, 24, seed);
}

TEST_P(Conformance, ABatchReadsEverySourceBeforeItWrites) {
  constexpr int64_t count = 40;
  constexpr int64_t size = 100;
  for (const usmem_kind kind : kinds()) {
    Data data = random_data(count * size, 1);
    const Memory memory = holding(queue(), kind, data);
    std::vector<Array> dsts;
    std::vector<Array> srcs;
    for (int64_t index = 0; index < count; ++index) {
      dsts.push_back(batch_bytes(memory, index * size, size));
      srcs.push_back(batch_bytes(memory, (index + 1) % count * size, size));
    }
    copy_many(dsts, srcs, {});
    copy_many_async(dsts, srcs, {});
    std::rotate(data.begin(), data.begin() + 2 * size, data.end());
    EXPECT_TRUE(same(read(memory), data)) << kind_name(kind);
  }
}

TEST_P(Conformance, ABatchWhoseDestinationsShareBytesWritesNothing) {
  const Data before = random_data(64, 1);
  const Memory memory = holding(queue(), USMEM_KIND_DEVICE, before);
  const Array source = batch_bytes(holding(queue(), USMEM_KIND_DEVICE, random_data(8, 2)), 0, 8);
  const std::vector<Array> srcs(3, source);
  std::vector<Array> dsts{batch_bytes(memory, 0, 8, 4), batch_bytes(memory, 1, 8, 4),
                          batch_bytes(memory, 28, 8, 2)};
  try {
    copy_many(dsts, srcs, {});
    ADD_FAILURE() << "the batch was accepted";
  } catch (const ItemError& error) {
    EXPECT_EQ(error.position(), 2U);
    EXPECT_EQ(error.status(), USMEM_ERROR_INVALID_VALUE);
  }
  EXPECT_TRUE(same(read(memory), before));
  dsts[2] = batch_bytes(memory, 30, 8, 2);
  EXPECT_NO_THROW(copy_many(dsts, srcs, {}));
}

TEST_P(Conformance, StackingPutsEachArrayAtItsIndex) {
  constexpr int64_t count = 9;
  const int64_t size = static_cast<int64_t>(large()) / count / 8 + 3;
  std::vector<Data> rows;
  std::vector<Array> arrays;
  std::vector<const Array*> pointers;
  for (int64_t index = 0; index < count; ++index) rows.push_back(random_data(size, index));
  for (Data& row : rows) {
    const bool is_on_device = arrays.size() % 4 == 3;
    arrays.push_back(batch_bytes(
        is_on_device ? holding(queue(), USMEM_KIND_DEVICE, row) : viewing(row), 0, size));
  }
  pointers.reserve(arrays.size());
  for (const Array& array : arrays) pointers.push_back(&array);
  for (const int64_t axis : {0, -1}) {
    const Join join(Joining::stack, pointers, axis);
    const Array out = allocate_array(queue(), USMEM_KIND_DEVICE, dense_layout(join.shape(), 1), {});
    join.write(out, {});
    Data expected(count * size);
    for (int64_t index = 0; index < count * size; ++index) {
      expected[index] =
          axis == 0 ? rows[index / size][index % size] : rows[index % count][index / count];
    }
    EXPECT_TRUE(same(read(out.memory), expected)) << "axis " << axis;
  }
}

}  // namespace
}  // namespace usm::testing

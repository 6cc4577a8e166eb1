#include "conformance/placement.hpp"
#include "conformance/suite.hpp"
#include "copy/cast_options.hpp"
#include "support/file_regions.hpp"

namespace usm::testing {
namespace {

// To the place and back to another file. The same copies in host memory are the reference.
void check_through_file(const Place& place, const Dims& shape, unsigned seed) {
  SCOPED_TRACE(concat("kind ", place.kind, ", shape ", to_string(shape), ", seed ", seed));
  std::mt19937 random(seed);
  const std::array scalars{Scalar::uint8, Scalar::int16, Scalar::int32};
  const Scalar scalar = scalars[random() % scalars.size()];
  const DType stored{scalar, scalar != Scalar::uint8 && random() % 3 == 0};
  const DType held{seed % 2 == 0 ? scalar : scalars[random() % scalars.size()]};
  const CastOptions options{Casting::unsafe};
  const GuardedView first = random_view(shape, stored.itemsize(), true, random);
  const GuardedView middle = random_view(shape, held.itemsize(), false, random);
  const GuardedView last = random_view(shape, stored.itemsize(), false, random);
  Data source = random_data(first.bytes, random());
  Data between = random_data(middle.bytes, random());
  Data sink = random_data(last.bytes, random());
  const TemporaryFile source_file(source);
  const TemporaryFile sink_file(sink);
  Data before = between;
  const Array array = array_at(place, before, middle, held);

  convert_async(array, region_in(source_file, first.offset, first.layout, stored), options);
  convert(region_in(sink_file, last.offset, last.layout, stored), array, options);

  convert(array_at({}, between, middle, held), array_at({}, source, first, stored), options);
  convert(array_at({}, sink, last, stored), array_at({}, between, middle, held), options);
  EXPECT_TRUE(same(read(array.memory), between));
  EXPECT_TRUE(same(sink_file.bytes(), sink));
}

TEST_P(Conformance, AFileIsASourceAndADestinationInAnyLayoutAndType) {
  const auto rows = static_cast<int64_t>(large() / 8 / 1100);
  for (const usmem_kind kind : kinds()) {
    for (unsigned seed = 0; seed < 6; ++seed) check_through_file({&queue(), kind}, {5, 3, 7}, seed);
  }
  for (unsigned seed = 0; seed < 2; ++seed) {
    check_through_file({&queue(), USMEM_KIND_DEVICE}, {rows, 1100}, seed);
  }
}

TEST_P(Conformance, ACopyWithAFileFollowsQueuedWorkAndIsDoneWhenItReturns) {
  const Ref<Queue> other = new_queue();
  const Layout layout = dense_layout({4096}, 1);
  const Array array = allocate_array(queue(), USMEM_KIND_DEVICE, layout, {});
  const TemporaryFile written;
  fill_bytes_async(array.memory, 7, other.get());
  copy_async(region_in(written, 0, layout), array);
  EXPECT_TRUE(same(written.bytes(), Data(4096, 7)));
  fill_bytes_async(array.memory, 8, other.get());
  copy_async(array, region_in(TemporaryFile(Data(4096, 9)), 0, layout));
  EXPECT_TRUE(same(read(array.memory), Data(4096, 9)));
}

}  // namespace
}  // namespace usm::testing

#include "conformance/placement.hpp"
#include "conformance/suite.hpp"
#include "copy/device/copy_kernels.hpp"
#include "copy/take.hpp"
#include "support/file_regions.hpp"

namespace usm::testing {
namespace {

// The elements at one index of an axis.
Array row_of(Array array, size_t axis, int64_t index) {
  array.offset += index * array.layout.strides[axis];
  array.layout.shape.erase(axis);
  array.layout.strides.erase(axis);
  return array;
}

// A place without a queue, but with a kind, is a file.
class RowOperand {
 public:
  RowOperand(const Place& place, Data data, const GuardedView& view, DType dtype)
      : expected_(data), data_(std::move(data)), model(array_at({}, expected_, view, dtype)) {
    if (place.queue == nullptr && place.kind != USMEM_KIND_UNKNOWN) {
      array = region_in(file_.emplace(data_), view.offset, view.layout, dtype);
    } else {
      array = array_at(place, data_, view, dtype);
    }
  }

  ::testing::AssertionResult is_as_modelled() const {
    return same(file_ ? file_->bytes() : read(array.memory), expected_);
  }

 private:
  Data expected_;
  Data data_;
  std::optional<TemporaryFile> file_;

 public:
  const Array model;  // on the host
  Array array;
};

// One copy for each index, on the host, is the reference. Guards lie around every operand.
void check_random_rows(const std::vector<Place>& places, bool puts, int64_t count, unsigned seed) {
  SCOPED_TRACE(concat(puts ? "put " : "take ", count, " rows, seed ", seed));
  std::mt19937 random(seed);
  const auto any_place = [&] { return places[random() % places.size()]; };
  Dims shape(1 + random() % 3);
  for (int64_t& extent : shape) extent = 1 + random() % (count > 100 ? 4 : 9);
  const size_t axis = random() % shape.size();
  const int64_t extent = shape[axis] = 1 + random() % 100;
  Dims rows_shape = shape;
  rows_shape[axis] = count;

  std::vector<int64_t> chosen(count);
  for (int64_t& index : chosen) index = static_cast<int64_t>(random() % (2 * extent)) - extent;
  const DType index_type{random() % 2 ? Scalar::int16 : Scalar::int64, random() % 4 == 0};
  const GuardedView index_view = random_view({count}, index_type.itemsize(), false, random);
  Data index_bytes(index_view.bytes);
  convert(array_at({}, index_bytes, index_view, index_type),
          view_array(view_host(chosen.data(), count * 8, true, {}), 0, dense_layout({count}, 8),
                     {Scalar::int64}),
          {Casting::unsafe});
  const RowOperand indices(any_place(), index_bytes, index_view, index_type);

  const bool converts = seed % 4 == 0;
  const auto operand = [&](const Dims& own, bool is_source) {
    const DType dtype{converts && is_source ? Scalar::int16 : Scalar::int32};
    const GuardedView view = random_view(own, dtype.itemsize(), is_source, random);
    return std::make_unique<RowOperand>(any_place(), random_data(view.bytes, random()), view,
                                        dtype);
  };
  const auto table = operand(shape, !puts);
  const auto rows = operand(rows_shape, puts);
  const CastOptions options{converts ? Casting::unsafe : Casting::no};
  for (int64_t position = 0; position < count; ++position) {
    const Array in_table = row_of(table->model, axis, (chosen[position] + extent) % extent);
    const Array in_rows = row_of(rows->model, axis, position);
    convert(puts ? in_table : in_rows, puts ? in_rows : in_table, options);
  }
  if (puts) {
    put(table->array, indices.array, rows->array, static_cast<int64_t>(axis), options);
  } else {
    take(rows->array, table->array, indices.array, static_cast<int64_t>(axis), options);
  }
  EXPECT_TRUE(table->is_as_modelled());
  EXPECT_TRUE(rows->is_as_modelled());
  EXPECT_TRUE(indices.is_as_modelled());
}

TEST_P(Conformance, RowsAreTakenAndPutBetweenAnyPlaces) {
  const Ref<Queue> elsewhere = queue_in_new_context();
  std::vector<Place> places{{}, {nullptr, USMEM_KIND_HOST}, {elsewhere.get(), USMEM_KIND_DEVICE}};
  for (const usmem_kind kind : kinds()) places.push_back({&queue(), kind});
  // Most cases are another kernel to compile.
  const bool compiles = copy_kernels_of(queue().context(), device()).available();
  for (unsigned seed = 0; seed < (compiles ? 10 : 100); ++seed)
    check_random_rows(places, seed % 3 == 0, 1 + seed * 7 % 60, seed);
}

// Enough indices for the device to check them, and to resolve their repeats.
TEST_P(Conformance, ManyRowsAreTakenAndPutWithinTheDevice) {
  for (const bool puts : {false, true}) {
    check_random_rows({{&queue(), USMEM_KIND_DEVICE}}, puts, 9000, 1);
  }
}

TEST_P(Conformance, AnIndexOutOfRangeIsFoundAmongMany) {
  std::vector<int32_t> chosen(9000, -4);
  chosen[8999] = 4;
  const Array on_host = view_array(view_host(chosen.data(), chosen.size() * 4, true, {}), 0,
                                   dense_layout({9000}, 4), {Scalar::int32});
  const Data before = random_data(9004, 1);
  const Memory memory = holding(queue(), USMEM_KIND_DEVICE, before);
  const Array table = view_array(memory, 0, dense_layout({4}, 1), {});
  const Array rows = view_array(memory, 4, dense_layout({9000}, 1), {});
  for (const Array& indices : {on_host, clone(on_host, queue(), USMEM_KIND_DEVICE)}) {
    constexpr std::string_view words = "index 4 is out of bounds for axis 0 with size 4";
    EXPECT_TRUE(
        fails_with(USMEM_ERROR_OUT_OF_BOUNDS, words, [&] { take(rows, table, indices, 0); }));
    EXPECT_TRUE(
        fails_with(USMEM_ERROR_OUT_OF_BOUNDS, words, [&] { put(table, indices, rows, 0); }));
  }
  EXPECT_TRUE(same(read(memory), before));
}

}  // namespace
}  // namespace usm::testing

#include "fixture.hpp"

namespace capi_test {
namespace {

using Rows = std::vector<int32_t>;

// The numbers first, first + step and so on, in another type.
Array evenly_spaced(const Queue& queue, int64_t count, double first, double step,
                    usmem_dtype dtype) {
  return uploaded(queue, {count}).astype(dtype, {.scale = {step}, .bias = {first}});
}

TEST_P(OnDevice, RowsAreTakenAndPut) {
  const Array table = uploaded(queue, {3, 2});
  const Array backwards = evenly_spaced(queue, 2, -1, -2, USMEM_INT8);
  EXPECT_EQ(values_of(take(table, backwards)), (Rows{4, 5, 0, 1}));
  const Array columns = take(table, evenly_spaced(queue, 3, 1, -1, USMEM_INT64), -1);
  EXPECT_EQ(columns.shape(), (Dims{3, 3}));
  EXPECT_EQ(values_of(columns), (Rows{1, 0, 1, 3, 2, 3, 5, 4, 5}));

  const Array out = uploaded(queue, {2, 2});
  take_into(out, table.astype(USMEM_FLOAT32), backwards, 0, {.scale = {10, -1}, .axis = -1});
  EXPECT_EQ(values_of(out), (Rows{40, -5, 0, -1}));
  take_into(out, table.astype(USMEM_UINT8), backwards);
  EXPECT_EQ(values_of(out), (Rows{4, 5, 0, 1}));

  put(table, evenly_spaced(queue, 2, 1, 0, USMEM_UINT16), out);
  EXPECT_EQ(values_of(table), (Rows{0, 1, 0, 1, 4, 5}));
  put(table, backwards, uploaded(queue, {2}), 0, {.bias = {70, 80}, .axis = 1});
  EXPECT_EQ(values_of(table), (Rows{70, 81, 0, 1, 70, 81}));
}

TEST_P(OnDevice, BadRowsAreRefusedAndNothingIsWritten) {
  const Array table = uploaded(queue, {3, 2});
  const Array out = uploaded(queue, {2, 2});
  const Array good = evenly_spaced(queue, 2, 2, -1, USMEM_INT32);
  const Array beyond = evenly_spaced(queue, 2, 2, 1, USMEM_INT32);
  const auto refuses = [](usmem_status status, const char* words, const auto& call) {
    return status_of(call) == status && last_error_has(words);
  };
  constexpr usmem_status bounds = USMEM_ERROR_OUT_OF_BOUNDS;
  constexpr usmem_status type = USMEM_ERROR_INVALID_TYPE;
  constexpr usmem_status value = USMEM_ERROR_INVALID_VALUE;
  EXPECT_TRUE(refuses(bounds, "index 3", [&] { take_into(out, table, beyond); }));
  EXPECT_TRUE(refuses(bounds, "index 3", [&] { put(table, beyond, out); }));
  EXPECT_TRUE(refuses(bounds, "axis 2", [&] { take(table, good, 2); }));
  EXPECT_TRUE(refuses(type, "mask", [&] { take(table, good.astype(USMEM_BOOL)); }));
  EXPECT_TRUE(refuses(type, "int8", [&] { put(table, good, out.astype(USMEM_INT8)); }));
  EXPECT_TRUE(refuses(value, "give (2, 2)", [&] { take_into(table, table, good); }));
  EXPECT_TRUE(refuses(value, "broadcast", [&] { put(table, good, table); }));
  EXPECT_TRUE(refuses(value, "'indices'", [&] { take(table, {}); }));
  EXPECT_EQ(usmem_array_take(table.get(), good.get(), 0, nullptr, USMEM_KIND_DEVICE, nullptr),
            value);
  EXPECT_EQ(values_of(table), counting<int32_t>(6));
  EXPECT_EQ(values_of(out), counting<int32_t>(4));
}

}  // namespace
}  // namespace capi_test

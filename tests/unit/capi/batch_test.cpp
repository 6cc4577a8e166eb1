#include "fixture.hpp"

namespace capi_test {
namespace {

using Integers = std::vector<int32_t>;

TEST_P(OnDevice, ABatchSwapsAndConverts) {
  const Array low = uploaded(queue, {3});
  const Array high = low.astype(USMEM_INT32, {.bias = {10}});
  copy_many({low, high}, {high, low});
  EXPECT_EQ(values_of(low), (Integers{10, 11, 12}));
  EXPECT_EQ(values_of(high), (Integers{0, 1, 2}));

  const Array wide = low.astype(USMEM_INT64, {.scale = {2e8}});
  const Event first = copy_many_async({high}, {low});
  copy_many_async({low}, {wide}, {.casting = Casting::unsafe, .saturate = true}, queue, {first})
      .wait();
  EXPECT_EQ(values_of(high), (Integers{10, 11, 12}));
  EXPECT_EQ(values_of(low), (Integers{2000000000, INT32_MAX, INT32_MAX}));
  EXPECT_EQ(usmem_array_copy_many(nullptr, nullptr, 0, nullptr, nullptr), USMEM_OK);
}

TEST_P(OnDevice, ArraysAreStackedAndConcatenated) {
  const Array low = uploaded(queue, {3});
  const Array high = low.astype(USMEM_INT32, {.bias = {10}});
  const Array columns = stack({low, high}, -1);
  EXPECT_EQ(columns.shape(), (Dims{3, 2}));
  EXPECT_EQ(values_of(columns), (Integers{0, 10, 1, 11, 2, 12}));
  EXPECT_EQ(values_of(concat({high, uploaded(queue, {1})})), (Integers{10, 11, 12, 0}));

  stack_into(columns.permute({1, 0}), {high, low.astype(USMEM_FLOAT32)}, 0, {.scale = {2, -1}});
  EXPECT_EQ(values_of(columns), (Integers{20, 0, 22, -1, 24, -2}));
  concat_into(low, {uploaded(queue, {2}), uploaded(queue, {1})}, 0, {.bias = {5, 6, 7}});
  EXPECT_EQ(values_of(low), (Integers{5, 7, 7}));
}

TEST_P(OnDevice, ABadBatchNamesThePositionAndWritesNothing) {
  const Array dst = uploaded(queue, {3});
  const Array other = uploaded(queue, {3});
  const Array src = dst.astype(USMEM_INT32, {.bias = {9}});
  const auto refuses = [](usmem_status status, const char* words, const auto& call) {
    return status_of(call) == status && last_error_has(words);
  };
  constexpr usmem_status value = USMEM_ERROR_INVALID_VALUE;
  EXPECT_TRUE(refuses(value, "pair 1", [&] { copy_many({dst, dst}, {src, src}); }));
  EXPECT_TRUE(refuses(value, "'srcs[1]' is null", [&] { copy_many({dst, other}, {src, {}}); }));
  EXPECT_TRUE(refuses(value, "no 'scale'", [&] { copy_many({dst}, {src}, {.scale = {1, 2, 3}}); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_TYPE, "pair 1", [&] {
    copy_many({dst, other}, {src, src.astype(USMEM_INT8)});
  }));
  EXPECT_TRUE(refuses(value, "array 1", [&] { stack({src, uploaded(queue, {2})}); }));
  EXPECT_TRUE(refuses(value, "shape (6,)", [&] { concat_into(dst, {src, src}); }));
  EXPECT_TRUE(refuses(value, "no arrays", [&] { stack({}); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_OUT_OF_BOUNDS, "axis 2", [&] { stack({src}, 2); }));
  EXPECT_EQ(status_of([&] { copy_many({dst}, {src, src}); }), value);
  EXPECT_EQ(usmem_array_copy_many(nullptr, nullptr, 1, nullptr, nullptr), value);
  EXPECT_EQ(values_of(dst), counting<int32_t>(3));
}

}  // namespace
}  // namespace capi_test

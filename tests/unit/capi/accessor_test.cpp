#include <cstdio>

#include "fixture.hpp"

namespace capi_test {

using Matrix = Accessor<int32_t, 2>;
static_assert(std::is_invocable_v<Matrix, int, size_t> && !std::is_invocable_v<Matrix, int> &&
              !std::is_invocable_v<Matrix, int, double>);
static_assert(std::is_same_v<std::invoke_result_t<Accessor<const float, 1>, int>, const float&>);

TEST_P(OnDevice, AnAccessorFollowsAnyStrides) {
  const Array array = uploaded(queue, {2, 3}).clone(queue, Kind::shared);
  const Matrix turned = array.slice(1, 2, 2, -2).permute({1, 0}).accessor<int32_t, 2>();
  EXPECT_EQ(turned.shape(), (std::array<int64_t, 2>{2, 2}));
  EXPECT_EQ(turned.strides(), (std::array<int64_t, 2>{-8, 12}));
  EXPECT_EQ((std::array{turned(0, 0), turned(0, 1U), turned(size_t{1}, 0), turned.at(1, 1)}),
            (std::array{2, 5, 0, 3}));
  turned(1, 1) = -7;
  EXPECT_EQ(values_of(array), (std::vector{0, 1, 2, -7, 4, 5}));

  const auto scalar = Array::view(array.memory(), USMEM_INT32, {}, {}, 16).accessor<int32_t, 0>();
  EXPECT_EQ(scalar(), 4);
  EXPECT_EQ(scalar.at(), 4);
}

TEST_P(OnDevice, AnAccessorWaitsForPendingWorkAndHoldsItsMemory) {
  constexpr int64_t count = 1 << 20;
  const Array source = uploaded(queue, {count});
  const auto values = [&] {
    const Array array(queue, USMEM_INT32, {count}, Kind::host);
    array.fill(0);
    copy_async(array, source);
    return array.accessor<const int32_t, 1>();
  }();
  EXPECT_EQ(values(count - 1), count - 1);
  EXPECT_GE(Pool(queue, Kind::host).info().in_use, size_t{4 * count});
}

TEST(Accessors, AtChecksEachIndex) {
  std::array<int32_t, 6> values{};
  const Array array = Array::wrap({}, values.data(), {2, 3});
  const Matrix matrix = array.accessor<int32_t, 2>();
  EXPECT_EQ(&matrix.at(1, 2), &values[5]);
  constexpr usmem_status bounds = USMEM_ERROR_OUT_OF_BOUNDS;
  EXPECT_TRUE(refuses(bounds, "index 3 is out of bounds for axis 1 of shape (2, 3)",
                      [&] { matrix.at(0, 3); }));
  EXPECT_TRUE(refuses(bounds, "index 2 is out of bounds for axis 0", [&] { matrix.at(2, 0); }));
  EXPECT_TRUE(refuses(bounds, "index -1 ", [&] { matrix.at(1, -1); }));
  EXPECT_TRUE(refuses(bounds, "index 18446744073709551615 ", [&] { matrix.at(UINT64_MAX, 0); }));
  const Matrix empty = array.slice(0, 0, 0).accessor<int32_t, 2>();
  EXPECT_TRUE(refuses(bounds, "shape (0, 3)", [&] { empty.at(0, 0); }));
}

TEST(Accessors, TypeRankAndWritabilityAreChecked) {
  const std::array<int32_t, 2> values{4, 5};
  const Array array = Array::wrap({}, values.data(), {2});
  EXPECT_EQ((array.accessor<const int32_t, 1>()(1)), 5);
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_TYPE, "array of int32 as bfloat16",
                      [&] { array.accessor<const BFloat16, 1>(); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_TYPE, "array of byte-swapped int32 as int32", [&] {
    array.reinterpret(USMEM_INT32 | USMEM_SWAPPED).accessor<const int32_t, 1>();
  }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "rank 2 cannot index an array of shape (2,)",
                      [&] { array.accessor<const int32_t, 2>(); }));
  EXPECT_TRUE(
      refuses(USMEM_ERROR_INVALID_VALUE, "read-only", [&] { array.accessor<int32_t, 1>(); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "null", [] { Array().accessor<int32_t, 1>(); }));
}

TEST(Accessors, EveryElementMustBeAligned) {
  const Memory memory(Queue::get_default(Device("builtin")), 64);
  const auto access = [&](int64_t extent, int64_t stride, int64_t offset) {
    Array::view(memory, USMEM_FLOAT32, {extent}, {stride}, offset).accessor<float, 1>();
  };
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "aligned for float32", [&] { access(2, 4, 2); }));
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "byte strides (6,)", [&] { access(2, 6, 0); }));
  EXPECT_NO_THROW(access(1, 6, 0));
  EXPECT_NO_THROW(access(0, 4, 2));
}

TEST(Accessors, TheHostMustReachTheMemory) {
  const Array on_device(Queue::get_default(Device("test:accelerator:0")), USMEM_INT32, {2});
  EXPECT_TRUE(refuses(USMEM_ERROR_UNSUPPORTED, "host cannot touch",
                      [&] { on_device.accessor<int32_t, 1>(); }));

  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(
      std::tmpfile(), [](std::FILE* open) { std::fclose(open); });
  const Array stored = Array::from_file(fileno(file.get()), 0, USMEM_INT32, {2});
  EXPECT_TRUE(refuses(USMEM_ERROR_INVALID_VALUE, "region of a file",
                      [&] { stored.accessor<int32_t, 1>(); }));
  EXPECT_TRUE(
      refuses(USMEM_ERROR_INVALID_VALUE, "region of a file", [&] { stored.span<int32_t>(); }));
}

}  // namespace capi_test

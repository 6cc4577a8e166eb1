#include "fixture.hpp"

namespace capi_test {
namespace {

template <class T>
std::vector<T> elements_of(const Array& array) {
  std::vector<T> values(array.size());
  copy(Array::wrap({}, values.data(), array.shape()), array);
  return values;
}

TEST_P(OnDevice, ConversionsCastScaleAndShift) {
  const Array counted = uploaded(queue, {2, 3});
  const Array floats(queue, USMEM_FLOAT32, {2, 3});
  convert(floats, counted, {.casting = Casting::same_kind});
  EXPECT_EQ(elements_of<float>(floats), (std::vector<float>{0, 1, 2, 3, 4, 5}));
  convert(floats, counted, {.scale = {1, 10, 100}, .bias = {0.5}, .axis = -1});
  EXPECT_EQ(elements_of<float>(floats), (std::vector<float>{0.5, 10.5, 200.5, 3.5, 40.5, 500.5}));
  // The lists are gone before the work runs.
  convert_async(floats, counted, {.bias = {0, -3}});
  EXPECT_EQ(elements_of<float>(floats), (std::vector<float>{0, 1, 2, 0, 1, 2}));
}

TEST_P(OnDevice, AstypeMakesANewArray) {
  const Array hundreds = uploaded(queue, {4}).astype(USMEM_INT16, {.scale = {100}});
  EXPECT_EQ(elements_of<uint8_t>(hundreds.astype(USMEM_UINT8)),
            (std::vector<uint8_t>{0, 100, 200, 44}));
  EXPECT_EQ(elements_of<uint8_t>(hundreds.astype(USMEM_UINT8, {.saturate = true})),
            (std::vector<uint8_t>{0, 100, 200, 255}));
  EXPECT_EQ(elements_of<uint16_t>(hundreds.astype(USMEM_BFLOAT16).reinterpret(USMEM_UINT16)),
            (std::vector<uint16_t>{0, 0x42c8, 0x4348, 0x4396}));
  const Array turned = uploaded(queue, {2, 3}).permute({1, 0});
  EXPECT_EQ(turned.astype(USMEM_INT64).strides(), (Dims{16, 8}));
  EXPECT_EQ(turned.astype(USMEM_INT64, {}, {}, Kind::host, USMEM_ORDER_KEEP).strides(),
            (Dims{8, 24}));
}

TEST_P(OnDevice, ABadConversionSaysWhyAndWritesNothing) {
  const Array dst = uploaded(queue, {2, 3});
  const Array src = dst.astype(USMEM_FLOAT64, {.bias = {9}});
  const auto refusal = [&](const Conversion& conversion) {
    return status_of([&] { convert(dst, src, conversion); });
  };
  EXPECT_EQ(refusal({.casting = Casting::same_kind}), USMEM_ERROR_INVALID_TYPE);
  EXPECT_TRUE(last_error_has("float64 into int32") && last_error_has("casting='unsafe'"));
  EXPECT_EQ(refusal({.scale = {1, 2, 3}}), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(refusal({.bias = {1, 2}, .axis = 2}), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(refusal({.bias = {1, 2}, .axis = INT64_MIN}), USMEM_ERROR_INVALID_VALUE);

  const auto status = [&](const usmem_conversion& conversion) {
    return usmem_array_convert(dst.get(), src.get(), &conversion, nullptr);
  };
  constexpr size_t size = sizeof(usmem_conversion);
  const double one = 1;
  EXPECT_EQ(usmem_array_convert(dst.get(), src.get(), nullptr, nullptr), USMEM_ERROR_INVALID_TYPE);
  EXPECT_EQ(status({.casting = USMEM_CASTING_UNSAFE}), USMEM_ERROR_INVALID_VALUE);
  EXPECT_TRUE(last_error_has("'size' is 0"));
  EXPECT_EQ(status({.size = size, .casting = 4}), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status({.size = size, .scale_count = 1}), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status({.size = size, .scale = &one, .scale_count = SIZE_MAX}),
            USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(values_of(dst), counting<int32_t>(6));
}

TEST_P(OnDevice, ALargerConversionStructWorksUnlessItAsksForMore) {
  struct {
    usmem_conversion known;
    int64_t later;
  } grown{{.size = sizeof grown, .casting = USMEM_CASTING_SAFE}, 0};
  const Array src = uploaded(queue, {3});
  const Array dst(queue, USMEM_INT64, {3});
  EXPECT_EQ(usmem_array_convert(dst.get(), src.get(), &grown.known, nullptr), USMEM_OK);
  EXPECT_EQ(elements_of<int64_t>(dst), counting<int64_t>(3));
  grown.later = 1;
  EXPECT_EQ(usmem_array_convert(dst.get(), src.get(), &grown.known, nullptr),
            USMEM_ERROR_UNSUPPORTED);
}

}  // namespace
}  // namespace capi_test

#include "layout/layout.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "layout/dtype.hpp"
#include "random_copy.hpp"

namespace usm::testing {
namespace {

template <class Action>
bool refuses_with(const char* words, Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.status() == USMEM_ERROR_INVALID_VALUE && std::strstr(error.what(), words);
  }
  return false;
}

// Of every element, with the last axis fastest.
std::vector<int64_t> element_offsets(const Layout& layout) {
  std::vector<int64_t> offsets(layout.count());
  for (int64_t flat = 0; flat < layout.count(); ++flat) {
    int64_t rest = flat;
    for (size_t axis = layout.rank(); axis-- > 0; rest /= layout.shape[axis]) {
      offsets[flat] += rest % layout.shape[axis] * layout.strides[axis];
    }
  }
  return offsets;
}

Layout with_axes_reversed(Layout layout) {
  std::reverse(layout.shape.begin(), layout.shape.end());
  std::reverse(layout.strides.begin(), layout.strides.end());
  return layout;
}

TEST(DType, EverySpellingReadsBack) {
  for (int index = 0; index < scalar_count; ++index) {
    const auto scalar = static_cast<Scalar>(index);
    EXPECT_EQ(scalar_from_name(scalar_name(scalar)), scalar);
    for (const DType dtype : {DType{scalar}, DType{scalar, DType{scalar}.itemsize() > 1}}) {
      if (scalar < Scalar::bfloat16) {
        EXPECT_EQ(parse_typestr(typestr_of(dtype).value()), dtype);
        EXPECT_EQ(parse_buffer_format(buffer_format_of(dtype)), dtype);
      } else {
        EXPECT_FALSE(typestr_of(dtype) || buffer_format_of(dtype));
      }
    }
  }
}

TEST(DType, FollowsTheProtocols) {
  EXPECT_EQ(typestr_of({Scalar::float32}), "<f4");
  EXPECT_EQ(typestr_of({Scalar::boolean}), "|b1");
  EXPECT_STREQ(buffer_format_of({Scalar::complex128, true}), ">Zd");
  EXPECT_EQ(parse_typestr(">u1"), DType{Scalar::uint8});
  EXPECT_EQ(parse_buffer_format("=l"), DType{Scalar::int32});
  EXPECT_EQ(parse_buffer_format("!Q"), (DType{Scalar::uint64, true}));
  EXPECT_EQ(DType{Scalar::complex64}.swap_unit(), 4);
  for (const char* text : {"", "<", "<f3", "O", "<U4", "f44", "T{f}", "2f"}) {
    EXPECT_FALSE(parse_typestr(text) || parse_buffer_format(text)) << text;
  }
}

TEST(Layout, RefusesWhatCannotExist) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  EXPECT_TRUE(refuses_with("'shape'", [] { dense_layout({3, -1}, 1); }));
  EXPECT_TRUE(refuses_with("'shape'", [] { dense_layout({1LL << 32, 1LL << 32}, 1); }));
  EXPECT_TRUE(refuses_with("'shape'", [] { dense_layout({most}, 2); }));
  EXPECT_TRUE(refuses_with("'shape'", [] { dense_layout(Dims(max_rank + 1, 1), 1); }));
  EXPECT_TRUE(refuses_with("'strides'", [] { checked_extent({{2, 2}, {1}, 1}); }));
  EXPECT_TRUE(refuses_with("'strides'", [] { checked_extent({{2}, {-most - 1}, 1}); }));
  EXPECT_TRUE(refuses_with("'strides'", [] { checked_extent({{2, 2}, {most / 2, -most}, 1}); }));
}

TEST(Layout, ExtentAndContiguity) {
  const Extent extent = checked_extent({{4, 5}, {-20, 4}, 4});
  EXPECT_EQ(extent.begin, -60);
  EXPECT_EQ(extent.end, 20);
  EXPECT_EQ(checked_extent({{4, 0}, {-20, 4}, 4}).size(), 0);
  EXPECT_TRUE(is_c_contiguous({{4, 1, 5}, {20, 777, 4}, 4}));
  EXPECT_FALSE(is_f_contiguous({{4, 5}, {20, 4}, 4}));
  EXPECT_TRUE(is_f_contiguous({{4, 0}, {3, 3}, 4}));
}

TEST(Layout, DenseLikeHasNumPysOrders) {
  const Layout mixed{{2, 3, 4}, {-64, 256, 8}, 4};
  EXPECT_EQ(dense_like(mixed, Order::keep).strides, (Dims{16, 32, 4}));
  EXPECT_EQ(dense_like(mixed, Order::any).strides, (Dims{48, 16, 4}));
  const Layout fortran = dense_like(mixed, Order::fortran);
  EXPECT_EQ(fortran.strides, (Dims{4, 8, 24}));
  EXPECT_EQ(dense_like(fortran, Order::any).strides, fortran.strides);
}

TEST(Layout, OverlapAndDensityAreExact) {
  RandomCopies random(2);
  int overlapping = 0;
  for (int round = 0; round < 10000; ++round) {
    Layout layout{{}, {}, int64_t{1} << random.below(3)};
    for (int64_t left = random.below(5); left > 0; --left) {
      layout.shape.push_back(1 + random.below(4));
      layout.strides.push_back((random.below(41) - 20) * (round % 2 == 0 ? layout.itemsize : 3));
    }
    std::vector<int64_t> offsets = element_offsets(layout);
    std::sort(offsets.begin(), offsets.end());
    bool overlaps = false;
    bool dense = true;
    for (size_t n = 1; n < offsets.size(); ++n) {
      overlaps = overlaps || offsets[n] - offsets[n - 1] < layout.itemsize;
      dense = dense && offsets[n] - offsets[n - 1] == layout.itemsize;
    }
    overlapping += overlaps;
    ASSERT_EQ(overlaps_itself(layout), overlaps) << round;
    ASSERT_EQ(is_dense(layout), dense) << round;
  }
  EXPECT_GT(overlapping, 1000);
}

TEST(Layout, Broadcasts) {
  EXPECT_EQ(broadcast_strides({{1, 1, 3, 1}, {9, 9, 4, 9}, 4}, {2, 3, 5}), (Dims{0, 4, 0}));
  EXPECT_TRUE(refuses_with("(2,) to shape (3,)", [] { broadcast_strides({{2}, {1}, 1}, {3}); }));
  EXPECT_TRUE(refuses_with("(2, 3)", [] { broadcast_strides({{2, 3}, {3, 1}, 1}, {3}); }));
}

TEST(Layout, Permutes) {
  const Layout layout = dense_layout({2, 3, 4}, 1);
  EXPECT_EQ(permuted(layout, Dims{-1, 0, 1}).strides, (Dims{1, 12, 4}));
  for (const Dims& axes : {Dims{0, 1}, Dims{0, 1, 1}, Dims{0, 1, 3}, Dims{0, 1, 2, 0}}) {
    EXPECT_TRUE(refuses_with("'axes'", [&] { permuted(layout, axes); }));
  }
}

TEST(Layout, ReshapesWheneverAViewExists) {
  RandomCopies random(3);
  for (int round = 0; round < 3000; ++round) {
    Layout layout{{}, {}, 2};
    int64_t stride = 2;
    for (int64_t left = random.below(5); left > 0; --left) {
      if (random.one_in(3)) stride *= random.one_in(2) ? 2 : -1;
      layout.strides.insert(0, stride);
      layout.shape.insert(0, 1 + random.below(6));
      stride *= layout.shape[0];
    }
    Dims shape;
    for (int64_t left = layout.count(); left > 1;) {
      const int64_t extent = 1 + random.below(std::min<int64_t>(left, 12));
      if (left % extent != 0 || (extent == 1 && shape.size() > 3)) continue;
      shape.push_back(extent);
      left /= extent;
    }
    // A view's strides can only be the distances to the first step along each axis.
    const std::vector<int64_t> offsets = element_offsets(layout);
    Layout only = dense_layout(shape, 1);
    for (int64_t& step : only.strides) step = offsets[step % layout.count()];
    const auto view = reshaped(layout, shape);
    ASSERT_EQ(view.has_value(), element_offsets(only) == offsets) << round;
    const auto mirrored =
        reshaped(with_axes_reversed(layout), with_axes_reversed(only).shape, Order::fortran);
    ASSERT_EQ(mirrored.has_value(), view.has_value()) << round;
    if (!view) continue;
    ASSERT_EQ(element_offsets(*view), offsets) << round;
    ASSERT_EQ(element_offsets(with_axes_reversed(*mirrored)), offsets) << round;
  }
}

TEST(Layout, ReshapeChecksTheCount) {
  const Layout layout = dense_layout({4, 6}, 1);
  EXPECT_EQ(reshaped(layout, {-1, 8})->shape, (Dims{3, 8}));
  for (const Dims& shape : {Dims{5, 5}, Dims{-1, 5}, Dims{-1, -1}, Dims{-1, 0}, Dims{-4, -6}}) {
    EXPECT_TRUE(refuses_with("(4, 6)", [&] { reshaped(layout, shape); }));
  }
}

TEST(Layout, Reinterprets) {
  const Layout wider = reinterpreted({{3, 4}, {40, 2}, 2}, 4);
  EXPECT_EQ(wider.shape, (Dims{3, 2}));
  EXPECT_EQ(wider.strides, (Dims{40, 4}));
  EXPECT_TRUE(refuses_with("0-d", [] { reinterpreted({{}, {}, 4}, 2); }));
  EXPECT_TRUE(refuses_with("contiguous", [] { reinterpreted({{4}, {8}, 4}, 2); }));
  EXPECT_TRUE(refuses_with("whole number", [] { reinterpreted({{3}, {2}, 2}, 4); }));
}

}  // namespace
}  // namespace usm::testing

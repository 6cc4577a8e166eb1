#include "layout/plan.hpp"

#include <gtest/gtest.h>

#include "random_copy.hpp"

namespace usm::testing {
namespace {

TEST(Plan, NamesTheMethod) {
  const std::vector<std::pair<CopyShape, CopyMethod>> cases{
      {{{{5, 4, 4}, {0, 20, 20}}, 4}, CopyMethod::nothing},
      {{{}, 8}, CopyMethod::run},
      {{{{7, 4, 4}, {1, 999, -3}, {5, 28, 28}}, 4}, CopyMethod::run},
      {{{{7, -4, -4}}, 4}, CopyMethod::run},
      {{{{9, 28, 40}, {7, 4, 4}}, 4}, CopyMethod::rows},
      {{{{9, 28, 0}, {7, 4, 4}}, 4}, CopyMethod::rows},
      {{{{50, 240, 4}, {60, 4, 200}}, 4}, CopyMethod::transpose},
      {{{{3, 100, 1}, {100, 1, 3}}, 1}, CopyMethod::short_axis},
      {{{{100, 3, 1}, {3, 1, 100}}, 1}, CopyMethod::short_axis},
      {{{{100, 4, 0}}, 4}, CopyMethod::broadcast},
      {{{{100, 4, 8}}, 4}, CopyMethod::gather},
      {{{{100, 8, 4}}, 4}, CopyMethod::gather},
      {{{{100, 4, 4}, {4, 1, -1}}, 1}, CopyMethod::gather},
  };
  for (const auto& [shape, method] : cases) {
    EXPECT_EQ(plan_copy(shape).method, method) << describe(shape);
  }
}

TEST(Plan, WidensAndNarrowsByAlignment) {
  const CopyShape bytes{{{64, 1, 1}}, 1};
  EXPECT_EQ(plan_copy(bytes).element, 16);
  EXPECT_EQ(plan_aligned_copy(bytes, 256, 512).element, 16);
  EXPECT_EQ(plan_aligned_copy(bytes, 256, 516).element, 4);
  EXPECT_EQ(plan_aligned_copy({{{10, 8, 10}}, 8}, 0, 0).element, 2);

  const CopyPlan pixels = plan_copy({{{50, 240, 4}, {60, 4, 200}, {4, 1, 1}}, 1});
  EXPECT_EQ(pixels.element, 4);
  EXPECT_EQ(pixels.method, CopyMethod::transpose);
  EXPECT_EQ(pixels.read_axis, 0);
}

TEST(Plan, MovesTheSameBytesInItsSimplestForm) {
  RandomCopies random(1);
  for (int round = 0; round < 3000; ++round) {
    const CopyShape shape = random.shape(1 + random.below(600));
    SCOPED_TRACE(describe(shape));
    const uint64_t dst_address = uint64_t{1} << random.below(8);
    const uint64_t src_address = uint64_t{1} << random.below(8);
    const bool aligned = random.one_in(2);
    const CopyPlan plan =
        aligned ? plan_aligned_copy(shape, dst_address, src_address) : plan_copy(shape);

    uint64_t bits = (dst_address + plan.dst_offset) | (src_address + plan.src_offset);
    for (size_t index = 0; index < plan.axes.size(); ++index) {
      const Axis& axis = plan.axes[index];
      bits |= axis.dst_stride | axis.src_stride;
      ASSERT_TRUE(axis.extent > 1 && axis.dst_stride > 0);
      if (index == 0) continue;
      const Axis& outer = plan.axes[index - 1];
      ASSERT_GT(outer.dst_stride, axis.dst_stride);
      ASSERT_FALSE(outer.dst_stride == axis.dst_stride * axis.extent &&
                   outer.src_stride == axis.src_stride * axis.extent);
    }
    ASSERT_TRUE(!aligned || bits % plan.element == 0);

    const Side to = side_of(shape, &Axis::dst_stride);
    const Side from = side_of(shape, &Axis::src_stride);
    const std::vector<char> src = random.bytes(from.size);
    std::vector<char> expected = random.bytes(to.size);
    std::vector<char> found = expected;
    naive_copy(shape.axes.begin(), shape.axes.end(), shape.itemsize, &expected[to.origin],
               &src[from.origin]);
    naive_copy(plan.axes.begin(), plan.axes.end(), plan.element,
               &found[to.origin + plan.dst_offset], &src[from.origin + plan.src_offset]);
    ASSERT_TRUE(found == expected);
  }
}

}  // namespace
}  // namespace usm::testing

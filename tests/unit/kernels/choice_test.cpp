#include <gtest/gtest.h>

#include <set>

#include "unit/kernels/cases.hpp"

namespace usm::kernel_test {
namespace {

KernelLaunch only_launch(const Case& copy, const KernelLimits& limits = {}) {
  const std::vector<KernelLaunch> launches = launches_of(copy, limits);
  EXPECT_EQ(launches.size(), 1) << copy.text();
  return launches.at(0);
}

KernelKind kind_of(const Case& copy) { return only_launch(copy, {1024, 48 << 10}).variant.kind; }

TEST(KernelChoice, FollowsTheLayout) {
  EXPECT_EQ(kind_of(permuted(4, {1024, 2048}, {1, 0})), KernelKind::transpose);
  EXPECT_EQ(kind_of(permuted(2, {5, 128, 40, 32}, {0, 2, 3, 1})), KernelKind::transpose);
  EXPECT_EQ(kind_of(permuted(4, {1023, 2049}, {1, 0})), KernelKind::staggered);
  EXPECT_EQ(kind_of(permuted(4, {20, 20, 20, 20}, {3, 2, 1, 0})), KernelKind::staggered);
  EXPECT_EQ(kind_of(permuted(1, {481, 641, 3}, {1, 0, 2})), KernelKind::staggered);
  EXPECT_EQ(kind_of(permuted(4, {1000, 21, 17}, {0, 2, 1})), KernelKind::tile);
  EXPECT_EQ(kind_of(permuted(4, {5, 100001}, {1, 0})), KernelKind::planes);
  EXPECT_EQ(kind_of(permuted(1, {2, 480, 640, 3}, {0, 3, 1, 2})), KernelKind::channels);
  EXPECT_EQ(kind_of(permuted(1, {2, 4, 480, 640}, {0, 2, 3, 1})), KernelKind::channels);
  EXPECT_EQ(kind_of(permuted(1, {2, 481, 641, 3}, {0, 3, 1, 2})), KernelKind::planes);
  EXPECT_EQ(kind_of(permuted(1, {40, 50, 999}, {1, 0, 2})), KernelKind::rows);
  EXPECT_EQ(kind_of({{{{100000, 4, 0}}, 4}}), KernelKind::rows);
  EXPECT_EQ(kind_of(permuted(4, {9, 7}, {1, 0})), KernelKind::gather);
}

TEST(KernelChoice, ShortRowsInOrderTakeATileOnlyToMoveWords) {
  EXPECT_EQ(kind_of({{{{10000, 3, 3}, {3, 1, -1}}, 1}}), KernelKind::gather);
  EXPECT_EQ(kind_of({{{{10000, 40, 52}, {10, 4, 4}}, 4}}), KernelKind::gather);
  EXPECT_EQ(kind_of({{{{10000, 40, 51}, {40, 1, 1}}, 1}}), KernelKind::tile);
  EXPECT_EQ(kind_of({{{{10000, 3, 1}, {3, 1, 0}}, 1}}), KernelKind::planes);
}

TEST(KernelChoice, AnOffsetRulesOutAlignedKernels) {
  for (Case copy : {permuted(1, {1024, 1024}, {1, 0}), permuted(1, {4096, 3}, {1, 0})}) {
    for (int64_t* skew : {&copy.dst_skew, &copy.src_skew}) {
      *skew = 4;
      EXPECT_EQ(kind_of(copy),
                copy.shape.axes[1].extent == 3 ? KernelKind::planes : KernelKind::staggered);
      *skew = 0;
    }
  }
}

TEST(KernelChoice, ShapesOfAClassShareAKernel) {
  const KernelVariant variant = only_launch(permuted(4, {1001, 777}, {1, 0})).variant;
  EXPECT_EQ(only_launch(permuted(4, {5003, 9001}, {1, 0})).variant, variant);
  EXPECT_EQ(only_launch(permuted(4, {13, 501, 3, 799}, {2, 0, 3, 1})).variant, variant);
}

TEST(KernelChoice, ATileSpansShortAxes) {
  const KernelLaunch launch = only_launch(permuted(4, Numbers(6, 5), {3, 2, 0, 5, 1, 4}));
  ASSERT_EQ(launch.variant.kind, KernelKind::tile);
  const auto& tile = launch.parameters.tile;
  EXPECT_GE(tile.load.sizes & 0xffff, 25);
  EXPECT_GE(tile.store.sizes & 0xffff, 25);
}

TEST(KernelChoice, AStaggeredTileCountsShortAxesAsOne) {
  const KernelLaunch launch = only_launch(permuted(4, Numbers(8, 5), {7, 6, 5, 4, 3, 2, 1, 0}));
  ASSERT_EQ(launch.variant.kind, KernelKind::staggered);
  EXPECT_EQ(launch.parameters.staggered.src_rows, 625);
  EXPECT_EQ(launch.parameters.staggered.dst_rows, 625);
}

TEST(KernelChoice, ARowCarriesTheEndOfOneThatItFollows) {
  const auto distance_of = [](const Case& copy) -> int64_t {
    const KernelLaunch launch = only_launch(copy);
    EXPECT_EQ(launch.variant.kind, KernelKind::staggered) << copy.text();
    const auto& tile = launch.parameters.staggered;
    return tile.carried_rows > 0 ? tile.carry_distance : 0;
  };
  EXPECT_EQ(distance_of(permuted(1, {9, 387, 953}, {0, 2, 1})), 1);
  EXPECT_EQ(distance_of(permuted(1, {387, 11, 53}, {2, 1, 0})), 53);
  EXPECT_EQ(distance_of({{{{953, 389, 1}, {387, 1, 953}}, 1}}), 0) << "the rows have gaps";
  EXPECT_EQ(distance_of({{{{953, 387, 1}, {387, 1, -953}}, 1}}), 0) << "it would read too low";
  EXPECT_EQ(distance_of(permuted(1, {384, 953}, {1, 0})), 0) << "the rows are aligned";
}

TEST(KernelChoice, TilesGoInPanelsOnlyToShareWhatWouldLeaveTheCache) {
  const auto panel_of = [](int64_t rows, int64_t columns, int64_t cache_bytes) {
    const KernelLimits limits{.local_bytes = 48 << 10, .cache_bytes = cache_bytes};
    const KernelLaunch launch = only_launch(permuted(4, {rows, columns}, {1, 0}), limits);
    EXPECT_EQ(launch.variant.kind, KernelKind::staggered);
    return launch.parameters.staggered.panel_tiles;
  };
  EXPECT_EQ(panel_of(9001, 4001, 50 << 20), 1);
  EXPECT_GT(panel_of(9001, 4001, 4 << 20), 1);
  EXPECT_GT(panel_of(200001, 4001, 50 << 20), 1);
  EXPECT_EQ(panel_of(200001, 4096, 50 << 20), 1);
}

// The kernel reads a thread's part of each table as vectors.
TEST(KernelChoice, AStaggeredThreadHasWholeVectorsOfRowsUnderAnyLimit) {
  int staggered = 0;
  for (int64_t local_bytes = 16384; local_bytes <= 49152; local_bytes += 4096) {
    for (int index = 0; index < 10; ++index) {
      const Case copy = permuted(1 << index % 5, {40, 24, 20, 16 + index / 5}, {3, 2, 1, 0});
      const KernelVariant variant = only_launch(copy, {256, local_bytes}).variant;
      if (variant.kind != KernelKind::staggered) continue;
      ++staggered;
      EXPECT_EQ(variant.slots % (variant.form == KernelForm::shifted ? 8 : 4), 0) << copy.text();
      EXPECT_EQ(variant.slots * variant.element % 16, 0) << copy.text();
    }
  }
  EXPECT_GT(staggered, 40);
}

TEST(KernelChoice, IndexWidthFollowsTheSpan) {
  const auto is_wide = [](int64_t dst_pitch, int64_t src_pitch) {
    return only_launch({{{{3, dst_pitch, src_pitch}, {5, 1, 1}}, 1}}).variant.wide;
  };
  EXPECT_FALSE(is_wide(1 << 29, -(1 << 29)));
  EXPECT_TRUE(is_wide(1 << 30, 8));
  EXPECT_TRUE(is_wide(8, -(1 << 30)));
}

TEST(KernelChoice, HugeAndDeepCopiesAreCutIntoLaunchesThatCoverThem) {
  const Case huge{{{{int64_t{5} << 30, 2, 3}}, 1}};
  int64_t covered = 0;
  for (const KernelLaunch& launch : launches_of(huge)) {
    const kernel::Launch& common = launch.parameters.gather.launch;
    EXPECT_EQ(common.dst, 2 * covered);
    EXPECT_EQ(common.src, 3 * covered);
    EXPECT_LT(common.items, 1U << 31);
    covered += common.items;
  }
  EXPECT_EQ(covered, int64_t{5} << 30);

  Numbers order(kernel::RANK + 3);
  std::iota(order.rbegin(), order.rend(), 0);
  EXPECT_EQ(launches_of(permuted(1, Numbers(order.size(), 2), order)).size(), 8);
}

TEST(KernelChoice, KeepsWithinTheDevicesLimits) {
  RandomCases cases(2);
  std::set<KernelKind> kinds;
  for (int index = 0; index < 1000; ++index) {
    const KernelLimits limits{64 << index % 4, 8192 << index / 4 % 4};
    const KernelLaunch launch = only_launch(cases.next(1 << index % 5, 1 << 20), limits);
    const KernelVariant& variant = launch.variant;
    kinds.insert(variant.kind);
    EXPECT_LE(variant.threads, limits.threads);
    EXPECT_LE(launch.parameter_bytes, 1000);
    if (variant.kind == KernelKind::tile) {
      EXPECT_LE(variant.tile_bytes + 40 * variant.threads, limits.local_bytes);
    }
    EXPECT_LE(variant.tile_bytes, limits.local_bytes);
    EXPECT_LE(variant.src_vectors * variant.dst_vectors * 256 / variant.element,
              limits.local_bytes);
  }
  EXPECT_EQ(kinds.size(), 7);
}

TEST(KernelChoice, MultipliersDivideExactly) {
  std::mt19937 random(3);
  constexpr uint32_t largest = (1U << 31) - 1;
  for (int trial = 0; trial < 20000; ++trial) {
    const uint32_t divisor = std::max<uint32_t>(1, (random() & largest) >> trial % 31);
    kernel::Step steps[2];
    kernel::write_steps({{divisor, 0, 0}, {2, 0, 0}}, steps);
    const uint32_t multiple = largest / divisor * divisor;
    for (const uint32_t index : {0U, divisor - 1, divisor, multiple - 1, multiple, largest}) {
      const auto high = static_cast<uint32_t>(uint64_t{index} * steps[1].multiplier >> 32);
      ASSERT_EQ((high + index) >> steps[1].shift, index / divisor) << index << " / " << divisor;
    }
  }
}

// The device tests rely on this list to reach every path.
TEST(KernelChoice, TheListedCasesReachEveryForm) {
  std::set<std::pair<KernelKind, KernelForm>> forms;
  for (const Case& copy : cases_of_each_form(2)) {
    const KernelVariant variant = only_launch(copy).variant;
    forms.emplace(variant.kind, variant.form);
  }
  using enum KernelKind;
  using enum KernelForm;
  const decltype(forms) all = {
      {gather, plain},  {rows, shifted},    {rows, repeated},    {rows, strided}, {channels, split},
      {channels, join}, {transpose, plain}, {tile, plain},       {tile, packed},  {planes, split},
      {planes, join},   {staggered, plain}, {staggered, shifted}};
  EXPECT_EQ(forms, all);
}

}  // namespace
}  // namespace usm::kernel_test

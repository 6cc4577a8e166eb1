// Runs the kernel of many copies on every CUDA and OpenCL device that has a compiler.
// The host's own engines give the expected bytes.
#include <numeric>
#include <random>

#include "copy/device/batch_tables.hpp"
#include "copy/host/host_convert.hpp"
#include "layout/axes.hpp"
#include "unit/kernels/conversion_cases.hpp"
#include "unit/kernels/rig.hpp"

namespace usm::kernel_test {
namespace {

// Copies between two pairs of allocations, in turn, with guards between the destinations.
class QueuedBatch {
 public:
  explicit QueuedBatch(Rig& rig) : copies_(rig.kernels, rig.backend, rig.queue.get()) {
    for (uint32_t pair = 0; pair < 2; ++pair) {
      source_[pair] = random_bytes(room, 1 + pair);
      expected_[pair] = random_bytes(room, 3 + pair);
      // No source is a NaN, whose payload may differ.
      for (uint8_t& byte : source_[pair]) byte &= 0xbf;
      src_[pair].emplace(rig, room).write(0, source_[pair]);
      dst_[pair].emplace(rig, room).write(0, expected_[pair]);
    }
  }

  void add_run(int64_t bytes, int64_t dst_skew, int64_t src_skew) {
    const int64_t dst = place({0, bytes + dst_skew}) + dst_skew;
    std::copy_n(&source_[pair_][src_skew], bytes, &expected_[pair_][dst]);
    copies_.add_run(bytes, dst_[pair_]->at(dst), src_[pair_]->at(src_skew));
  }

  void add_run(int64_t elements, const Conversion& cast, int64_t dst_skew, int64_t src_skew) {
    const Axis run{elements, cast.to.itemsize(), cast.from.itemsize()};
    const int64_t dst = place({0, elements * run.dst_stride + dst_skew}) + dst_skew;
    host_convert({{run}}, cast, &expected_[pair_][dst], &source_[pair_][src_skew]);
    copies_.add_run(elements, cast, dst_[pair_]->at(dst), src_[pair_]->at(src_skew));
  }

  void add(const ConversionPlan& plan, const Conversion& conversion, int64_t skew = 0) {
    const int64_t itemsize = conversion.to.itemsize();
    const int64_t dst = place(reach_of(plan.axes, &Axis::dst_stride, itemsize + skew)) + skew;
    const int64_t src = round_up(-reach_of(plan.axes, &Axis::src_stride, 1).begin, 16);
    host_convert(plan, conversion, &expected_[pair_][dst], &source_[pair_][src]);
    if (conversion.to == conversion.from && !conversion.coefficients) {
      copies_.add({plan.axes, itemsize}, dst_[pair_]->at(dst), src_[pair_]->at(src));
    } else {
      copies_.add(simplified(plan), conversion, dst_[pair_]->at(dst), src_[pair_]->at(src));
    }
  }

  bool is_exact() {
    copies_.finish();
    return dst_[0]->read(0, room) == expected_[0] && dst_[1]->read(0, room) == expected_[1];
  }

 private:
  static constexpr int64_t room = 200000;

  // Later copies lie lower, so that offsets in a table have both signs.
  int64_t place(Extent reach) {
    pair_ = 1 - pair_;
    const int64_t zero = (top_[pair_] - reach.end - 1) / 16 * 16;
    top_[pair_] = zero + reach.begin;
    if (top_[pair_] <= 0) throw std::length_error("the batch outgrew its allocation");
    return zero;
  }

  TabledCopies copies_;
  std::array<Buffer, 2> source_;
  std::array<Buffer, 2> expected_;
  std::array<std::optional<Rig::Block>, 2> src_;
  std::array<std::optional<Rig::Block>, 2> dst_;
  std::array<int64_t, 2> top_{room, room};
  size_t pair_ = 0;
};

ConversionPlan random_small_plan(const Conversion& conversion, std::mt19937& random) {
  ConversionPlan plan;
  plan.axes.resize(random() % 4);
  for (Axis& axis : plan.axes) axis.extent = 1 + random() % 5;
  for (const auto side : {&Axis::dst_stride, &Axis::src_stride}) {
    std::vector<size_t> order(plan.axes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    int64_t stride = (side == &Axis::dst_stride ? conversion.to : conversion.from).itemsize();
    for (const size_t index : order) {
      if (side == &Axis::src_stride && random() % 6 == 0) continue;
      plan.axes[index].*side = random() % 4 == 0 ? -stride : stride;
      stride *= plan.axes[index].extent + random() % 2;
    }
  }
  if (conversion.coefficients) {
    plan.varying_axis = static_cast<int>(random() % (plan.axes.size() + 1)) - 1;
    plan.first_coefficient = random() % 3;
  }
  return plan;
}

class Batches : public OnDevices {};

TEST_P(Batches, RunsOfEveryAlignmentCopyExactly) {
  on_each_device([](Rig& rig) {
    QueuedBatch batch(rig);
    for (int64_t skews = 0; skews < 256; ++skews)
      batch.add_run(1 + skews % 37, skews / 16, skews % 16);
    for (const int64_t apart : {0, 1, 2, 4}) {
      for (const int64_t bytes : {16384, 16385, 33000}) batch.add_run(bytes, 3, 3 + apart);
    }
    EXPECT_TRUE(batch.is_exact());
  });
}

TEST_P(Batches, CastRunsAreExact) {
  const Conversion narrowing{{Scalar::float16}, {Scalar::float32}};
  const Conversion widening{{Scalar::int64}, {Scalar::int8}};
  on_each_device([&](Rig& rig) {
    QueuedBatch batch(rig);
    for (const Conversion& cast : {narrowing, widening}) {
      if (!rig.kernels.can_convert(cast)) continue;
      for (int64_t run = 0; run < 200; ++run)
        batch.add_run(1 + run % 37, cast, run % 2 * 8, run % 4 * 4);
      for (const int64_t elements : {1024, 1025, 5000}) batch.add_run(elements, cast, 0, 0);
      batch.add_run(9, cast, 1, 0);  // which no table takes
    }
    EXPECT_TRUE(batch.is_exact());
  });
}

TEST_P(Batches, LayoutsAndConversionsAreExact) {
  const std::vector<Conversion> conversions{
      {{Scalar::uint8}, {Scalar::uint8}},
      {{Scalar::int64}, {Scalar::int64}},
      {{Scalar::bfloat16}, {Scalar::float32, true}},
      {{Scalar::complex128}, {Scalar::complex64}},
      {{Scalar::float16}, {Scalar::uint8}, false, some_coefficients(8)},
      {{Scalar::int32}, {Scalar::int16}, true, some_coefficients(8)}};
  on_each_device([&](Rig& rig) {
    QueuedBatch batch(rig);
    std::mt19937 random(1);
    for (int round = 0; round < 25; ++round) {
      for (const Conversion& conversion : conversions) {
        if (!rig.kernels.can_convert(conversion)) continue;
        const ConversionPlan plan = random_small_plan(conversion, random);
        for (int alike = 0; alike < 3; ++alike) batch.add(plan, conversion);
      }
    }
    // Several groups for one entry; and elements that no table takes, since they are not aligned.
    batch.add({{{70, 1, 41}, {41, 70, 1}}}, conversions[0]);
    if (rig.kernels.can_convert(conversions[4])) {
      batch.add({{{900, 2, 3}, {3, 1800, 1}}, 1}, conversions[4]);
      batch.add({{{9, 2, 1}}}, conversions[4], 1);
    }
    EXPECT_TRUE(batch.is_exact());
  });
}

INSTANTIATE_TEST_SUITE_P(On, Batches, ::testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

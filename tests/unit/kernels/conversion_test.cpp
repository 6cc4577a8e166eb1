// Runs the converting kernels on every CUDA and OpenCL device that has a compiler.
// Nearly every case is a compile. USMEM_TEST_CONVERSION_CASES sets the number of random ones, and
// USMEM_TEST_ALL_PAIRS=1 compiles each pair of types.
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <list>
#include <thread>

#include "copy/device/coefficient_tables.hpp"
#include "support/exact_conversion.hpp"
#include "unit/kernels/conversion_cases.hpp"
#include "unit/kernels/rig.hpp"

namespace usm::kernel_test {
namespace {

// The source's allocation ends with its last element, and the destination has guards.
class QueuedConversion {
 public:
  QueuedConversion(Rig& rig, const ConversionCase& job, Buffer source = {})
      : job_(job),
        dst_zero_(guard + job.dst_skew - job.dst_reach().begin),
        src_zero_(job.src_skew - job.src_reach().begin),
        source_(source.empty() ? random_bytes(src_zero_ + job.src_reach().end, 1)
                               : std::move(source)),
        before_(random_bytes(dst_zero_ + job.dst_reach().end + guard, 2)),
        dst_(rig, before_.size()),
        src_(rig, source_.size()) {
    dst_.write(0, before_);
    src_.write(0, source_);
  }

  // The kernels get coefficients of their own, which are gone when this returns.
  void submit(Handle queue) const {
    Conversion conversion = job_.conversion;
    if (conversion.coefficients) {
      conversion.coefficients = std::make_shared<Coefficients>(*conversion.coefficients);
    }
    submit(queue, conversion);
  }
  void submit(Handle queue, const Conversion& conversion) const {
    dst_.rig.kernels.convert(queue, job_.plan, conversion, dst_.at(dst_zero_), src_.at(src_zero_));
  }

  ::testing::AssertionResult is_exact() const {
    Buffer found = dst_.read(0, before_.size());
    if (const auto wrong = check(0, dst_zero_, src_zero_, job_.plan.first_coefficient, found)) {
      return ::testing::AssertionFailure()
             << "the element at " << *wrong << " is wrong: " << job_.text();
    }
    if (found == before_) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "more than the elements was written: " << job_.text();
  }

 private:
  // Puts back what each right element was before.
  std::optional<int64_t> check(int axis, int64_t dst, int64_t src, int64_t coefficient,
                               Buffer& found) const {
    if (axis == std::ssize(job_.plan.axes)) {
      uint8_t expected[16];
      testing::convert_exactly(job_.conversion, coefficient, expected, &source_[src]);
      if (!testing::same_value(job_.conversion.to, expected, &found[dst])) return dst - dst_zero_;
      std::memcpy(&found[dst], &before_[dst], job_.conversion.to.itemsize());
      return std::nullopt;
    }
    const auto [extent, dst_stride, src_stride] = job_.plan.axes[axis];
    const int64_t step = axis == job_.plan.varying_axis ? job_.plan.coefficient_step : 0;
    for (int64_t index = 0; index < extent; ++index) {
      const auto wrong = check(axis + 1, dst + index * dst_stride, src + index * src_stride,
                               coefficient + index * step, found);
      if (wrong) return wrong;
    }
    return std::nullopt;
  }

  ConversionCase job_;
  int64_t dst_zero_;
  int64_t src_zero_;
  Buffer source_;
  Buffer before_;
  Rig::Block dst_;
  Rig::Block src_;
};

::testing::AssertionResult converts(Rig& rig, const ConversionCase& job, Buffer source = {}) {
  const QueuedConversion queued(rig, job, std::move(source));
  queued.submit(rig.queue.get());
  return queued.is_exact();
}

::testing::AssertionResult converts_hard_values(Rig& rig, const Conversion& conversion) {
  Buffer values = testing::hard_values(conversion.from);
  // Whole vectors, and enough of them for the kernel of large copies.
  const int64_t itemsize = conversion.from.itemsize();
  const int64_t count = round_up(std::ssize(values) / itemsize, 4096);
  for (size_t at = 0; std::ssize(values) < count * itemsize; ++at) values.push_back(values[at]);
  ConversionCase job(conversion.to, conversion.from, {{count, 1, 1}});
  job.conversion = conversion;
  return converts(rig, job, std::move(values));
}

class Conversions : public OnDevices {};

TEST_P(Conversions, EachFormConvertsExactly) {
  on_each_device([](Rig& rig) {
    for (const auto& [name, job] : conversions_of_each_form())
      EXPECT_TRUE(converts(rig, job)) << name;
  });
}

TEST_P(Conversions, RandomLayoutsConvertExactly) {
  on_each_device([](Rig& rig) {
    RandomConversions cases(setting("USMEM_TEST_CONVERSION_SEED", 1));
    for (int left = setting("USMEM_TEST_CONVERSION_CASES", 6); left > 0; --left) {
      EXPECT_TRUE(converts(rig, cases.next(20000)));
    }
  });
}

TEST_P(Conversions, EmptySingleAndDeepConversions) {
  Numbers order(21);
  std::iota(order.rbegin(), order.rend(), 0);
  ConversionCase deep({Scalar::int8}, {Scalar::boolean}, permutation(Numbers(21, 2), order));
  on_each_device([&](Rig& rig) {
    rig.kernels.convert(rig.queue.get(), {{{0, 1, 1}}}, deep.conversion, {}, {});
    EXPECT_TRUE(converts(rig, ConversionCase({Scalar::int8}, {Scalar::boolean}, {})));
    EXPECT_TRUE(converts(rig, deep));
  });
}

TEST_P(Conversions, SmallGroupsWithoutLocalMemoryConvertExactly) {
  Spy::answers = {{"max_work_group_size", 24}, {"local_mem_size", 0}};
  Rig rig(*backend_, devices_.front());
  for (const char* name : {"pixels", "transposed odd"}) {
    EXPECT_TRUE(converts(rig, conversions_of_each_form().at(name))) << name;
  }
}

TEST_P(Conversions, SpansPastFourGibibytes) {
  constexpr int64_t rows = 64;
  constexpr int64_t pitch = 66 << 20;
  const auto most = backend_->number(USMEM_BE_DEVICE, devices_.front(), "max_mem_alloc_size");
  if (most.value_or(0) < rows * pitch) GTEST_SKIP() << "the device cannot allocate so much at once";
  Rig rig(*backend_, devices_.front());
  const Rig::Block sparse(rig, rows * pitch);
  const Rig::Block dense(rig, rows * 128);
  const Buffer source = random_bytes(rows * 128, 1);
  dense.write(0, source);
  rig.kernels.convert(rig.queue.get(), {{{rows, pitch, 128}, {128, 4, 1}}},
                      {{Scalar::float32}, {Scalar::uint8}}, sparse.at(0), dense.at(0));
  dense.write(0, Buffer(source.size()));
  rig.kernels.convert(rig.queue.get(), {{{rows, 1, pitch}, {128, rows, 4}}},
                      {{Scalar::uint8}, {Scalar::float32}}, dense.at(0), sparse.at(0));
  Buffer expected(source.size());
  for (size_t at = 0; at < source.size(); ++at) expected[at % 128 * rows + at / 128] = source[at];
  EXPECT_EQ(dense.read(0, expected.size()), expected);
}

ConversionCase scaled_row(int64_t columns, int64_t seed) {
  auto job = ConversionCase({Scalar::float64}, {Scalar::int16}, {{columns, 1, 1}}).scaled(0);
  job.conversion.coefficients = some_coefficients(columns, seed);
  return job;
}

TEST_P(Conversions, QueuesAndThreadsEachGetTheirOwnCoefficients) {
  {
    Rig rig(*backend_, devices_.front());
    std::vector<std::jthread> threads;
    for (int64_t thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&rig, thread] {
        const OwnedHandle queue =
            open_handle(rig.backend, USMEM_BE_QUEUE, &usmem_backend::open_queue, rig.context.get(),
                        rig.device, uint32_t{0});
        std::list<QueuedConversion> all;
        for (int index = 0; index < 12; ++index)
          all.emplace_back(rig, scaled_row(2400, thread * 50 + index));
        for (const auto& one : all) one.submit(queue.get());
        const OwnedHandle end =
            open_handle(rig.backend, USMEM_BE_EVENT, &usmem_backend::record, queue.get());
        rig.backend.call(&usmem_backend::order_after, rig.queue.get(), end.get());
        for (const auto& one : all) EXPECT_TRUE(one.is_exact());
      });
    }
  }
  EXPECT_EQ(Spy::allocated, 0);
}

TEST_P(Conversions, TablesAreBoundedAndFilledOnce) {
  Rig rig(*backend_, devices_.front());
  const ConversionCase job = scaled_row(100'000, 0);
  const QueuedConversion queued(rig, job);
  const int64_t arrays = Spy::allocated;
  queued.submit(rig.queue.get(), job.conversion);
  const int64_t with_one_table = Spy::allocated;
  for (int again = 0; again < 5; ++again) queued.submit(rig.queue.get(), job.conversion);
  EXPECT_EQ(Spy::allocated, with_one_table);
  EXPECT_TRUE(queued.is_exact());

  // With the driver calling all work unfinished until it is waited for, no table is ever idle.
  Spy::hides_progress = true;
  for (int again = 0; again < 20; ++again) queued.submit(rig.queue.get());
  EXPECT_EQ(Spy::allocated - arrays, 2 * CoefficientTables::budget);
  EXPECT_TRUE(converts(rig, scaled_row(300'000, 7)));
  EXPECT_TRUE(converts(rig, scaled_row(2400, 7)));
  EXPECT_LE(Spy::allocated - arrays, 2 * CoefficientTables::budget);
}

TEST_P(Conversions, WorkThatStallsOrFailsOnOneTableTroublesNoOtherConversion) {
  Rig rig(*backend_, devices_.front());
  EXPECT_TRUE(converts(rig, scaled_row(2400, 7)));
  Spy::first_event = Spy::FirstEvent::fails;
  EXPECT_TRUE(converts(rig, scaled_row(2400, 7)));
  const int64_t one_table = Spy::allocated;
  Spy::first_event = Spy::FirstEvent::stalls;
  for (int again = 0; again < 20; ++again) EXPECT_TRUE(converts(rig, scaled_row(2400, 7)));
  EXPECT_EQ(Spy::allocated, 2 * one_table);
  Spy::first_event = Spy::FirstEvent::as_it_is;
}

TEST_P(Conversions, ADeviceRefusesWhatItsArithmeticWouldChange) {
  using enum Scalar;
  const auto scale = some_coefficients(1);
  const auto answers = [&](bool rounds, bool keeps_subnormals, bool has_float64) {
    Spy::answers = {{"rounds_to_nearest", rounds},
                    {"keeps_subnormals", keeps_subnormals},
                    {"has_aspect_fp64", has_float64}};
    Rig rig(*backend_, devices_.front());
    std::string text;
    for (const Conversion& conversion : {Conversion{{float16}, {float32}},
                                         {{bfloat16}, {int64}},
                                         {{float16}, {uint8}, false, scale},
                                         {{float16}, {int32}, false, scale},
                                         {{float32}, {float64}},
                                         {{int8}, {float64}}}) {
      text += rig.kernels.can_convert(conversion) ? 'y' : 'n';
      if (text.back() == 'y') continue;
      EXPECT_TRUE(testing::fails_with(USMEM_ERROR_UNSUPPORTED, "convert on the host", [&] {
        rig.kernels.convert(rig.queue.get(), {}, conversion, {}, {});
      }));
    }
    return text;
  };
  EXPECT_EQ(answers(true, true, true), "yyyyyy");
  EXPECT_EQ(answers(true, true, false), "yyynnn");
  EXPECT_EQ(answers(true, false, true), "yynyny");
  EXPECT_EQ(answers(true, false, false), "yynnnn");
  EXPECT_EQ(answers(false, true, true), "nnnnnn");
}

#ifdef __x86_64__
TEST_P(Conversions, TheCallersFlushingAndRoundingChangeNothing) {
  const auto tiny = std::make_shared<Coefficients>(Coefficients{{0x1.8p-140}, {-0x1p-149}});
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | 0x8040 | _MM_ROUND_UP);  // flush results and operands to zero
  Rig rig(*backend_, devices_.front());
  EXPECT_TRUE(converts_hard_values(rig, {{Scalar::float32}, {Scalar::float16}, false, tiny}));
  _mm_setcsr(usual);
}
#endif

// `rules_test.cpp` checks every pair through one kernel. Here the compiler knows the types.
TEST_P(Conversions, EachPairConvertsExactly) {
  if (setting("USMEM_TEST_ALL_PAIRS", 0) == 0) {
    GTEST_SKIP() << "this is 1,500 compiles; set USMEM_TEST_ALL_PAIRS=1";
  }
  const int parts = setting("USMEM_TEST_PARTS", 1);
  on_each_device([&](Rig& rig) {
    for (int pair = setting("USMEM_TEST_PART", 0); pair < scalar_count * scalar_count;
         pair += parts) {
      const DType to{static_cast<Scalar>(pair % scalar_count)};
      const DType from{static_cast<Scalar>(pair / scalar_count)};
      const bool to_complex = to.swap_unit() != to.itemsize();
      const bool from_complex = from.swap_unit() != from.itemsize();
      if (from_complex && !to_complex && to.scalar != Scalar::boolean) continue;
      EXPECT_TRUE(converts_hard_values(rig, {to, from}));
      EXPECT_TRUE(converts_hard_values(rig, {to, from, true}));
      if (to_complex || from_complex) continue;
      EXPECT_TRUE(converts_hard_values(rig, {to, from, false, some_coefficients(1)}));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(On, Conversions, ::testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

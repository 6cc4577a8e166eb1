#include "copy/host/host_convert.hpp"

#include <cfenv>

#include "base/workers.hpp"
#include "fenced_bytes.hpp"
#include "layout/axes.hpp"
#include "on_each_isa.hpp"
#include "support/exact_conversion.hpp"
#include "unit/layout/random_copy.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace usm::testing {
namespace {

bool has_two_parts(DType dtype) { return dtype.swap_unit() != dtype.itemsize(); }

bool is_convertible(DType to, DType from) {
  return has_two_parts(to) || !has_two_parts(from) || to.scalar == Scalar::boolean;
}

std::string describe_conversion(const Conversion& conversion) {
  const auto name = [](DType dtype) {
    return concat(dtype.swapped ? "swapped " : "", scalar_name(dtype.scalar));
  };
  return concat(name(conversion.from), " to ", name(conversion.to),
                conversion.saturate ? ", saturated" : "",
                conversion.coefficients ? ", scaled" : "");
}

std::shared_ptr<const Coefficients> coefficients_of(std::vector<double> scale,
                                                    std::vector<double> bias) {
  return std::make_shared<Coefficients>(Coefficients{std::move(scale), std::move(bias)});
}

const Data& hard_values_of(Scalar scalar) {
  static std::array<Data, scalar_count> made;
  Data& values = made[static_cast<size_t>(scalar)];
  if (values.empty()) values = hard_values({scalar});
  return values;
}

// A conversion of one run, with its exact result.
struct KnownRun {
  KnownRun(Conversion known, const Data& values)
      : conversion(std::move(known)),
        count(static_cast<int64_t>(values.size()) / conversion.from.itemsize()),
        source(values),
        expected(count * conversion.to.itemsize()) {
    const int64_t to_size = conversion.to.itemsize();
    const int64_t from_size = conversion.from.itemsize();
    for (int64_t index = 0; index < count; ++index) {
      convert_exactly(conversion, 0, &expected[index * to_size], &source[index * from_size]);
    }
  }

  // The run is cut in three, so that some values take the padded path, and some the overlap.
  void check() const {
    const int64_t to_size = conversion.to.itemsize();
    const int64_t from_size = conversion.from.itemsize();
    Data found(expected.size());
    for (const auto& [first, end] : {std::pair<int64_t, int64_t>{0, 37}, {37, 138}, {138, count}}) {
      host_convert({{{end - first, to_size, from_size}}}, conversion, &found[first * to_size],
                   &source[first * from_size]);
    }
    constexpr int64_t batch = 64;
    for (int64_t first = 0; first < count; first += batch) {
      const int64_t end = std::min(first + batch, count);
      const int64_t start = first * to_size;
      if (std::memcmp(&found[start], &expected[start], end * to_size - start) == 0) continue;
      for (int64_t index = first; index < end; ++index) {
        ASSERT_TRUE(same_value(conversion.to, &found[index * to_size], &expected[index * to_size]))
            << describe_conversion(conversion) << std::hex << ": "
            << exact::Part(conversion.from).load(&source[index * from_size]) << " gave "
            << exact::Part(conversion.to).load(&found[index * to_size]) << ", not "
            << exact::Part(conversion.to).load(&expected[index * to_size]);
      }
    }
  }

  Conversion conversion;
  int64_t count;
  Data source;
  Data expected;
};

// The reference is the slow part, so each instruction set is held to the same results.
// `scalar` converts with the loops of `portable`.
void check_on_each_isa(const std::vector<KnownRun>& runs) {
  for (const char* isa : {"avx512", "avx2", "portable"}) {
    if (!OnEachIsa::is_available(isa)) continue;
    in_child_with({{"USMEM_ISA", isa}}, [&] {
      SCOPED_TRACE(isa);
      ASSERT_STREQ(host_copy_isa(), isa);
      for (const KnownRun& run : runs) run.check();
    });
  }
}

// All of them, or if they are many, some thousands spread evenly.
Data some_hard_values(Scalar scalar) {
  const Data& all = hard_values_of(scalar);
  if (DType{scalar}.itemsize() != 2) return all;
  Data some;
  for (size_t at = 0; at < all.size(); at += 2 * 31)
    some.insert(some.end(), &all[at], &all[at] + 2);
  return some;
}

class HostConvertFrom : public ::testing::TestWithParam<int> {
 protected:
  DType from{static_cast<Scalar>(GetParam())};
};

TEST_P(HostConvertFrom, HardValuesToEveryType) {
  std::vector<KnownRun> runs;
  for (int scalar = 0; scalar < scalar_count; ++scalar) {
    const DType to{static_cast<Scalar>(scalar)};
    if (!is_convertible(to, from)) continue;
    for (const bool saturate : {false, true}) {
      runs.emplace_back(Conversion{to, from, saturate}, hard_values_of(from.scalar));
    }
  }
  check_on_each_isa(runs);
}

TEST_P(HostConvertFrom, SwappedAndScaledValuesToEveryType) {
  const Data values = some_hard_values(from.scalar);
  Data swapped = values;
  for (size_t at = 0; at < swapped.size(); at += from.swap_unit()) {
    std::reverse(&swapped[at], &swapped[at] + from.swap_unit());
  }
  // Ties for integers, a product that a fused add would keep more of, and subnormal results.
  const std::array coefficients{coefficients_of({0.5}, {-0.0}),
                                coefficients_of({1 / 255.0F}, {-0.485F}),
                                coefficients_of({-0x1.8p-130}, {0x1p-149})};
  std::vector<KnownRun> runs;
  for (int scalar = 0; scalar < scalar_count; ++scalar) {
    const DType to{static_cast<Scalar>(scalar)};
    if (!is_convertible(to, from)) continue;
    runs.emplace_back(
        Conversion{{to.scalar, to.itemsize() > 1}, {from.scalar, from.itemsize() > 1}}, swapped);
    if (has_two_parts(to) || has_two_parts(from)) continue;
    for (size_t index = 0; index < coefficients.size(); ++index) {
      runs.emplace_back(Conversion{to, from, index == 1, coefficients[index]}, values);
    }
  }
  check_on_each_isa(runs);
}

INSTANTIATE_TEST_SUITE_P(Type, HostConvertFrom, ::testing::Range(0, scalar_count),
                         [](const auto& info) {
                           return std::string(scalar_name(static_cast<Scalar>(info.param)));
                         });

// Compares with the reference: the elements, the gaps between them, and guard bytes all round.
class ConversionChecker {
 public:
  explicit ConversionChecker(uint32_t seed) : random(seed + ::testing::GTEST_FLAG(random_seed)) {}

  Conversion random_conversion(bool wide = false) {
    while (true) {
      Conversion conversion{random_type(), random_type(), random.one_in(3)};
      if (wide && std::max(conversion.to.itemsize(), conversion.from.itemsize()) < 8) continue;
      if (is_convertible(conversion.to, conversion.from)) return conversion;
    }
  }

  void check_random_layout(int64_t about_elements, HostCopyOptions options, bool wide = false) {
    Conversion conversion = random_conversion(wide);
    ConversionPlan plan{
        random.axes(about_elements, conversion.to.itemsize(), conversion.from.itemsize())};
    if (!has_two_parts(conversion.to) && !has_two_parts(conversion.from) && random.one_in(2)) {
      vary(plan, conversion, static_cast<int>(random.below(std::ssize(plan.axes) + 1)) - 1);
    }
    check(plan, conversion, options);
  }

  // Along `axis`, or with -1 along none.
  void vary(ConversionPlan& plan, Conversion& conversion, int axis) {
    plan.varying_axis = axis;
    const int64_t extent = axis < 0 ? 1 : plan.axes[axis].extent;
    const int64_t skipped = random.below(3);
    plan.coefficient_step = random.one_in(4) ? -1 : 1;
    plan.first_coefficient = skipped + (plan.coefficient_step < 0 ? extent - 1 : 0);
    std::vector<double> scale(skipped + extent);
    std::vector<double> bias(skipped + extent);
    for (double& value : scale) value = static_cast<float>(random.below(2000) - 500) / 999;
    for (double& value : bias) value = static_cast<float>(random.below(2000) - 500) / 37;
    conversion.coefficients = coefficients_of(scale, bias);
  }

  void check(const ConversionPlan& plan, const Conversion& conversion, HostCopyOptions options) {
    const Side to = side_of({plan.axes, conversion.to.itemsize()}, &Axis::dst_stride);
    const Side from = side_of({plan.axes, conversion.from.itemsize()}, &Axis::src_stride);
    const FencedBytes source(from.size);
    char* src = random.one_in(2) ? source.begin() : source.end() - from.size;
    std::memcpy(src, random_data(from.size, random.below(1000)).data(), from.size);
    const int64_t start = 128 + (random.one_in(3) ? random.below(64) : 16 * random.below(4));
    Data expected(start + to.size + 128, 0x5a);
    Data found = expected;
    host_convert(plan, conversion, &found[start + to.origin], src + from.origin, options);
    const Expectation expectation{plan, conversion, found.data(), expected.data()};
    expectation.fill(0, start + to.origin, src + from.origin, plan.first_coefficient);
    EXPECT_TRUE(same(found, expected))
        << describe_conversion(conversion) << ", " << describe({plan.axes}) << ", varying "
        << plan.varying_axis << ", stores " << static_cast<int>(options.stores);
  }

  RandomCopies random;

 private:
  struct Expectation {
    // Where a NaN is due, the one that was found will do.
    void fill(int level, int64_t at, const char* src, int64_t coefficient) const {
      if (level == std::ssize(plan.axes)) {
        convert_exactly(conversion, coefficient, expected + at, src);
        if (same_value(conversion.to, expected + at, found + at)) {
          std::memcpy(expected + at, found + at, conversion.to.itemsize());
        }
        return;
      }
      const Axis axis = plan.axes[level];
      const int64_t step = level == plan.varying_axis ? plan.coefficient_step : 0;
      for (int64_t n = 0; n < axis.extent; ++n) {
        fill(level + 1, at + n * axis.dst_stride, src + n * axis.src_stride,
             coefficient + n * step);
      }
    }

    const ConversionPlan& plan;
    const Conversion& conversion;
    const uint8_t* found;
    uint8_t* expected;
  };

  DType random_type() {
    DType dtype{static_cast<Scalar>(random.below(random.one_in(3) ? scalar_count : 15))};
    dtype.swapped = dtype.itemsize() > 1 && random.one_in(6);
    return dtype;
  }
};

class HostConvert : public OnEachIsa {};

void check_random_conversions(uint32_t seed, int rounds, int64_t least, int64_t most,
                              bool wide = false) {
  ConversionChecker checker(seed);
  for (int round = 0; round < rounds && !::testing::Test::HasFailure(); ++round) {
    checker.check_random_layout(least + checker.random.below(most - least),
                                {0, static_cast<Stores>(round % 3)}, wide);
  }
}

TEST_P(HostConvert, SmallRandomLayouts) {
  run([] { check_random_conversions(1, 400, 1, 1500); });
}

TEST_P(HostConvert, RandomLayoutsOfSeveralBlocks) {
  run([] { check_random_conversions(2, 100, 1500, 20'000); });
}

TEST_P(HostConvert, RandomLayoutsOnThreads) {
  run([] { check_random_conversions(3, 6, 140'000, 200'000, true); });
}

TEST_P(HostConvert, RunsOfEveryShortLength) {
  run([] {
    ConversionChecker checker(4);
    for (int64_t count = 1; count < 700; count += count < 200 ? 1 : 3) {
      const Conversion conversion = checker.random_conversion();
      checker.check({{{count, conversion.to.itemsize(), conversion.from.itemsize()}}}, conversion,
                    {1, count % 2 == 0 ? Stores::cached : Stores::streaming});
    }
  });
}

TEST_P(HostConvert, ScalesChannelsAndColumnsOfEveryPeriod) {
  run([] {
    ConversionChecker checker(5);
    for (const int64_t columns : {2, 3, 4, 7, 64, 127, 128, 511, 512, 513, 600, 3001}) {
      const int64_t rows = 6100 / columns;
      const Axes in_order{{rows, 2 * columns, columns}, {columns, 2, 1}};
      const Axes transposed{{rows, 2, columns}, {columns, 2 * rows, 1}};
      for (int variant = 0; variant < 4; ++variant) {
        ConversionPlan plan{variant < 2 ? in_order : transposed};
        Conversion conversion{{Scalar::float16}, {Scalar::uint8}};
        checker.vary(plan, conversion, variant % 2);
        checker.check(plan, conversion, {0, static_cast<Stores>(checker.random.below(3))});
      }
    }
  });
}

TEST_P(HostConvert, NansHaveTheSameBitsOnEveryProcessor) {
  run([] {
    const auto converted = [](const Conversion& conversion, uint64_t bits) {
      uint64_t found = 0;
      host_convert({}, conversion, &found, &bits);
      return found;
    };
    using enum Scalar;
    EXPECT_EQ(converted({{float32}, {float16}}, 0xfc01), 0xffc02000);
    EXPECT_EQ(converted({{float16}, {float32}}, 0x7f802001), 0x7e01);
    const auto times_zero = coefficients_of({0}, {1});
    EXPECT_EQ(converted({{float32}, {float32}, false, times_zero}, 0x7f800000), 0xffc00000);
    EXPECT_EQ(converted({{float32}, {float32}, false, times_zero}, 0x7f800001), 0x7fc00001);
  });
}

INSTANTIATE_TEST_SUITE_P(Isa, HostConvert,
                         ::testing::Values("avx512", "avx2", "portable", "scalar"),
                         [](const auto& info) { return info.param; });

TEST(HostConvertCorners, NoElementsWriteNothing) {
  std::array<float, 2> found{7, 7};
  host_convert({{{2, 4, 1}, {0, 4, 1}}}, {{Scalar::float32}, {Scalar::uint8}}, found.data(),
               nullptr);
  EXPECT_EQ(found, (std::array<float, 2>{7, 7}));
}

TEST(HostConvertCorners, Bfloat16KeepsTheSignOfNan) {
  const std::array<uint32_t, 2> nans{0x7f800001, 0xffffffff};
  std::array<uint16_t, 2> found{};
  host_convert({{{2, 2, 4}}}, {{Scalar::bfloat16}, {Scalar::float32}}, found.data(), nans.data());
  EXPECT_EQ(found, (std::array<uint16_t, 2>{0x7fc0, 0xffc0}));
}

// Literal results, so that the reference and the library cannot be wrong together.
TEST(HostConvertCorners, KnownValues) {
  struct Known {
    Scalar to;
    Scalar from;
    uint64_t bits;
    uint64_t plain;
    uint64_t saturated;
  };
  using enum Scalar;
  const auto of = [](double value) { return std::bit_cast<uint64_t>(value); };
  for (const Known& known : std::initializer_list<Known>{
           {float16, float64, of(1 + 0x1p-11 + 0x1p-40), 0x3c01, 0x3c01},
           {float16, float64, of(65520), 0x7c00, 0x7bff},
           {bfloat16, float64, of(0x1p-134 + 0x1p-180), 1, 1},
           {bfloat16, int64, (uint64_t{257} << 54) + 1, 0x5e81, 0x5e81},
           {bfloat16, int32, (257 << 22) + 1, 0x4e81, 0x4e81},
           {float32, uint64, (uint64_t{0x1000001} << 39) + 1, 0x5f000001, 0x5f000001},
           {float32, float16, 0xfc00, 0xff800000, 0xff7fffff},
           {float8_e4m3fn, float64, of(464), 0x7e, 0x7e},
           {float8_e4m3fn, float64, of(465), 0x7f, 0x7e},
           {float8_e4m3fnuz, float64, of(-1e-9), 0, 0},
           {float8_e5m2fnuz, float64, of(-INFINITY), 0x80, 0xff},
           {float8_e8m0fnu, float64, of(3), 129, 129},
           {float8_e8m0fnu, float64, of(1e-300), 0, 0},
           {float8_e8m0fnu, float64, of(0), 0xff, 0xff},
           {float8_e8m0fnu, float64, of(-1), 0xff, 0xff},
           {float8_e8m0fnu, float64, of(INFINITY), 0xff, 0xfe},
           {int8, float64, of(-128.9), 0x80, 0x80},
           {int64, float64, of(0x1p63), INT64_MAX, INT64_MAX},
           {int32, float64, of(NAN), 0, 0},
           {uint8, int16, 0xfffe, 0xfe, 0},
           {boolean, float8_e4m3fnuz, 0x80, 1, 1},
           {int16, boolean, 0x80, 1, 1}}) {
    for (const bool saturate : {false, true}) {
      const Conversion conversion{{known.to}, {known.from}, saturate};
      uint64_t found = 0;
      uint64_t exact = 0;
      host_convert({}, conversion, &found, &known.bits);
      convert_exactly(conversion, 0, &exact, &known.bits);
      EXPECT_EQ(found, saturate ? known.saturated : known.plain) << describe_conversion(conversion);
      EXPECT_EQ(exact, found) << describe_conversion(conversion);
    }
  }
}

#if defined(__aarch64__)
uint64_t arm_float_modes() {
  uint64_t modes = 0;
  asm volatile("mrs %0, fpcr" : "=r"(modes));
  return modes;
}
#endif

// Workers inherit the modes of the thread that starts them.
TEST(HostConvertCorners, FloatingPointModesChangeNothingAndAreRestored) {
  Data values;
  while (values.size() < 3 * mib) {
    const Data& hard = hard_values_of(Scalar::float64);
    values.insert(values.end(), hard.begin(), hard.end());
  }
  std::vector<KnownRun> runs;
  runs.emplace_back(Conversion{{Scalar::float32}, {Scalar::float64}}, values);
  runs.emplace_back(
      Conversion{{Scalar::bfloat16}, {Scalar::float32}, false, coefficients_of({0.3F}, {0x1p-130})},
      hard_values_of(Scalar::float32));
  runs.emplace_back(Conversion{{Scalar::float32}, {Scalar::int64}}, hard_values_of(Scalar::int64));
  in_child_with({{"USMEM_NUM_THREADS", "4"}}, [&] {
    std::fesetround(FE_UPWARD);
    std::feclearexcept(FE_ALL_EXCEPT);
#if defined(__x86_64__)
    constexpr unsigned subnormals_are_zero = 0x40;
    const unsigned modes = (_mm_getcsr() | _MM_FLUSH_ZERO_ON | subnormals_are_zero) &
                           ~(_MM_MASK_OVERFLOW | _MM_MASK_INVALID);
    _mm_setcsr(modes);
#elif defined(__aarch64__)
    constexpr uint64_t flush_to_zero = 1 << 24;
    constexpr uint64_t one_nan_for_all = 1 << 25;
    const uint64_t modes = arm_float_modes() | flush_to_zero | one_nan_for_all;
    asm volatile("msr fpcr, %0" : : "r"(modes));
#endif
    for (const KnownRun& run : runs) run.check();
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
    run_parallel(4, [&](int) {
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
#if defined(__x86_64__)
      EXPECT_EQ(_mm_getcsr() & ~_MM_EXCEPT_MASK, modes);
#elif defined(__aarch64__)
      EXPECT_EQ(arm_float_modes(), modes);
#endif
    });
  });
}

}  // namespace
}  // namespace usm::testing

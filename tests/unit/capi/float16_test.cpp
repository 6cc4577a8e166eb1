#include <bit>
#include <cfenv>
#include <cmath>
#include <random>

#include "fixture.hpp"

namespace capi_test {

static_assert(dtype_of<Float16>() == USMEM_FLOAT16 && dtype_of<const BFloat16>() == USMEM_BFLOAT16);
static_assert(Float16(1).bits() == 0x3c00 && BFloat16(-2.0).bits() == 0xc000);
static_assert(Float16::from_bits(0x7bff) == 65504 && BFloat16(Float16(0.5F)) == 0.5F);
static_assert(Float16(true) == 1 && BFloat16(int8_t{-128}) == -128);

template <class Narrow>
class NarrowFloats : public testing::Test {
 protected:
  static_assert(sizeof(Narrow) == 2 && std::is_trivial_v<Narrow> &&
                std::is_standard_layout_v<Narrow> && !std::is_convertible_v<float, Narrow>);
  using Limits = std::numeric_limits<Narrow>;

  template <class To, class From>
  static std::vector<To> converted(const std::vector<From>& values) {
    std::vector<To> results(values.size());
    const Dims shape{std::ssize(values)};
    convert(Array::wrap({}, results.data(), shape), Array::wrap({}, values.data(), shape),
            {.casting = Casting::unsafe});
    return results;
  }

  template <class Number>
  static void expect_the_bits_of_a_copy(const std::vector<Number>& values) {
    const auto expected = converted<Narrow>(values);
    for (size_t i = 0; i < values.size(); ++i) {
      const Narrow got(values[i]);
      if (std::isnan(got) && std::isnan(expected[i])) continue;
      ASSERT_EQ(got.bits(), expected[i].bits()) << std::hexfloat << values[i];
    }
  }

  // Every finite value, and the tie above it with the numbers on either side.
  template <class Float>
  static std::vector<Float> around_every_tie() {
    std::vector<Float> values;
    Float gap = 0;
    for (uint16_t bits = 0; bits <= Limits::max().bits(); ++bits) {
      const Float value = Narrow::from_bits(bits);
      if (bits != Limits::max().bits()) gap = Narrow::from_bits(bits + 1) - value;
      const Float tie = value + gap / 2;
      for (const Float near :
           {value, std::nextafter(tie, value), tie, std::nextafter(tie, tie + gap)}) {
        values.push_back(bits % 4 < 2 ? near : -near);
      }
    }
    using Wide = std::numeric_limits<Float>;
    values.insert(values.end(),
                  {-Float{0}, Wide::denorm_min(), Wide::min(), Wide::lowest(), Wide::infinity(),
                   -Wide::infinity(), Wide::quiet_NaN(), Wide::signaling_NaN()});
    return values;
  }
};
using NarrowTypes = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(NarrowFloats, NarrowTypes, );

TYPED_TEST(NarrowFloats, EveryValueWidensAsInACopy) {
  std::vector<TypeParam> values;
  for (uint16_t bits : counting<uint16_t>(1 << 16)) values.push_back(TypeParam::from_bits(bits));
  const auto expected = TestFixture::template converted<float>(values);
  for (size_t i = 0; i < values.size(); ++i) {
    const float got = values[i];
    if (std::isnan(got) && std::isnan(expected[i])) continue;
    ASSERT_EQ(std::bit_cast<uint32_t>(got), std::bit_cast<uint32_t>(expected[i])) << i;
  }
}

TYPED_TEST(NarrowFloats, FloatsRoundOnceAsInACopy) {
  TestFixture::expect_the_bits_of_a_copy(TestFixture::template around_every_tie<float>());
  TestFixture::expect_the_bits_of_a_copy(TestFixture::template around_every_tie<double>());
}

TYPED_TEST(NarrowFloats, IntegersRoundOnceAsInACopy) {
  std::vector<int64_t> values{0, INT64_MIN, INT64_MAX, 65519, 65520};
  std::mt19937_64 random(1);
  for (int shift = 0; shift < 51; ++shift) {
    for (int sample = 0; sample < 64; ++sample) {
      const auto near_a_tie = static_cast<int64_t>(random() % 4096) << shift;
      values.insert(values.end(), {near_a_tie, near_a_tie + 1, 1 - near_a_tie});
    }
  }
  TestFixture::expect_the_bits_of_a_copy(values);
  TestFixture::expect_the_bits_of_a_copy(std::vector<uint64_t>(values.begin(), values.end()));
}

TYPED_TEST(NarrowFloats, TheRoundingModeChangesNothing) {
  const auto values = TestFixture::template around_every_tie<float>();
  std::fesetround(FE_UPWARD);
  TestFixture::expect_the_bits_of_a_copy(values);
  std::fesetround(FE_TONEAREST);
}

TYPED_TEST(NarrowFloats, TheLimitsAreThoseOfTheFormat) {
  using Limits = typename TestFixture::Limits;
  EXPECT_EQ(Limits::epsilon(), std::ldexp(1, 1 - Limits::digits));
  EXPECT_EQ(Limits::epsilon(), TypeParam::from_bits(TypeParam(1).bits() + 1) - 1);
  EXPECT_EQ(Limits::min(), std::ldexp(1, Limits::min_exponent - 1));
  EXPECT_EQ(Limits::denorm_min(), Limits::min() * Limits::epsilon());
  EXPECT_EQ(Limits::max(), std::ldexp(2 - Limits::epsilon(), Limits::max_exponent - 1));
  EXPECT_EQ(Limits::lowest(), -Limits::max());
  EXPECT_EQ(Limits::infinity().bits(), Limits::max().bits() + 1);
  EXPECT_TRUE(std::isinf(Limits::infinity()) && std::isnan(Limits::quiet_NaN()) &&
              std::isnan(Limits::signaling_NaN()));
}

TYPED_TEST(NarrowFloats, TheyServeWhereverAnElementDoes) {
  const Queue queue = Queue::get_default(Device("builtin"));
  std::vector<TypeParam, Allocator<TypeParam>> values(4, Allocator<TypeParam>{queue});
  const Array array = Array::wrap(queue, values.data(), {2, 2});
  array.fill(TypeParam(1.5));
  array.span<TypeParam>()[1] = TypeParam(-2);
  array.accessor<TypeParam, 2>()(1, 0) = TypeParam(values[0] * 2);
  std::vector<TypeParam> read(4);
  array.memory().copy_to_host(read);
  EXPECT_EQ(TestFixture::template converted<float>(read), (std::vector<float>{1.5, -2, 3, 1.5}));
}

}  // namespace capi_test

#include "conformance/placement.hpp"
#include "conformance/suite.hpp"
#include "copy/cast_options.hpp"
#include "copy/host/host_convert.hpp"
#include "layout/axes.hpp"
#include "support/exact_conversion.hpp"

namespace usm::testing {
namespace {

struct ConversionCase {
  DType to;
  DType from;
  Dims shape;
  int varying_axis = -1;  // with one, there are a scale and a bias
  int repeated_axis = -1;
  bool saturate = false;
};

// Above this, the host's engine stands in for the exact reference, to which its own tests hold it.
constexpr int64_t most_exactly_converted = 5000;

template <class Visit>
void for_each_element(const ConversionPlan& plan, const Visit& visit) {
  for (int64_t element = 0; element < count_of(plan.axes); ++element) {
    int64_t rest = element;
    int64_t dst = 0;
    int64_t src = 0;
    int64_t coefficient = 0;
    for (int axis = 0; axis < std::ssize(plan.axes); rest /= plan.axes[axis++].extent) {
      const int64_t index = rest % plan.axes[axis].extent;
      dst += index * plan.axes[axis].dst_stride;
      src += index * plan.axes[axis].src_stride;
      if (axis == plan.varying_axis) coefficient = index;
    }
    visit(dst, src, coefficient);
  }
}

Array along_axis(std::vector<double>& values, size_t axes_after) {
  Dims shape(axes_after + 1, 1);
  shape[0] = std::ssize(values);
  return view_array(view_host(values.data(), values.size() * 8, true, {}), 0,
                    dense_layout(shape, 8), {Scalar::float64});
}

void check_conversion(const Place& to, const Place& from, const ConversionCase& test,
                      unsigned seed) {
  SCOPED_TRACE(concat(scalar_name(test.from.scalar), " in ", kind_name(from.kind), " to ",
                      scalar_name(test.to.scalar), " in ", kind_name(to.kind), ", shape ",
                      to_string(test.shape), ", seed ", seed));
  std::mt19937 random(seed);
  const GuardedView dst = random_view(test.shape, test.to.itemsize(), false, random);
  GuardedView src = random_view(test.shape, test.from.itemsize(), false, random);
  if (test.repeated_axis >= 0) src.layout.strides[test.repeated_axis] = 0;
  Data before = random_data(dst.bytes, seed);
  Data source = random_data(src.bytes, seed + 1000);
  Data expected = before;

  Conversion conversion{test.to, test.from, test.saturate};
  CastOptions options{Casting::unsafe, test.saturate};
  Coefficients coefficients;
  Array scale;
  Array bias;
  if (test.varying_axis >= 0) {
    for (int64_t index = 0; index < test.shape[test.varying_axis]; ++index) {
      coefficients.scale.push_back(static_cast<double>(index % 1021 + 1) / 64);
      coefficients.bias.push_back(static_cast<double>(index % 7) - 2.5);
    }
    conversion.coefficients = std::make_shared<Coefficients>(coefficients);
    scale = along_axis(coefficients.scale, test.shape.size() - 1 - test.varying_axis);
    bias = along_axis(coefficients.bias, test.shape.size() - 1 - test.varying_axis);
    options = {Casting::no, test.saturate, &scale, &bias};
  }

  const Array into = array_at(to, before, dst, test.to);
  if (seed % 2 == 0) {
    convert(into, array_at(from, source, src, test.from), options);
  } else {
    convert_async(into, array_at(from, source, src, test.from), options);
  }
  const Data found = read(into.memory);

  ConversionPlan plan{{}, test.varying_axis};
  for (size_t axis = 0; axis < test.shape.size(); ++axis) {
    plan.axes.push_back({test.shape[axis], dst.layout.strides[axis], src.layout.strides[axis]});
  }
  const bool is_exact = count_of(plan.axes) <= most_exactly_converted;
  if (!is_exact) host_convert(plan, conversion, &expected[dst.offset], &source[src.offset]);
  if (!is_exact && found == expected) return;
  for_each_element(plan, [&](int64_t written, int64_t read, int64_t coefficient) {
    uint8_t* value = &expected[dst.offset + written];
    const uint8_t* theirs = &found[dst.offset + written];
    if (is_exact) convert_exactly(conversion, coefficient, value, &source[src.offset + read]);
    if (same_value(test.to, value, theirs)) std::memcpy(value, theirs, test.to.itemsize());
  });
  EXPECT_TRUE(same(found, expected));
}

using enum Scalar;

TEST_P(Conformance, AConversionIsExactInAnyDirection) {
  const Ref<Queue> elsewhere = queue_in_new_context();
  const Place here{&queue(), USMEM_KIND_DEVICE};
  const Place there{elsewhere.get(), USMEM_KIND_DEVICE};
  const Place pageable{nullptr, USMEM_KIND_UNKNOWN};
  const Place other_kind{&queue(), kinds().back()};
  unsigned seed = 0;
  for (const auto& [to, from] :
       {std::pair(here, here), std::pair(here, pageable), std::pair(pageable, here),
        std::pair(there, here), std::pair(here, other_kind), std::pair(other_kind, here)}) {
    for (const ConversionCase& test : std::initializer_list<ConversionCase>{
             {{float32}, {float64}, {}},
             {{float16}, {uint8}, {5, 3, 9}, 1},
             {{int8}, {float32, true}, {7, 11}, 0, 0},
             {{bfloat16, true}, {int64}, {37, 4}, -1, 1},
             {{complex64}, {complex128}, {19}, -1, -1, true},
         }) {
      check_conversion(to, from, test, ++seed);
    }
  }
}

// Each of the three that can convert does, with coefficients that span several loads.
TEST_P(Conformance, ALargeConversionCrossesInSeveralLoads) {
  if (large() < mib) GTEST_SKIP() << "the device is a slow simulator";
  const Ref<Queue> elsewhere = queue_in_new_context();
  const Place here{&queue(), USMEM_KIND_DEVICE};
  const Place there{elsewhere.get(), USMEM_KIND_DEVICE};
  const Place pageable{nullptr, USMEM_KIND_UNKNOWN};
  unsigned seed = 100;
  for (const auto& [to, from] :
       {std::pair(here, pageable), std::pair(pageable, here), std::pair(there, here)}) {
    for (const ConversionCase& test : std::initializer_list<ConversionCase>{
             {{int64}, {int32}, {1031, 3, 47}, 0},
             {{int32}, {int64}, {1031, 3, 47}, 0},
             {{int64}, {int32}, {301, 457}, 0, 0},
             {{int32}, {int64}, {301, 457}, 0, 0},
             {{int32}, {int64}, {301, 457}, 1, 0},
         }) {
      check_conversion(to, from, test, ++seed);
    }
  }
}

TEST_P(Conformance, AConversionReadsItsWholeSourceFirst) {
  constexpr int64_t count = 500;
  const Data data = random_data(4 * count, 11);
  const auto view = [](const Memory& memory, int64_t offset, Scalar scalar) {
    return view_array(memory, offset, dense_layout({count}, DType{scalar}.itemsize()), {scalar});
  };
  for (const usmem_kind kind : kinds()) {
    for (const auto& [to, from, offset] :
         {std::tuple(int32, uint8, 0), std::tuple(int32, uint8, 1500),
          std::tuple(float32, int32, 0)}) {
      const Memory memory = holding(queue(), kind, data);
      convert_async(view(memory, 0, to), view(memory, offset, from), {Casting::unsafe});
      Data expected(data.size());
      for (int64_t index = 0; index < count; ++index) {
        convert_exactly({{to}, {from}}, 0, &expected[4 * index],
                        &data[offset + DType{from}.itemsize() * index]);
      }
      EXPECT_TRUE(same(read(memory), expected)) << kind_name(kind) << ' ' << offset;
    }
  }
}

TEST_P(Conformance, ABadConversionChangesNothing) {
  const Data data = random_data(24, 12);
  const Array dst =
      view_array(holding(queue(), USMEM_KIND_DEVICE, data), 0, dense_layout({2, 3}, 4), {float32});
  const auto source = [&](Scalar scalar) {
    return view_array(holding(queue(), USMEM_KIND_DEVICE, Data(48)), 0, dense_layout({2, 3}, 8),
                      {scalar});
  };
  std::vector<double> two(2);
  std::vector<double> three(3);
  const Array too_short = along_axis(two, 0);
  const Array by_row = along_axis(two, 1);
  const Array by_column = along_axis(three, 0);
  const auto fails = [&](usmem_status status, const char* words, Scalar from, CastOptions options) {
    return fails_with(status, words, [&] { convert(dst, source(from), options); });
  };
  EXPECT_TRUE(
      fails(USMEM_ERROR_INVALID_TYPE, "pass casting='same_kind'", float64, {Casting::safe}));
  EXPECT_TRUE(fails(USMEM_ERROR_INVALID_TYPE, "imaginary", complex64, {Casting::unsafe}));
  EXPECT_TRUE(
      fails(USMEM_ERROR_INVALID_VALUE, "'bias' has shape (2,)", int64, {.bias = &too_short}));
  EXPECT_TRUE(
      fails(USMEM_ERROR_INVALID_VALUE, "same axis", int64, {.scale = &by_row, .bias = &by_column}));
  EXPECT_TRUE(same(read(dst.memory), data));
}

}  // namespace
}  // namespace usm::testing

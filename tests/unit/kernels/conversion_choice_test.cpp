// Which kernel a conversion gets. Any would give the right result, so only these notice a slow one.
#include <gtest/gtest.h>

#include "unit/kernels/conversion_cases.hpp"

namespace usm::kernel_test {
namespace {

std::string summary_of(const ConversionCase& job) {
  std::string text;
  for (const KernelLaunch& launch : launches_of(job)) {
    const ConvertingVariant& variant = launch.variant.converting;
    text += text.empty() ? "" : "; ";
    if (launch.variant.kind == KernelKind::tile) {
      text += "tile";
      continue;
    }
    text += launch.variant.kind == KernelKind::convert_transpose
                ? "transpose"
                : concat(variant.inner, 'x', variant.outer);
    text += concat(" reads ", +variant.src_access, " writes ", +variant.dst_access,
                   variant.exchanges ? " exchanged" : "", variant.table ? " table" : "");
  }
  return text;
}

TEST(ConversionChoice, TheCasesReachEachForm) {
  std::map<std::string, std::string> found;
  for (const auto& [name, job] : conversions_of_each_form()) found[name] = summary_of(job);
  const std::map<std::string, std::string> expected = {
      {"columns", "4x4 reads 16 writes 16 table"},
      {"cropped", "8x1 reads 2 writes 8"},
      {"dense", "4x1 reads 16 writes 8"},
      {"dense with both ends", "1x1 reads 8 writes 4; 1x1 reads 8 writes 4; 2x1 reads 16 writes 8"},
      {"joined", "3x4 reads 16 writes 4 exchanged"},
      {"pixels", "3x4 reads 4 writes 16 exchanged"},
      {"short axes", "tile"},
      {"split", "8x3 reads 8 writes 16"},
      {"split back", "1x3 reads 2 writes 4"},
      {"stepped back", "2x1 reads 8 writes 4"},
      {"transposed", "transpose reads 16 writes 16 table"},
      {"transposed bytes", "transpose reads 16 writes 16"},
      {"transposed odd", "transpose reads 4 writes 1 table"},
      {"unaligned", "1x1 reads 2 writes 1"},
  };
  EXPECT_EQ(found, expected);
}

TEST(ConversionChoice, OneKernelServesEveryBatchAndEveryScale) {
  const auto variant_for = [](int64_t images, int64_t pixels, int64_t seed) {
    auto job = ConversionCase({Scalar::float16}, {Scalar::uint8},
                              permutation({images, pixels, 3}, {0, 2, 1}))
                   .scaled(2);
    job.conversion.coefficients = some_coefficients(3, seed);
    const auto launches = launches_of(job);
    EXPECT_EQ(launches.size(), 1U);
    return launches.at(0).variant;
  };
  EXPECT_EQ(variant_for(512, 224 * 224, 0), variant_for(1, 1080 * 1920, 5));
}

TEST(ConversionChoice, AHugeConversionIsCutWithItsCoefficients) {
  const auto job =
      ConversionCase({Scalar::float32}, {Scalar::uint8}, permutation({20000, 1 << 18}, {0, 1}))
          .scaled(1);
  int64_t elements = 0;
  for (const KernelLaunch& launch : launches_of(job)) {
    const kernel::Launch& common = launch.parameters.convert.launch;
    EXPECT_LE(launch.table.count, kernel::tuning::most_coefficients);
    EXPECT_EQ(launch.table.first, common.src % (1 << 18));
    EXPECT_TRUE(launch.variant.wide);
    const int64_t count =
        int64_t{common.items} * launch.variant.converting.inner * launch.variant.converting.outer;
    EXPECT_LT(count, int64_t{1} << 31);
    elements += count;
  }
  EXPECT_EQ(elements, count_of(job.plan.axes));
}

}  // namespace
}  // namespace usm::kernel_test

// Prints a digest of every bit that each conversion gives, NaNs included, for comparing builds. The
// inputs are made with integer arithmetic alone, so they are the same everywhere.
#include <cinttypes>
#include <cstdio>

#include "copy/host/host_convert.hpp"
#include "support/exact_conversion.hpp"

namespace usm::testing {
namespace {

constexpr size_t random_count = 4096;

std::vector<uint64_t> random_words(size_t count, uint64_t seed) {
  std::vector<uint64_t> words(count);
  std::mt19937_64 random(seed);
  for (uint64_t& word : words) word = random();
  return words;
}

// Between 2^-24 and 2^40. Random bits seldom give a float that a narrower type can hold.
exact::Number moderate_number(uint64_t word) {
  return {(word & 64) != 0, word >> 11 | uint64_t{1} << 52, static_cast<int>(word % 64) - 76};
}

Data inputs_of(DType dtype) {
  Data values = hard_values(dtype);
  const Data noise = random_data(random_count * dtype.itemsize(), 1);
  values.insert(values.end(), noise.begin(), noise.end());
  const exact::Part part(dtype);
  for (const uint64_t word : random_words(random_count * part.count(), 2)) {
    const exact::Number number = moderate_number(word);
    values.resize(values.size() + part.bytes);
    part.store(exact::is_floating(dtype.scalar)
                   ? exact::encode(exact::format_of(dtype.scalar), number)
                   : part.integer_from(number, false, false),
               &values[values.size() - part.bytes]);
  }
  return values;
}

// Exact in float32, and so in either working type.
std::vector<double> random_coefficients(size_t count, uint64_t seed) {
  std::vector<double> values;
  for (const uint64_t word : random_words(count, seed)) {
    const uint64_t bits = exact::encode(exact::format_of(Scalar::float32), moderate_number(word));
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  return values;
}

struct Variant {
  const char* name;
  bool swapped = false;
  std::shared_ptr<const Coefficients> coefficients;
};

std::vector<Variant> variants_for(size_t count) {
  const auto scaling = [](const char* name, std::vector<double> scale, std::vector<double> bias) {
    return Variant{name, false,
                   std::make_shared<Coefficients>(Coefficients{std::move(scale), std::move(bias)})};
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return {{"plain"},
          {"byte-swapped", true},
          scaling("halved, which gives ties", {0.5}, {-0.0}),
          scaling("normalised, which a fused add would change", {1 / 255.0F}, {-0.485F}),
          scaling("scaled to subnormals", {-0x1.8p-130}, {0x1p-149}),
          scaling("times zero, which makes NaNs", {0}, {1}),
          scaling("minus infinity, which makes NaNs", {0x1p100}, {-infinity}),
          scaling("each scaled at random", random_coefficients(count, 3),
                  random_coefficients(count, 4))};
}

uint64_t digest_of(const Conversion& conversion, const Data& source) {
  const int64_t count = std::ssize(source) / conversion.from.itemsize();
  ConversionPlan plan{{{count, conversion.to.itemsize(), conversion.from.itemsize()}}};
  if (conversion.coefficients && conversion.coefficients->scale.size() > 1) plan.varying_axis = 0;
  std::vector<uint64_t> result((count * conversion.to.itemsize() + 7) / 8);
  host_convert(plan, conversion, result.data(), source.data());
  uint64_t digest = 0;
  // The rotation keeps two changed sign bits from cancelling.
  for (const uint64_t word : result) digest = std::rotl((digest ^ word) * 0x9e3779b97f4a7c15, 29);
  return digest;
}

void print_digests_from(Scalar from) {
  const auto is_complex = [](Scalar scalar) { return exact::Part({scalar}).count() == 2; };
  const Data source = inputs_of({from});
  Data swapped = source;
  const int64_t unit = DType{from}.swap_unit();
  for (auto at = swapped.begin(); at != swapped.end(); at += unit) std::reverse(at, at + unit);

  for (const Variant& variant : variants_for(source.size() / DType{from}.itemsize())) {
    const auto ordered = [&](Scalar scalar) {
      return DType{scalar, variant.swapped && DType{scalar}.itemsize() > 1};
    };
    for (int index = 0; index < scalar_count; ++index) {
      const auto to = static_cast<Scalar>(index);
      if (is_complex(from) && !is_complex(to) && to != Scalar::boolean) continue;
      if (variant.coefficients && (is_complex(from) || is_complex(to))) continue;
      for (const bool saturate : {false, true}) {
        const Conversion conversion{ordered(to), ordered(from), saturate, variant.coefficients};
        const std::string name = concat(scalar_name(from), " to ", scalar_name(to),
                                        saturate ? ", saturated, " : ", ", variant.name);
        std::printf("%016" PRIx64 " %s\n",
                    digest_of(conversion, variant.swapped ? swapped : source), name.c_str());
      }
    }
  }
}

}  // namespace
}  // namespace usm::testing

int main() {
  for (int from = 0; from < usm::scalar_count; ++from) {
    usm::testing::print_digests_from(static_cast<usm::Scalar>(from));
  }
}

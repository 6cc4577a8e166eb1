// Checks kernels/numbers.cl for every pair of types. One kernel serves them all, since it takes as
// a parameter the rule that a copy's kernel has as a constant.
#include "copy/device/rule.hpp"
#include "support/exact_conversion.hpp"
#include "unit/kernels/conversion_cases.hpp"
#include "unit/kernels/rig.hpp"

namespace usm::kernel_test {
namespace {

constexpr const char* any_rule_kernel = R"(
typedef struct { Rule rule; Coefficient by; } AnyRule;
KERNEL any_rule(GLOBAL Bits* dst, const GLOBAL Bits* src, const AnyRule p) {
  dst[GROUP * THREADS + THREAD] = converted(p.rule, src[GROUP * THREADS + THREAD], p.by);
})";

class RuleChecker {
 public:
  RuleChecker(Rig& rig, const char* options) : rig_(rig) {
    const ConversionCase widest({Scalar::float64}, {Scalar::float64}, {});
    const std::string source = kernel_source(launches_of(widest).at(0).variant) + any_rule_kernel;
    const OwnedHandle program = open_handle(
        rig.backend, USMEM_BE_PROGRAM, &usmem_backend::build, rig.context.get(), rig.device,
        int32_t{USMEM_BE_SOURCE}, static_cast<const void*>(source.data()), source.size(), options);
    kernel_ = open_handle(rig.backend, USMEM_BE_KERNEL, &usmem_backend::open_kernel, program.get(),
                          "any_rule");
  }

  // One in `step` of the type's hard values becomes the source.
  void load(DType from, size_t step = 1) {
    const Buffer all = testing::hard_values(from);
    const size_t size = from.itemsize();
    if (size != 2) step = 1;
    values_.clear();
    Buffer parts(most * slot);
    for (count_ = 0; count_ * step * size < all.size(); ++count_) {
      const uint8_t* value = &all[count_ * step * size];
      values_.insert(values_.end(), value, value + size);
      for (size_t at = 0; at < size; at += from.swap_unit()) {
        std::memcpy(&parts[count_ * slot + (at == 0 ? 0 : 8)], value + at, from.swap_unit());
      }
    }
    src_.write(0, parts);
  }

  ::testing::AssertionResult is_exact(const Conversion& conversion) {
    struct {
      kernel::Rule rule;
      uint64_t by[2];
    } parameters{kernel::rule_of(kernel::variant_of(conversion)), {}};
    if (conversion.coefficients) kernel::write_coefficients(conversion, {}, parameters.by);
    if (parameters.rule.working_bytes == 4) parameters.by[1] = parameters.by[0] >> 32;
    const usmem_be_argument arguments[] = {{USMEM_BE_ARG_MEMORY, dst_.size, nullptr, dst_.address},
                                           {USMEM_BE_ARG_MEMORY, src_.size, nullptr, src_.address},
                                           {USMEM_BE_ARG_VALUE, sizeof parameters, &parameters}};
    const usmem_be_range range{1, {most, 1, 1}, {256, 1, 1}};
    rig_.backend.call(&usmem_backend::launch, rig_.queue.get(), kernel_.get(), &range, arguments,
                      std::size(arguments));
    Buffer found = dst_.read(0, count_ * slot);
    const size_t part = conversion.to.swap_unit();
    for (size_t index = 0; index < count_; ++index) {
      uint8_t* element = &found[index * slot];
      std::memmove(element + part, element + 8, part);
      uint8_t expected[16] = {};
      const uint8_t* value = &values_[index * conversion.from.itemsize()];
      testing::convert_exactly(conversion, 0, expected, value);
      if (testing::same_value(conversion.to, expected, element)) continue;
      ConversionCase job(conversion.to, conversion.from, {});
      job.conversion = conversion;
      const auto shown = [](const uint8_t* bytes, DType dtype) {
        return ::testing::PrintToString(std::vector<int>(bytes, bytes + dtype.itemsize()));
      };
      return ::testing::AssertionFailure()
             << job.text() << ": " << shown(value, conversion.from) << " gave "
             << shown(element, conversion.to) << ", not " << shown(expected, conversion.to);
    }
    return ::testing::AssertionSuccess();
  }

 private:
  static constexpr size_t most = 1 << 16;
  static constexpr size_t slot = 16;

  Rig& rig_;
  OwnedHandle kernel_;
  Rig::Block dst_{rig_, most* slot};
  Rig::Block src_{rig_, most* slot};
  Buffer values_;
  size_t count_ = 0;
};

// Visits the pairs from `from`, but not complex to real; of those, every third changes byte order.
template <class Visit>
void for_each_destination(DType from, const Visit& visit) {
  for (int index = 0; index < scalar_count; ++index) {
    DType to{static_cast<Scalar>(index)};
    to.swapped = to.itemsize() > 1 && (index + static_cast<int>(from.scalar)) % 3 == 0;
    const bool to_complex = to.swap_unit() != to.itemsize();
    if (to_complex || from.swap_unit() == from.itemsize()) visit(to, to_complex);
  }
}

class Rules : public OnDevices {};

TEST_P(Rules, EveryPairIsExact) {
  on_each_device([](Rig& rig) {
    RuleChecker checker(rig, "");
    for (int index = 0; index < scalar_count; ++index) {
      const DType from{static_cast<Scalar>(index)};
      checker.load(from);
      for_each_destination(from, [&](DType to, bool) {
        EXPECT_TRUE(checker.is_exact({to, from}));
        EXPECT_TRUE(checker.is_exact({to, from, true}));
      });
    }
  });
}

// The second gives ties between integers, and the third gives subnormals.
TEST_P(Rules, EveryPairIsExactWhenScaled) {
  const std::shared_ptr<const Coefficients> all[] = {
      some_coefficients(1), std::make_shared<Coefficients>(Coefficients{{-0.5}, {-0.0}}),
      std::make_shared<Coefficients>(Coefficients{{0x1.4p-133}, {0x1p-149}})};
  on_each_device([&](Rig& rig) {
    RuleChecker checker(rig, "");
    for (int index = 0; index < scalar_count; ++index) {
      DType from{static_cast<Scalar>(index)};
      from.swapped = from.itemsize() > 1;
      checker.load(from, 31);
      for_each_destination(from, [&](DType to, bool to_complex) {
        if (to_complex) return;
        for (const auto& by : all) EXPECT_TRUE(checker.is_exact({to, from, by == all[1], by}));
      });
    }
  });
}

TEST_P(Rules, WhatADeviceThatFlushesAcceptsIsExactThere) {
  constexpr kernel::Arithmetic flushing{.rounds_to_nearest = true, .has_float64 = true};
  Rig rig(*backend_, devices_.front());
  RuleChecker checker(rig, GetParam() == "cuda" ? "--ftz=true" : "-cl-denorms-are-zero");
  int spoilt = 0;
  for (int index = 0; index < scalar_count; ++index) {
    const DType from{static_cast<Scalar>(index)};
    checker.load(from, 31);
    for_each_destination(from, [&](DType to, bool to_complex) {
      for (const auto& by : {{}, some_coefficients(1)}) {
        if (by && to_complex) continue;
        const Conversion conversion{to, from, false, by};
        const auto result = checker.is_exact(conversion);
        if (kernel::is_exact(conversion, flushing)) {
          EXPECT_TRUE(result);
        }
        spoilt += result ? 0 : 1;
      }
    });
  }
  if (spoilt == 0) GTEST_SKIP() << "the device keeps subnormals even when it is asked not to";
}

INSTANTIATE_TEST_SUITE_P(On, Rules, ::testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

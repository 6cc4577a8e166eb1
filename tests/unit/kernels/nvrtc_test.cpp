// NVRTC needs no GPU, so the CUDA dialect is compiled wherever the library is.
#include <gtest/gtest.h>

#include <map>
#include <optional>

#include "copy/device/batch_tables.hpp"
#include "copy/device/index_scans.hpp"
#include "copy/device/indexed_launch.hpp"
#include "os/library.hpp"
#include "support/ci.hpp"
#include "unit/kernels/conversion_cases.hpp"

namespace usm::kernel_test {
namespace {

class Nvrtc {
 public:
  Nvrtc() {
    library_.bind(create_, "nvrtcCreateProgram");
    library_.bind(compile_, "nvrtcCompileProgram");
    library_.bind(log_size_, "nvrtcGetProgramLogSize");
    library_.bind(log_, "nvrtcGetProgramLog");
    library_.bind(destroy_, "nvrtcDestroyProgram");
  }

  std::pair<bool, std::string> compile(const std::string& source,
                                       const char* architecture = "-arch=sm_80") const {
    void* program = nullptr;
    EXPECT_EQ(create_(&program, source.c_str(), "copy.cu", 0, nullptr, nullptr), 0);
    const char* options[] = {architecture};
    const bool compiled = compile_(program, 1, options) == 0;
    size_t size = 0;
    EXPECT_EQ(log_size_(program, &size), 0);
    std::string log(size, '\0');
    EXPECT_EQ(log_(program, log.data()), 0);
    EXPECT_EQ(destroy_(&program), 0);
    return {compiled, log};
  }

 private:
  Library library_{{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"}};
  int (*create_)(void**, const char*, const char*, int, const char**, const char**) = nullptr;
  int (*compile_)(void*, int, const char**) = nullptr;
  int (*log_size_)(void*, size_t*) = nullptr;
  int (*log_)(void*, char*) = nullptr;
  int (*destroy_)(void**) = nullptr;
};

TEST(KernelSource, EachFormCompilesForCudaWithoutWarnings) {
  std::optional<Nvrtc> nvrtc;
  try {
    nvrtc.emplace();
  } catch (const Error& error) {
    USM_SKIP_UNLESS_CI(error.what());
  }
  std::map<std::string, std::string> sources;
  for (const int64_t size : {1, 2, 4, 8, 16}) {
    for (const Case& copy : cases_of_each_form(size)) {
      KernelVariant variant = launches_of(copy, {1024, 48 << 10}).at(0).variant;
      sources[kernel_source(variant)] = copy.text();
      if (size != 1) continue;
      variant.wide = true;
      variant.rank = kernel::RANK;
      sources[kernel_source(variant)] = "wide and deep " + copy.text();
    }
  }
  const KernelLimits limits{1024, 48 << 10, 4096, true};
  sources[kernel_source(batch_variant(limits, KernelForm::plain, 1))] = "a batch of runs";
  sources[kernel_source(batch_variant(limits, KernelForm::strided, 16))] = "a batch of walks";
  const Conversion scaled{{Scalar::float16}, {Scalar::uint8}, false, some_coefficients(3)};
  sources[kernel_source(batch_variant(limits, KernelForm::strided, scaled))] = "scaled walks";
  const Conversion cast{{Scalar::float16}, {Scalar::float32}};
  sources[kernel_source(batch_variant(limits, KernelForm::plain, cast))] = "cast runs";
  sources[kernel_source(IndexScans::variant(limits))] = "the scans of indices";
  const auto add_rows = [&](const KernelLaunch& launch) {
    sources[kernel_source(launch.variant)] = "rows";
  };
  for_each_indexed_launch({.side = &Axis::dst_stride, .spacing_bits = 9},
                          plan_copy({{{5, 512, 64}, {64, 1, 1}}}), {}, {}, limits, add_rows);
  for_each_indexed_launch({.side = &Axis::src_stride, .spacing_bits = 9},
                          {{{3, 128, 512}, {64, 2, 1}}, 0}, scaled, {}, {}, limits, add_rows);
  for (const auto& [source, name] : sources) {
    const auto [compiled, log] = nvrtc->compile(source);
    EXPECT_TRUE(compiled && log.find("warning") == std::string::npos) << name << '\n' << log;
  }
}

// The oldest architecture has no instruction for bfloat16 or float8, and the newest has both.
TEST(KernelSource, EachConversionCompilesForCudaWithoutWarnings) {
  std::optional<Nvrtc> nvrtc;
  try {
    nvrtc.emplace();
  } catch (const Error& error) {
    USM_SKIP_UNLESS_CI(error.what());
  }
  for (const auto& [name, conversion] : conversions_of_each_form()) {
    const std::string source = kernel_source(launches_of(conversion).back().variant);
    for (const char* architecture : {"-arch=sm_75", "-arch=sm_90"}) {
      const auto [compiled, log] = nvrtc->compile(source, architecture);
      EXPECT_TRUE(compiled && log.find("warning") == std::string::npos) << name << '\n' << log;
    }
  }
}

}  // namespace
}  // namespace usm::kernel_test

// A fixture whose parameter is a value of USMEM_ISA.
#pragma once

#include "copy/host/host_copy.hpp"
#include "in_child.hpp"

namespace usm::testing {

class OnEachIsa : public ::testing::TestWithParam<const char*> {
 protected:
  // More threads than a small machine has cores, so that they interleave at any point.
  static void run(const std::function<void()>& body) {
    if (!is_available(GetParam())) GTEST_SKIP() << "this CPU has no " << GetParam();
    in_child_with({{"USMEM_ISA", GetParam()}, {"USMEM_NUM_THREADS", "5"}}, [&] {
      ASSERT_STREQ(host_copy_isa(), GetParam());
      body();
    });
  }

 public:
  static bool is_available(std::string_view isa) {
#if defined(__x86_64__)
    if (isa == "avx512") return __builtin_cpu_supports("avx512bw");
    if (isa == "avx2") return __builtin_cpu_supports("avx2");
#endif
    return !isa.starts_with("avx");
  }
};

}  // namespace usm::testing

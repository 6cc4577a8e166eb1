// Our declarations of the OpenCL ABI against the Khronos headers.
#include <gtest/gtest.h>

#include "opencl/api.hpp"
#include "support/ci.hpp"

#if __has_include(<CL/cl_ext.h>)
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

namespace {

namespace ours = usm::opencl;

TEST(OpenClAbi, ConstantsHaveTheHeadersValues) {
#define SAME_VALUE(name, value) EXPECT_EQ(int64_t{ours::name}, int64_t{CL_##name}) << #name;
  USMEM_CL_ERRORS(SAME_VALUE)
  USMEM_CL_CONSTANTS(SAME_VALUE)
}

TEST(OpenClAbi, FunctionsHaveTheHeadersSignatures) {
#define SAME_TYPE(name, ...) \
  EXPECT_TRUE((std::is_same_v<decltype(table.name.raw), decltype(&::name)>)) << #name;
  {
    const ours::Api table;
    USMEM_CL_CORE(SAME_TYPE)
    USMEM_CL_LATER(SAME_TYPE)
  }
  const ours::UsmApi table;
  USMEM_CL_USM(SAME_TYPE)
}

TEST(OpenClAbi, BufferRegionHasTheHeadersLayout) {
  EXPECT_EQ(sizeof(ours::BufferRegion), sizeof(cl_buffer_region));
  EXPECT_EQ(offsetof(ours::BufferRegion, origin), offsetof(cl_buffer_region, origin));
  EXPECT_EQ(offsetof(ours::BufferRegion, size), offsetof(cl_buffer_region, size));
}

}  // namespace
#else
TEST(OpenClAbi, NeedsTheHeaders) {
  USM_SKIP_UNLESS_CI("the OpenCL headers (opencl-headers) are not installed");
}
#endif

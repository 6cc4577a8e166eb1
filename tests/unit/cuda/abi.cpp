// Our declarations of the CUDA ABI against the toolkit's headers.
#include "cuda/abi.hpp"

#include "support/ci.hpp"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#define __CUDA_API_VERSION_INTERNAL  // declares every version of a function under its symbol's name
#include <cuda.h>
#include <nvrtc.h>
#endif

#if CUDA_VERSION >= 12050

namespace {

// What the calling convention sees of a type, since ours are integers where theirs are enums.
template <class T>
std::string shape_of() {
  using Bare = std::remove_cv_t<T>;
  if constexpr (std::is_pointer_v<Bare>) {
    return shape_of<std::remove_pointer_t<Bare>>() + "*";
  } else if constexpr (std::is_function_v<Bare>) {
    return "function";
  } else if constexpr (std::is_void_v<Bare> || std::is_class_v<Bare>) {
    return std::is_void_v<Bare> ? "void" : "struct";
  } else {
    return (std::is_floating_point_v<Bare> ? "f" : "i") + std::to_string(sizeof(Bare));
  }
}

template <class Returned, class... Parameters>
std::string signature_of(Returned (*)(Parameters...)) {
  return (shape_of<Returned>() + ... + (" " + shape_of<Parameters>()));
}

TEST(CudaAbi, FunctionsMatchTheToolkit) {
  const usm::cuda::Driver driver;
  const usm::cuda::Nvrtc nvrtc;
#define SAME_SIGNATURE(table, name) \
  EXPECT_EQ(signature_of((table).name), signature_of(decltype(&::name){})) << #name;
#define SAME_AS_DRIVER(name, ...) SAME_SIGNATURE(driver, name)
#define SAME_AS_NVRTC(name, ...) SAME_SIGNATURE(nvrtc, name)
  USM_CUDA_FUNCTIONS(SAME_AS_DRIVER)
  USM_CUDA_OPTIONAL_FUNCTIONS(SAME_AS_DRIVER)
  USM_NVRTC_FUNCTIONS(SAME_AS_NVRTC)
  SAME_SIGNATURE(nvrtc, nvrtcGetErrorString)
}

TEST(CudaAbi, ConstantsMatchTheToolkit) {
#define SAME_CONSTANT(name, value) EXPECT_EQ(usm::cuda::name, static_cast<int>(::name)) << #name;
  USM_CUDA_CONSTANTS(SAME_CONSTANT)
  EXPECT_EQ(usm::cuda::legacy_stream, reinterpret_cast<uintptr_t>(CU_STREAM_LEGACY));
  EXPECT_EQ(usm::cuda::per_thread_stream, reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD));
  EXPECT_EQ(usm::cuda::portable_and_mapped,
            unsigned{CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP});
}

TEST(CudaAbi, ThePitchedCopyMatchesTheToolkit) {
  using usm::cuda::PitchedCopy;
#define SAME_OFFSET(ours, theirs) \
  EXPECT_EQ(offsetof(PitchedCopy, ours), offsetof(CUDA_MEMCPY2D, theirs))
  SAME_OFFSET(src.memory_type, srcMemoryType);
  SAME_OFFSET(src.host, srcHost);
  SAME_OFFSET(src.device, srcDevice);
  SAME_OFFSET(src.pitch, srcPitch);
  SAME_OFFSET(dst.memory_type, dstMemoryType);
  SAME_OFFSET(dst.host, dstHost);
  SAME_OFFSET(dst.device, dstDevice);
  SAME_OFFSET(dst.pitch, dstPitch);
  SAME_OFFSET(width, WidthInBytes);
  SAME_OFFSET(rows, Height);
  EXPECT_EQ(sizeof(PitchedCopy), sizeof(CUDA_MEMCPY2D));
}

TEST(CudaAbi, TheVirtualMemoryStructsMatchTheToolkit) {
  using usm::cuda::MemoryAccess;
  using usm::cuda::PhysicalProperties;
  EXPECT_EQ(offsetof(PhysicalProperties, handle_types),
            offsetof(CUmemAllocationProp, requestedHandleTypes));
  EXPECT_EQ(offsetof(PhysicalProperties, location.type),
            offsetof(CUmemAllocationProp, location.type));
  EXPECT_EQ(offsetof(PhysicalProperties, location.id), offsetof(CUmemAllocationProp, location.id));
  EXPECT_EQ(sizeof(PhysicalProperties), sizeof(CUmemAllocationProp));
  EXPECT_EQ(offsetof(MemoryAccess, flags), offsetof(CUmemAccessDesc, flags));
  EXPECT_EQ(sizeof(MemoryAccess), sizeof(CUmemAccessDesc));
  EXPECT_EQ(sizeof(usm::cuda::Uuid), sizeof(CUuuid));
}

}  // namespace

#else

TEST(CudaAbi, MatchesTheToolkit) {
  USM_SKIP_UNLESS_CI("cuda.h and nvrtc.h of CUDA 12.5 or later were not found; set CUDA_HOME");
}

#endif

// What differs between CUDA C++ and OpenCL C 1.2. Everything after this file is common to both.
// The host defines the variant's macros first: see src/copy/device/variant.cpp.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef long i64;

#ifdef __OPENCL_VERSION__
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_ARRAY __local
#define RESTRICT restrict
#define THREAD ((u32)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
#define JOIN_HALVES(low, high) upsample((u16)(high), (u16)(low))
// The word that begins `bytes` % 4 into two neighbouring words.
#define WORD_ACROSS(low, high, bytes) ((u32)(upsample(high, low) >> (bytes) % 4 * 8))
#else
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define RESTRICT __restrict__
#define THREAD threadIdx.x
#define BARRIER() __syncthreads()
#define HIGH_PRODUCT(a, b) __umulhi(a, b)
#define JOIN_HALVES(low, high) __byte_perm(low, high, 0x5410)
#define WORD_ACROSS(low, high, bytes) __funnelshift_r(low, high, (bytes)*8)
#endif

#if defined(FIXED_GRID_WIDTH)
#define GRID_PARAMETER , const u32 first_group
#define GROUP (first_group + (u32)(get_group_id(2) * THREADS + get_group_id(1)))
#elif defined(__OPENCL_VERSION__)
#define GRID_PARAMETER
#define GROUP ((u32)get_group_id(0))
#else
#define GRID_PARAMETER
#define GROUP blockIdx.x
#endif

// Indices into register arrays must be constants.
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

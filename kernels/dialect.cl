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
// Each hexadecimal digit, from the last, picks one of two words' eight bytes.
#define PICK_BYTE(low, high, digit) ((((digit) & 4 ? (high) : (low)) >> ((digit) & 3) * 8) & 255)
#define PICK_BYTES(low, high, digits) \
  as_uint((uchar4)(PICK_BYTE(low, high, digits), PICK_BYTE(low, high, (digits) >> 4), \
                   PICK_BYTE(low, high, (digits) >> 8), PICK_BYTE(low, high, (digits) >> 12)))
// The word that begins `bytes` % 4 into two neighbouring words.
#define WORD_ACROSS(low, high, bytes) ((u32)(upsample(high, low) >> (bytes) % 4 * 8))
#define BITS_ACROSS(low, high, bits) ((u32)(upsample(high, low) >> (bits) % 32))
// Keeps a compiler from taking a pointer apart again, and adding up its terms for each access.
#define OPAQUE(pointer)
#define UNROLL_TWICE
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
#define PICK_BYTES(low, high, digits) __byte_perm(low, high, digits)
#define WORD_ACROSS(low, high, bytes) __funnelshift_r(low, high, (bytes)*8)
#define BITS_ACROSS(low, high, bits) __funnelshift_r(low, high, bits)
#define OPAQUE(pointer) \
  asm("" : "+l"(pointer)); \
  __builtin_assume(__isGlobal(pointer))
#define UNROLL_TWICE _Pragma("unroll 2")
// All 32 threads of a warp must take part.
#define FROM_NEXT_THREAD(word) __shfl_down_sync(~0u, word, 1)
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

// For a tile whose neighbours will want the rest of each line. The cache fetches it all at once,
// which saves it a miss.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define LOAD_WITH_LINE(type, address) load_with_line((const type*)(address))
FUNCTION u32 load_with_line(const u32* from) {
  u32 word;
  asm("ld.global.nc.L2::128B.u32 %0, [%1];" : "=r"(word) : "l"(from));
  return word;
}
FUNCTION u64 load_with_line(const u64* from) {
  u64 word;
  asm("ld.global.nc.L2::128B.u64 %0, [%1];" : "=l"(word) : "l"(from));
  return word;
}
FUNCTION uint4 load_with_line(const uint4* from) {
  uint4 vector;
  asm("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
      : "=r"(vector.x), "=r"(vector.y), "=r"(vector.z), "=r"(vector.w)
      : "l"(from));
  return vector;
}
#else
#define LOAD_WITH_LINE(type, address) (*(const GLOBAL type*)(address))
#endif

// Indices into register arrays must be constants.
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

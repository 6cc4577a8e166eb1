// What differs between the dialects in arithmetic, and the conversions that devices have
// instructions for. Each optional one gives what numbers.cl would work out without it.
#ifdef CONVERTS
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define FLOAT_OF(bits) as_float(bits)
#define BITS_OF(value) as_uint(value)
#define DOUBLE_OF(bits) as_double(bits)
#define BITS_OF_DOUBLE(value) as_ulong(value)
#define MULTIPLY(a, b) ((a) * (b))
#define ADD(a, b) ((a) + (b))
#define MULTIPLY_DOUBLES MULTIPLY
#define ADD_DOUBLES ADD
#define LEADING_ZEROS(bits) clz(bits)
#define LEADING_ZEROS_64(bits) clz(bits)
#define REVERSE_BYTES(word) as_uint(as_uchar4(word).wzyx)

FUNCTION float from_float16(u32 bits) {
  const u16 stored = (u16)bits;
  return vload_half(0, (const half*)&stored);
}

FUNCTION u32 to_float16(float value) {
  u16 stored;
  vstore_half_rte(value, 0, (half*)&stored);
  return stored;
}
#else
#define FLOAT_OF(bits) __uint_as_float(bits)
#define BITS_OF(value) __float_as_uint(value)
#define DOUBLE_OF(bits) __longlong_as_double((i64)(bits))
#define BITS_OF_DOUBLE(value) ((u64)__double_as_longlong(value))
// These are never fused.
#define MULTIPLY(a, b) __fmul_rn(a, b)
#define ADD(a, b) __fadd_rn(a, b)
#define MULTIPLY_DOUBLES(a, b) __dmul_rn(a, b)
#define ADD_DOUBLES(a, b) __dadd_rn(a, b)
#define LEADING_ZEROS(bits) __clz((int)(bits))
#define LEADING_ZEROS_64(bits) __clzll((i64)(bits))
#define REVERSE_BYTES(word) __byte_perm(word, 0, 0x0123)

#define HAS_CLAMPING_INSTRUCTIONS
#define CLAMP_TO(type)                                                    \
  if (nearest) asm("cvt.rni." type ".f32 %0, %1;" : "=r"(bits) : "f"(value)); \
  else asm("cvt.rzi." type ".f32 %0, %1;" : "=r"(bits) : "f"(value))

// NaN gives 0, which it would not in 64 bits.
FUNCTION u32 clamped_integer(float value, bool is_signed, u32 bytes, bool nearest) {
  u32 bits = 0;
  if (is_signed && bytes == 1) { CLAMP_TO("s8"); }
  if (is_signed && bytes == 2) { CLAMP_TO("s16"); }
  if (is_signed && bytes == 4) { CLAMP_TO("s32"); }
  if (!is_signed && bytes == 1) { CLAMP_TO("u8"); }
  if (!is_signed && bytes == 2) { CLAMP_TO("u16"); }
  if (!is_signed && bytes == 4) { CLAMP_TO("u32"); }
  return bits;
}

FUNCTION float from_float16(u32 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
  return value;
}

FUNCTION u32 to_float16(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#if __CUDA_ARCH__ >= 800
#define HAS_BFLOAT16_INSTRUCTIONS
FUNCTION u32 to_bfloat16(float value) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

// sm_89 has them too, but compilers before 12.1 do not know it.
#if __CUDA_ARCH__ >= 900
#define HAS_FLOAT8_INSTRUCTIONS
FUNCTION u32 e4m3fn_to_float16(u32 bits) {
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((u16)bits));
  return pair;
}

FUNCTION u32 to_e4m3fn(float value) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(value));
  return pair;
}

FUNCTION u32 to_e5m2(float value) {
  u16 pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(value));
  return pair;
}
#endif
#endif
#endif

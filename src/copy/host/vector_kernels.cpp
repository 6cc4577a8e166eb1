#include "copy/host/vector_kernels.hpp"

#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/small_vector.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

// Only the functions between these two use the instruction set, so the build needs no flag.
#define USMEM_PRAGMA(text) _Pragma(#text)
#if !defined(__x86_64__)
#define USMEM_BEGIN_TARGET(isa)
#define USMEM_END_TARGET
#elif defined(__clang__)
#define USMEM_BEGIN_TARGET(isa) \
  USMEM_PRAGMA(clang attribute push(__attribute__((target(isa))), apply_to = function))
#define USMEM_END_TARGET USMEM_PRAGMA(clang attribute pop)
#else
#define USMEM_BEGIN_TARGET(isa) USMEM_PRAGMA(GCC push_options) USMEM_PRAGMA(GCC target(isa))
#define USMEM_END_TARGET USMEM_PRAGMA(GCC pop_options)
#endif

namespace usm::hostcopy {

void Carry::store_held_bytes() {
  if (end == nullptr) return;
  const size_t held = bytes_into_line(end);
  std::memcpy(end - held, last_bytes.data() + line_bytes - held, held);
  end = nullptr;
}

namespace {

// The compiler's own vectors. They need a byte shuffle to be of use, which x86 has from SSSE3.
USMEM_BEGIN_TARGET("ssse3")
namespace portable {

constexpr const char* isa_name = "portable";
constexpr InstructionSet conversions = InstructionSet::baseline;
using Vector = int8_t __attribute__((vector_size(lane_bytes)));

inline Vector load_lanes(const char* first, int64_t) {
  Vector vector;
  std::memcpy(&vector, first, sizeof vector);
  return vector;
}

inline void store_past_cache(char* dst, Vector vector) {
#if defined(__clang__)
  __builtin_nontemporal_store(vector, reinterpret_cast<Vector*>(dst));
#elif defined(__x86_64__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(dst), (__m128i)vector);
#else
  std::memcpy(dst, &vector, sizeof vector);
#endif
}

inline void store_lanes(char* first, int64_t, Vector vector) {
  std::memcpy(first, &vector, sizeof vector);
}

inline Vector pick_bytes(Vector bytes, Vector picks) {
#if defined(__clang__)
  return __builtin_shufflevector(bytes, picks & 15) & (picks >= 0);
#else
  return __builtin_shuffle(bytes, picks) & (picks >= 0);
#endif
}

#include "copy/host/vector_loops.hpp"

}  // namespace portable
USMEM_END_TARGET

#if defined(__x86_64__)
USMEM_BEGIN_TARGET("avx2")
namespace avx2 {

constexpr const char* isa_name = "avx2";
constexpr InstructionSet conversions = InstructionSet::avx2;
using Vector = int8_t __attribute__((vector_size(2 * lane_bytes)));

inline Vector load_lanes(const char* first, int64_t distance) {
  return (Vector)_mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(first + distance),
                                     reinterpret_cast<const __m128i*>(first));
}

inline void store_past_cache(char* dst, Vector vector) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(dst), (__m256i)vector);
}

// The first lane first, so that the second wins where they overlap.
inline void store_lanes(char* first, int64_t distance, Vector vector) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first), _mm256_castsi256_si128((__m256i)vector));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first + distance),
                   _mm256_extracti128_si256((__m256i)vector, 1));
}

inline Vector pick_bytes(Vector bytes, Vector picks) {
  return (Vector)_mm256_shuffle_epi8((__m256i)bytes, (__m256i)picks);
}

#include "copy/host/vector_loops.hpp"

}  // namespace avx2
USMEM_END_TARGET

// Plain copies are bound by memory with AVX2 already, so only conversions use the wider vectors.
constexpr VectorKernels avx512_kernels = [] {
  VectorKernels kernels = avx2::kernels;
  kernels.name = "avx512";
  kernels.conversions = InstructionSet::avx512;
  return kernels;
}();

// Older Clangs cannot ask for this by name.
bool has_f16c() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}
#endif

// The best first.
SmallVector<const VectorKernels*, 3> usable_vector_kernels() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("ssse3")) return {};
  if (!__builtin_cpu_supports("avx2") || !has_f16c()) return {&portable::kernels};
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return {&avx512_kernels, &avx2::kernels, &portable::kernels};
  }
  return {&avx2::kernels, &portable::kernels};
#else
  return {&portable::kernels};
#endif
}

const VectorKernels* choose_vector_kernels() {
  const auto usable = usable_vector_kernels();
  const auto asked = environment("USMEM_ISA");
  if (!asked) return usable.empty() ? nullptr : usable.front();
  if (*asked == "scalar") return nullptr;
  std::string choices;
  for (const VectorKernels* kernels : usable) {
    if (*asked == kernels->name) return kernels;
    choices += concat("'", kernels->name, "', ");
  }
  fail(USMEM_ERROR_INVALID_VALUE, "USMEM_ISA is '", *asked, "', but this processor offers ",
       choices, "'scalar'; set it to one of those, or unset it");
}

struct ChosenKernels {
  const VectorKernels* kernels = choose_vector_kernels();
};

}  // namespace

bool has_slow_unaligned_string_moves() {
#if defined(__x86_64__)
  static const bool is_slow = [] {
    constexpr unsigned zen_5 = 0x1a;
    unsigned version = 0;
    unsigned unused = 0;
    __get_cpuid(1, &version, &unused, &unused, &unused);
    return __builtin_cpu_is("amd") && (version >> 8 & 0xf) + (version >> 20 & 0xff) < zen_5;
  }();
  return is_slow;
#else
  return false;
#endif
}

const VectorKernels* vector_kernels() { return per_process<ChosenKernels>().kernels; }

}  // namespace usm::hostcopy

// The loop that runs a rule, compiled for each instruction set. Only for steps.cpp, which is built
// with the floating-point options that the rules need.
#pragma once

#include <cstring>

#include "copy/host/convert/steps.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace usm::hostcopy {

template <class Rule>
USMEM_RULE Rule make_rule(const rules::Parameters& parameters) {
  if constexpr (std::is_aggregate_v<Rule>) {
    return {};
  } else {
    return Rule(parameters);
  }
}

// The compiler vectorises this loop. `first` is the index of the first value in its run.
template <class Isa, class Rule>
USMEM_RULE void apply(Isa /*isa*/, const Rule& rule, char* __restrict out,
                      const char* __restrict in, int64_t first) {
  typename Rule::From value;
  typename Rule::To result;
#if defined(__clang__)
// Clang would unroll first, and then leave some rules scalar.
#pragma nounroll
#endif
  for (int64_t n = 0; n < step_values; ++n) {
    __builtin_memcpy(&value, in + n * sizeof value, sizeof value);
    if constexpr (requires { rule(value); }) {
      result = rule(value);
    } else {
      result = rule(value, first + n);
    }
    __builtin_memcpy(out + n * sizeof result, &result, sizeof result);
  }
}

// Two rules as one step, between which the values can stay in registers.
template <class First, class Second>
struct Fused : rules::Rule<typename Second::To, typename First::From> {
  USMEM_RULE explicit Fused(const rules::Parameters& parameters)
      : first(make_rule<First>(parameters)), second(make_rule<Second>(parameters)) {}
  First first;
  Second second;
};

template <class Isa, class First, class Second>
USMEM_RULE void apply(Isa isa, const Fused<First, Second>& rule, char* __restrict out,
                      const char* __restrict in, int64_t first) {
  alignas(line_bytes) char between[step_values * sizeof(typename First::To)];
  apply(isa, rule.first, between, in, first);
  apply(isa, rule.second, out, between, first);
}

template <class Isa, class Rule>
USMEM_RULE void run_rule(char* out, const char* in, int64_t count, int64_t prefetch_by,
                         bool streaming, const rules::Parameters& parameters) {
  constexpr int64_t in_size = sizeof(typename Rule::From);
  constexpr int64_t out_size = sizeof(typename Rule::To);
  const Rule rule = make_rule<Rule>(parameters);
  alignas(line_bytes) char held[step_values * out_size];
  for (int64_t next = 0; next < count; next += step_values) {
    const int64_t at = std::min(next, count - step_values);  // the last may go over some again
    if (prefetch_by != 0) {
      for (int64_t line = 0; line < in_size; ++line) {
        prefetch(in, at * in_size + line * line_bytes + prefetch_by);
      }
    }
    apply(Isa{}, rule, streaming ? held : out + at * out_size, in + at * in_size, at);
    if (streaming) Isa::stream(out + at * out_size, held, sizeof held);
  }
}

struct Baseline {
  template <class Rule>
  static void step(char* out, const char* in, int64_t count, int64_t prefetch_by, bool streaming,
                   const rules::Parameters& parameters) {
    run_rule<Baseline, Rule>(out, in, count, prefetch_by, streaming, parameters);
  }
  static void stream(char* out, const char* in, int64_t bytes) {
#if defined(__x86_64__)
    for (int64_t at = 0; at < bytes; at += 16) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(out + at),
                       _mm_load_si128(reinterpret_cast<const __m128i*>(in + at)));
    }
#else
    std::memcpy(out, in, bytes);
#endif
  }
};

#if defined(__x86_64__)
#define USMEM_AVX2 gnu::target("avx2,f16c")
#define USMEM_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl,f16c")

struct Avx2 {
  template <class Rule>
  [[USMEM_AVX2, gnu::flatten]] static void step(char* out, const char* in, int64_t count,
                                                int64_t prefetch_by, bool streaming,
                                                const rules::Parameters& parameters) {
    run_rule<Avx2, Rule>(out, in, count, prefetch_by, streaming, parameters);
  }
  [[USMEM_AVX2]] static void stream(char* out, const char* in, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 32) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(out + at),
                          _mm256_load_si256(reinterpret_cast<const __m256i*>(in + at)));
    }
  }
};

struct Avx512 {
  template <class Rule>
  [[USMEM_AVX512, gnu::flatten]] static void step(char* out, const char* in, int64_t count,
                                                  int64_t prefetch_by, bool streaming,
                                                  const rules::Parameters& parameters) {
    run_rule<Avx512, Rule>(out, in, count, prefetch_by, streaming, parameters);
  }
  [[USMEM_AVX512]] static void stream(char* out, const char* in, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 64) {
      _mm512_stream_si512(reinterpret_cast<__m512i*>(out + at), _mm512_load_si512(in + at));
    }
  }
};

// float16 has instructions of its own.
using DecodeFloat16 = rules::DecodeNarrow<uint16_t>;
using EncodeFloat16 = rules::EncodeNarrow<uint16_t>;

[[USMEM_AVX2]] inline void apply(Avx2 /*isa*/, const DecodeFloat16& /*rule*/, char* out,
                                 const char* in, int64_t /*first*/) {
  for (int64_t n = 0; n < step_values; n += 8) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + 2 * n));
    _mm256_storeu_ps(reinterpret_cast<float*>(out + 4 * n), _mm256_cvtph_ps(halves));
  }
}

// These store whole vectors: a load that spans two stores, to stream them, would stall.
[[USMEM_AVX2]] inline void apply(Avx2 /*isa*/, const EncodeFloat16& /*rule*/, char* out,
                                 const char* in, int64_t /*first*/) {
  const auto* floats = reinterpret_cast<const float*>(in);
  for (int64_t n = 0; n < step_values; n += 16) {
    const __m128i low = _mm256_cvtps_ph(_mm256_loadu_ps(floats + n), _MM_FROUND_TO_NEAREST_INT);
    const __m128i high =
        _mm256_cvtps_ph(_mm256_loadu_ps(floats + n + 8), _MM_FROUND_TO_NEAREST_INT);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 2 * n), _mm256_set_m128i(high, low));
  }
}

// The masked forms, because g++ 12 warns of an undefined operand inside the plain ones.
[[USMEM_AVX512]] inline void apply(Avx512 /*isa*/, const DecodeFloat16& /*rule*/, char* out,
                                   const char* in, int64_t /*first*/) {
  for (int64_t n = 0; n < step_values; n += 16) {
    const __m256i halves = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + 2 * n));
    _mm512_storeu_ps(out + 4 * n, _mm512_maskz_cvtph_ps(0xffff, halves));
  }
}

[[USMEM_AVX512]] inline void apply(Avx512 /*isa*/, const EncodeFloat16& /*rule*/, char* out,
                                   const char* in, int64_t /*first*/) {
  constexpr int nearest = _MM_FROUND_TO_NEAREST_INT;
  for (int64_t n = 0; n < step_values; n += 32) {
    const __m256i low = _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(in + 4 * n), nearest);
    const __m256i high = _mm512_maskz_cvtps_ph(0xffff, _mm512_loadu_ps(in + 4 * n + 64), nearest);
    _mm512_storeu_si512(out + 2 * n, _mm512_inserti32x8(_mm512_castsi256_si512(low), high, 1));
  }
}
#endif

template <class Rule>
Step step_of([[maybe_unused]] InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::avx512) return Avx512::step<Rule>;
  if (instructions == InstructionSet::avx2) return Avx2::step<Rule>;
#endif
  return Baseline::step<Rule>;
}

}  // namespace usm::hostcopy

#include "copy/host/cache_lines.hpp"

#include <cstring>

#include "base/process.hpp"
#include "copy/host/vector_kernels.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace usm {

#if defined(__x86_64__)
namespace {

using hostcopy::line_bytes;

struct LineInstructions {
  LineInstructions() {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    if (!__builtin_cpu_is("intel") || !__builtin_cpu_supports("avx2")) return;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    demotes = (ecx & bit_CLDEMOTE) != 0;
    flushes = (ebx & bit_CLFLUSHOPT) != 0;
  }
  bool demotes = false;
  bool flushes = false;
};

// A processor without this instruction takes it for one that does nothing.
[[gnu::target("cldemote")]] void demote_lines(std::span<const char> bytes) {
  for (size_t at = 0; at < bytes.size(); at += line_bytes) _cldemote(const_cast<char*>(&bytes[at]));
}

[[gnu::target("clflushopt")]] void flush_lines(std::span<const char> bytes) {
  for (size_t at = 0; at < bytes.size(); at += line_bytes) {
    _mm_clflushopt(const_cast<char*>(&bytes[at]));
  }
}

// Each line is demoted a little after its store, which is complete by then. In a pass of its own,
// demoting would not overlap the wait for the source.
[[gnu::target("avx2,cldemote,prfchw")]] int64_t copy_and_demote_lines(char* dst, const char* src,
                                                                      int64_t bytes) {
  constexpr int64_t read_ahead = 4096;
  constexpr int64_t own_ahead = 1024;
  constexpr int64_t demote_behind = 2048;
  int64_t at = 0;
  for (; at + line_bytes <= bytes; at += line_bytes) {
    // What lies beyond the end is another thread's.
    if (at + read_ahead < bytes) hostcopy::prefetch(src, at + read_ahead);
    if (at + own_ahead < bytes) __builtin_prefetch(dst + at + own_ahead, 1);
    const auto* from = reinterpret_cast<const __m256i*>(src + at);
    const __m256i low = _mm256_loadu_si256(from);
    const __m256i high = _mm256_loadu_si256(from + 1);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst + at), low);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst + at) + 1, high);
    if (at >= demote_behind) _cldemote(dst + at - demote_behind);
  }
  std::memcpy(dst + at, src + at, bytes - at);
  return std::max<int64_t>(at - demote_behind, 0);
}

}  // namespace

bool can_demote_lines() { return immortal<LineInstructions>().demotes; }

void release_lines(std::span<const char> bytes) {
  const auto& has = immortal<LineInstructions>();
  if (has.demotes) return demote_lines(bytes);
  if (has.flushes) flush_lines(bytes);
}

void copy_to_shared_cache(char* dst, const char* src, int64_t bytes) {
  const int64_t demoted = copy_and_demote_lines(dst, src, bytes);
  demote_lines({dst + demoted, dst + bytes});
}

#else

bool can_demote_lines() { return false; }
void release_lines(std::span<const char> /*bytes*/) {}
void copy_to_shared_cache(char* dst, const char* src, int64_t bytes) {
  std::memcpy(dst, src, bytes);
}

#endif

}  // namespace usm

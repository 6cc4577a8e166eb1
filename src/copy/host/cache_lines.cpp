#include "copy/host/cache_lines.hpp"

#include <cstring>

#include "base/process.hpp"
#include "copy/host/tiles.hpp"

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

[[gnu::target("cldemote")]] void demote_lines(std::span<const char> bytes) {
  for (size_t at = 0; at < bytes.size(); at += line_bytes) _cldemote(const_cast<char*>(&bytes[at]));
}

[[gnu::target("clflushopt")]] void flush_lines(std::span<const char> bytes) {
  for (size_t at = 0; at < bytes.size(); at += line_bytes) {
    _mm_clflushopt(const_cast<char*>(&bytes[at]));
  }
}

template <bool Streams>
[[gnu::target("avx2")]] inline void move_line(char* dst, const char* src) {
  const auto* from = reinterpret_cast<const __m256i*>(src);
  auto* to = reinterpret_cast<__m256i*>(dst);
  const __m256i low = _mm256_loadu_si256(from);
  const __m256i high = _mm256_loadu_si256(from + 1);
  Streams ? _mm256_stream_si256(to, low) : _mm256_store_si256(to, low);
  Streams ? _mm256_stream_si256(to + 1, high) : _mm256_store_si256(to + 1, high);
}

// Each line of the buffer is demoted a little after its use. In a pass of its own, that would take
// as long again as the copy.
template <bool WritesBuffer, bool Streams>
[[gnu::target("avx2,cldemote,prfchw")]] void copy_and_demote(char* dst, const char* src,
                                                             int64_t bytes) {
  constexpr int64_t read_ahead = 4096;
  constexpr int64_t own_ahead = 1024;
  constexpr int64_t demote_behind = 2048;
  const char* buffer = WritesBuffer ? dst : src;
  int64_t at = std::min(hostcopy::bytes_to_line(dst), bytes);
  std::memcpy(dst, src, at);
  for (; at + line_bytes <= bytes; at += line_bytes) {
    // What lies beyond the end is another thread's.
    if (WritesBuffer && at + read_ahead < bytes) hostcopy::prefetch(src, at + read_ahead);
    if (!Streams && at + own_ahead < bytes) __builtin_prefetch(dst + at + own_ahead, 1);
    move_line<Streams>(dst + at, src + at);
    if (at >= demote_behind) _cldemote(const_cast<char*>(buffer) + at - demote_behind);
  }
  std::memcpy(dst + at, src + at, bytes - at);
  demote_lines({buffer + std::max<int64_t>(at - demote_behind, 0), buffer + bytes});
  if (Streams) _mm_sfence();
}

// The processor reads ahead within each page, so four pages at once keep more lines on their way.
[[gnu::target("avx2")]] void stream_four_pages(char* dst, const char* src, int64_t bytes) {
  constexpr int64_t page = 4096;
  constexpr int64_t read_ahead = 256;
  int64_t at = std::min(hostcopy::bytes_to_line(dst), bytes);
  std::memcpy(dst, src, at);
  for (; at + 4 * page <= bytes; at += 4 * page) {
    for (int64_t first = at; first < at + page; first += line_bytes) {
      for (int64_t line = first; line < first + 4 * page; line += page) {
        __builtin_prefetch(src + std::min(line + read_ahead, bytes));
        move_line<true>(dst + line, src + line);
      }
    }
  }
  for (; at + line_bytes <= bytes; at += line_bytes) move_line<true>(dst + at, src + at);
  std::memcpy(dst + at, src + at, bytes - at);
  _mm_sfence();
}

}  // namespace

bool can_demote_lines() { return immortal<LineInstructions>().demotes; }

void release_lines(std::span<const char> bytes) {
  const auto& has = immortal<LineInstructions>();
  if (has.demotes) return demote_lines(bytes);
  if (has.flushes) flush_lines(bytes);
}

hostcopy::RunLoop hostcopy::device_buffer_loop(bool writes_buffer, Stores stores) {
  const bool streams = stores == Stores::streaming;
  if (writes_buffer) return streams ? stream_four_pages : copy_and_demote<true, false>;
  return streams ? copy_and_demote<false, true> : copy_and_demote<false, false>;
}

#else

bool can_demote_lines() { return false; }
void release_lines(std::span<const char> /*bytes*/) {}
hostcopy::RunLoop hostcopy::device_buffer_loop(bool /*writes_buffer*/, Stores /*stores*/) {
  return nullptr;
}

#endif

namespace {

// False, having done nothing, unless the plan is made of long runs.
bool try_copy_long_runs(const CopyPlan& plan, char* dst, const char* src, hostcopy::RunLoop loop) {
  constexpr int64_t least_run_bytes = 4096;
  hostcopy::CellCopy copy{dst + plan.dst_offset, src + plan.src_offset, plan.element, plan.axes,
                          plan.nbytes()};
  copy.grow_cell();
  if (copy.cell < least_run_bytes) return false;
  hostcopy::OffsetCursor to(copy.axes, &Axis::dst_stride);
  hostcopy::OffsetCursor from(copy.axes, &Axis::src_stride);
  for (int64_t run = 0; run < count_of(copy.axes); ++run) {
    to.seek(run);
    from.seek(run);
    loop(copy.dst + to.offset(), copy.src + from.offset(), copy.cell);
  }
  return true;
}

}  // namespace

void copy_to_device_buffer(const CopyPlan& plan, char* buffer, const char* src, Stores stores) {
  if (can_demote_lines() &&
      try_copy_long_runs(plan, buffer, src, hostcopy::device_buffer_loop(true, stores))) {
    return;
  }
  // Demoting in a pass of its own costs more than the cache saves.
  host_copy(plan, buffer, src, {1, Stores::streaming});
}

void copy_from_device_buffer(const CopyPlan& plan, char* dst, const char* buffer, Stores stores) {
  if (can_demote_lines() &&
      try_copy_long_runs(plan, dst, buffer, hostcopy::device_buffer_loop(false, stores))) {
    return;
  }
  host_copy(plan, dst, buffer, {1, stores});
  release_lines(dense_bytes(plan, &Axis::src_stride, buffer + plan.src_offset));
}

}  // namespace usm

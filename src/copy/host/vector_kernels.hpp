// The inner loops that use vector instructions, compiled once for each instruction set.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace usm::hostcopy {

inline constexpr int64_t line_bytes = 64;
// The width of a byte shuffle, and of the square blocks that a transpose is made of.
inline constexpr int64_t lane_bytes = 16;

// How far an address is into its cache line, and how far from the start of the next, or 0.
inline int64_t bytes_into_line(const char* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % line_bytes);
}
inline int64_t bytes_to_line(const char* address) {
  return -bytes_into_line(address) & (line_bytes - 1);
}

// The address may be anywhere: a prefetch never faults. g++ takes a function that only prefetches
// for one that does nothing, and drops the calls that it has not yet inlined.
[[gnu::always_inline]] inline void prefetch(const char* base, int64_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset), 0,
                     2);
}

// The unfinished cache line at the end of a streamed run, held back for the run that continues it.
struct Carry {
  char* end = nullptr;                      // of that run; null if nothing is held
  std::array<char, line_bytes> last_bytes;  // the bytes that belong just before `end`

  void store_held_bytes();
};

// One lane of source bytes, and the one that each output byte takes from it, or -1 for none.
struct Window {
  std::array<int8_t, lane_bytes> picks;
  int64_t offset;
};

// Builds `count` output lanes, each from the same windows on a source that moves by `src_step`.
struct ShuffleLoop {
  char* out;
  int64_t out_step;
  const char* src;
  int64_t src_step;
  int64_t count;
  int64_t prefetch_distance;
};

// Writes `count` lines of `bytes`, which is at least a lane. Touches no byte outside the lines.
struct LineLoop {
  char* dst;
  int64_t dst_step;
  const char* src;
  int64_t src_step;
  int64_t count;
  int64_t bytes;
};

// What conversions are compiled for. The first is whatever the build assumes.
enum class InstructionSet : uint8_t { baseline, avx2, avx512 };

struct VectorKernels {
  const char* name;
  InstructionSet conversions;
  // Copies at least a line's worth.
  void (*copy)(char* dst, const char* src, int64_t bytes);
  // The same, past the cache. Unless 0, the source is prefetched that far on.
  void (*stream)(Carry& carry, char* dst, const char* src, int64_t bytes,
                 int64_t prefetch_distance);
  // `dst` and `bytes` are multiples of a line.
  void (*stream_fill)(char* dst, uint8_t value, int64_t bytes);
  // Orders this thread's streaming stores before its later ones.
  void (*fence)();
  // Copies `bytes` from each offset, to places `out_pitch` apart.
  void (*pack)(char* out, int64_t out_pitch, const char* src, std::span<const int64_t> offsets,
               int64_t bytes);
  // Turns `columns` lanes, `in_pitch` apart, into lane_bytes / element rows. Rounds `columns` up
  // to a multiple of 32 bytes; where the rows are closer than that, later rows repair the excess.
  void (*transpose)(int64_t element, char* out, int64_t out_pitch, const char* in, int64_t in_pitch,
                    int64_t columns);
  void (*shuffle)(const ShuffleLoop& loop, const Window* windows, int64_t window_count);
  // Fills each line with the one cell at its source. A cell divides a lane.
  void (*repeat)(const LineLoop& loop, int64_t cell);
  // Takes each lane of a line through the window, from a source that runs forwards or backwards.
  void (*permute)(const LineLoop& loop, const Window& window, bool backwards);
  // The same for a source whose cells, of 4, 8 or 16 bytes, lie `stride` apart.
  void (*gather)(const LineLoop& loop, const Window& window, int64_t cell, int64_t stride);
};

// True of AMD's processors before Zen 5.
bool has_slow_unaligned_string_moves();

// The best for this processor, unless USMEM_ISA names another. Null if it can run none.
const VectorKernels* vector_kernels();

}  // namespace usm::hostcopy

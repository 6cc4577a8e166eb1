// Sizes and thresholds of the device kernels. Tables go by element size: 1, 2, 4, 8, 16 bytes.
#pragma once

#include <bit>
#include <cstdint>

namespace usm::kernel::tuning {

inline constexpr int64_t threads = 256;
inline constexpr int gather_slots[] = {8, 8, 8, 4, 2};
inline constexpr int rows_slots[] = {2, 2, 2, 2, 2};
inline constexpr int tile_slots[] = {16, 16, 16, 8, 4};
inline constexpr int transpose_src_vectors[] = {8, 8, 16, 16, 32};
inline constexpr int transpose_dst_vectors[] = {8, 16, 16, 32, 32};

// Below this, a launch costs more than any kernel's work, so one kernel serves all layouts.
inline constexpr int64_t least_special_elements = 2048;
// Rows this long, in bytes, gain nothing from a tile.
inline constexpr int64_t long_row[] = {256, 256, 256, 256, 128};
inline constexpr int64_t most_rows_element = 4;
inline constexpr int64_t most_channels[] = {8, 8, 4, 4, 0};
// The share of an aligned transpose's tiles, in percent, that must lie inside the matrix.
inline constexpr int64_t least_transpose_fill = 70;
// Tiles begin at multiples of this many bytes along a row, where they are long enough.
inline constexpr int64_t tile_rounding = 32;
// A sector that one tile brought into the cache is still there this many tiles later.
inline constexpr int64_t near_tiles = 512;

template <class T>
T of(const T (&table)[5], int64_t element) {
  return table[std::countr_zero(static_cast<uint64_t>(element))];
}

}  // namespace usm::kernel::tuning

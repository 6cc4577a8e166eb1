// Sizes and thresholds of the device kernels, from measurement on an NVIDIA H200.
// Tables go by element size: 1, 2, 4, 8, 16 bytes.
#pragma once

#include <bit>
#include <cstdint>

namespace usm::kernel::tuning {

inline constexpr int64_t threads = 256;
// Below this, a launch costs more than any kernel's work, so one kernel serves all layouts.
inline constexpr int64_t least_special_elements = 2048;

inline constexpr int gather_slots[] = {8, 8, 8, 4, 1};

inline constexpr int rows_slots = 2;
// Larger elements are as fast one at a time.
inline constexpr int64_t largest_rows_element = 4;
// Rows this long, in bytes, gain nothing from a tile.
inline constexpr int64_t long_row = 256;

inline constexpr int64_t most_split[] = {8, 8, 4, 4, 0};
inline constexpr int64_t most_joined[] = {16, 8, 8, 2, 0};

// None where a tile is as fast.
inline constexpr int transpose_src_vectors[] = {8, 8, 16, 0, 0};
inline constexpr int transpose_dst_vectors[] = {8, 16, 16, 0, 0};
// The share of an aligned transpose's tiles, in percent, that must lie inside the matrix.
inline constexpr int64_t least_transpose_fill = 70;
// From these bytes on, a staggered tile's speed makes up for the time that it takes to shape.
inline constexpr int64_t least_shaped_transpose = 16 << 20;

inline constexpr int tile_slots[] = {16, 16, 32, 8, 4};
// A group with less to move, in elements, costs more than scattered accesses do.
inline constexpr int64_t least_tile = 512;
// The same, where a gather's accesses would not be scattered.
inline constexpr int64_t least_tile_in_order = 3072;
// Memory is written in sectors. One that two tiles share may be read and written twice, so where
// stored rows do not begin on sectors they are made this many times longer than loaded ones.
inline constexpr int64_t sector = 32;
inline constexpr int unaligned_store_bias[] = {4, 4, 1, 4, 1};
// A sector that one tile brought into the cache is still there this many tiles later.
inline constexpr int64_t near_tiles = 512;

// Planes and staggered tiles. Sizes are in bytes.

inline constexpr int64_t line = 128;
// Each plane has a halo of its own when pixels are split, so there are fewer.
inline constexpr int64_t most_split_planes = 32;
inline constexpr int64_t least_image = 8192;
inline constexpr int64_t least_split_plane = 512;
inline constexpr int64_t least_joined_plane = 96;
// An image whose pixels are whole vectors, and this wide, is faster as a matrix.
inline constexpr int64_t wide_pixel = 64;
// The vectors that a thread moves. More of them keep the runs of many planes long.
inline constexpr int64_t least_planes_slots = 4;
inline constexpr int64_t most_planes_slots = 8;

// What a thread loads, and twice that where the matrix and local memory have room.
inline constexpr int64_t staggered_bytes = 64;
inline constexpr int64_t largest_doubled_element = 4;
inline constexpr int64_t staggered_triple_slots = 8;
inline constexpr int64_t least_aligned_matrix[] = {2048, 2048, 6144, 6144, 6144};
inline constexpr int64_t least_unaligned_matrix = 6144;
inline constexpr int64_t least_staggered_src_row[] = {12, 20, 20, 32, 32};
inline constexpr int64_t least_staggered_dst_row = 48;
// The ends of unaligned rows are stored in pieces. A plain tile joins short rows instead.
inline constexpr int64_t least_unaligned_dst_row[] = {192, 256, 384, 384, 384};
inline constexpr int64_t least_carried_row[] = {64, 128, 96, 256, 256};
// The ends of longer rows are too few to be worth carrying.
inline constexpr int64_t longest_carried_row = 4096;
inline constexpr int64_t narrowest_staggered_tile = 64;
// To begin a row costs as much as to move this much.
inline constexpr int64_t loaded_row_cost = 64;
inline constexpr int64_t stored_row_cost = 64;
inline constexpr int64_t panel_tiles = 16;
// What a tile loaded is still in the cache after later tiles have loaded this fraction of its size.
inline constexpr int64_t lasting_cache_fraction = 4;

// Conversions. Sizes in bytes are those of the side whose elements are wider.

// The coefficients of one launch, and so of one table.
inline constexpr int64_t most_coefficients = 1 << 17;
// A thread takes as many blocks as make up these bytes.
inline constexpr int64_t converted_per_thread = 32;
inline constexpr int64_t most_converted_slots = 8;
inline constexpr int64_t most_converted_channels = 8;
// In bytes. Where pixels have gaps, each element is a load, so neighbouring threads keep closer.
inline constexpr int64_t largest_pixel_block = 64;
inline constexpr int64_t largest_gapped_block = 32;
// Rows that share their coefficients, where those vary along a row.
inline constexpr int64_t least_rows_in_block = 4;
inline constexpr int64_t most_rows_in_block = 8;
// The elements of the shortest row that blocks are as fast on as a tile.
inline constexpr int64_t least_converted_row = 32;
// In bytes. With less than half of this tile, or smaller accesses, that of plain copies is faster.
inline constexpr int64_t converted_tile = 16384;
inline constexpr int64_t least_transposed_access = 8;

template <class T>
T of(const T (&table)[5], int64_t element) {
  // Elements have at most 16 bytes; the extra bit tells the compiler so.
  return table[std::countr_zero(static_cast<uint64_t>(element) | 16U)];
}

}  // namespace usm::kernel::tuning

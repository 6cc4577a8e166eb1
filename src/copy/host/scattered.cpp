// A cell at a time: for small copies, and for destinations with gaps that vectors would overwrite.
#include <algorithm>
#include <bit>
#include <cstring>

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {
namespace {

// A cell of between Size and twice Size bytes is two moves that overlap.
template <int64_t Size>
void move_cells(char* dst, const char* src, Axis along, int64_t cell) {
  const int64_t rest = cell - Size;
  if (rest == 0) {
#pragma GCC unroll 4
    for (int64_t n = 0; n < along.extent; ++n) {
      std::memcpy(dst + n * along.dst_stride, src + n * along.src_stride, Size);
    }
    return;
  }
  for (int64_t n = 0; n < along.extent; ++n) {
    std::memcpy(dst + n * along.dst_stride, src + n * along.src_stride, Size);
    std::memcpy(dst + n * along.dst_stride + rest, src + n * along.src_stride + rest, Size);
  }
}

void loop_over(const CellCopy& copy, size_t level, char* dst, const char* src) {
  const Axis axis = copy.axes[level];
  if (level + 1 == copy.axes.size()) return copy_cells(dst, src, axis, copy.cell);
  for (int64_t n = 0; n < axis.extent; ++n) {
    loop_over(copy, level + 1, dst + n * axis.dst_stride, src + n * axis.src_stride);
  }
}

// The innermost axis that is long enough to pay for a loop, or else the longest.
size_t choose_loop_axis(const Axes& axes) {
  size_t chosen = axes.size() - 1;
  for (size_t index = chosen; index-- > 0 && axes[chosen].extent < 16;) {
    if (axes[index].extent > axes[chosen].extent) chosen = index;
  }
  return chosen;
}

}  // namespace

void copy_cells(char* dst, const char* src, Axis along, int64_t cell) {
  static constexpr std::array by_size{move_cells<1>,  move_cells<2>,  move_cells<4>, move_cells<8>,
                                      move_cells<16>, move_cells<32>, move_cells<64>};
  const size_t size_class = std::bit_width(static_cast<uint64_t>(cell)) - 1;
  if (size_class < by_size.size()) return by_size[size_class](dst, src, along, cell);
  for (int64_t n = 0; n < along.extent; ++n) {
    copy_run(dst + n * along.dst_stride, src + n * along.src_stride, cell);
  }
}

void copy_in_loops(const CellCopy& copy) {
  if (copy.axes.empty()) {
    copy_run(copy.dst, copy.src, copy.cell);
  } else {
    loop_over(copy, 0, copy.dst, copy.src);
  }
}

void copy_scattered(const CellCopy& copy) {
  const size_t loop_axis = choose_loop_axis(copy.axes);
  const Axis along = copy.axes[loop_axis];
  Tiling tiling{Axes(std::span(copy.axes.data(), loop_axis))};
  tiling.take_near_axes_as_rows(std::min<int64_t>(256, std::abs(along.src_stride)));
  for (size_t inner = loop_axis + 1; inner < copy.axes.size(); ++inner) {
    tiling.rows.push_back(copy.axes[inner]);
  }
  tiling.columns = along.extent;
  tiling.tile_rows = even_part(count_of(tiling.rows), 64);
  tiling.tile_columns = tiling.rows.empty() ? 2048 : 128;
  walk_tiles(copy, tiling, [&](TileWalk& walk) {
    RowOffsets rows(tiling);
    while (walk.next()) {
      const Tile& tile = walk.tile();
      rows.move_to(tile);
      char* dst = tile.dst + tile.column * along.dst_stride;
      const char* src = tile.src + tile.column * along.src_stride;
      for (int64_t row = 0; row < tile.rows; ++row) {
        copy_cells(dst + rows.dst[row], src + rows.src[row],
                   {tile.columns, along.dst_stride, along.src_stride}, copy.cell);
      }
    }
  });
}

}  // namespace usm::hostcopy

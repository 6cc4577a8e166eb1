// A line at a time: for copies within the cache, and for destinations with gaps that whole vectors
// would overwrite.
#include <algorithm>

#include "copy/host/lines.hpp"
#include "copy/host/tiles.hpp"

namespace usm::hostcopy {
namespace {

constexpr int64_t most_scattered_tile_bytes = 64 << 10;

void loop_over(const Lines& lines, size_t level, char* dst, const char* src) {
  const Axes& axes = lines.copy().axes;
  if (level + 2 >= axes.size()) {
    return lines.move(dst, src, axes.size() > 1 ? axes[level] : Axis{1, 0, 0}, axes.back().extent);
  }
  const Axis axis = axes[level];
  for (int64_t n = 0; n < axis.extent; ++n) {
    loop_over(lines, level + 1, dst + n * axis.dst_stride, src + n * axis.src_stride);
  }
}

// A tile's rows share cache lines with one another, on one side or the other.
Tiling tiling_of(const CellCopy& copy) {
  const Axis along = copy.axes.back();
  Tiling tiling{Axes(std::span(copy.axes.data(), copy.axes.size() - 1))};
  Axes inner;
  for (; !tiling.outer.empty() && tiling.outer.back().dst_stride < along.dst_stride;
       tiling.outer.pop_back()) {
    inner.insert(0, tiling.outer.back());
  }
  tiling.take_near_axes_as_rows(std::min<int64_t>(256, std::abs(along.src_stride)));
  for (const Axis& axis : inner) tiling.rows.push_back(axis);
  tiling.columns = along.extent;
  if (!tiling.rows.empty()) {
    tiling.tile_rows = even_part(count_of(tiling.rows), 64);
    tiling.tile_columns = even_part(along.extent, 192);
    return tiling;
  }
  const int64_t cells = divide_up(most_scattered_tile_bytes, copy.cell);
  tiling.tile_columns = even_part(along.extent, cells);
  if (!tiling.outer.empty()) {
    tiling.rows.push_back(tiling.outer.back());
    tiling.outer.pop_back();
    tiling.tile_rows = even_part(tiling.rows[0].extent, divide_up(cells, along.extent));
  }
  return tiling;
}

}  // namespace

void copy_in_loops(const Lines& lines) { loop_over(lines, 0, lines.copy().dst, lines.copy().src); }

void copy_scattered(const Lines& lines) {
  const CellCopy& copy = lines.copy();
  const Axis along = copy.axes.back();
  const Tiling tiling = tiling_of(copy);
  const Axis fastest = tiling.rows.empty() ? Axis{1, 0, 0} : tiling.rows.back();
  walk_tiles(copy, tiling, [&](TileWalk& walk) {
    OffsetCursor dst_rows(tiling.rows, &Axis::dst_stride);
    OffsetCursor src_rows(tiling.rows, &Axis::src_stride);
    while (walk.next()) {
      const Tile& tile = walk.tile();
      dst_rows.seek(tile.row);
      src_rows.seek(tile.row);
      for (int64_t left = tile.rows; left > 0;) {
        const int64_t rows = std::min(left, dst_rows.run());
        lines.move(tile.dst + tile.column * along.dst_stride + dst_rows.offset(),
                   tile.src + tile.column * along.src_stride + src_rows.offset(),
                   {rows, fastest.dst_stride, fastest.src_stride}, tile.columns);
        dst_rows.advance(rows);
        src_rows.advance(rows);
        left -= rows;
      }
    }
  });
}

}  // namespace usm::hostcopy

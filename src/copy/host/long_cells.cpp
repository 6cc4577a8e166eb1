// Runs and rows: cells long enough to go straight from source to destination.
#include <algorithm>

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {
namespace {

// On a run of this length, the processor's own prefetcher does better than ours.
constexpr int64_t self_prefetching_bytes = 16 << 10;

// The columns are the bytes of one cell, so that threads can share it.
void copy_cells_in_pieces(const CellCopy& copy) {
  Tiling tiling{copy.axes};
  tiling.columns = copy.cell;
  tiling.tile_columns = copy.threads == 1 ? copy.cell : 64 << 10;
  walk_tiles(copy, tiling, [&](TileWalk& walk) {
    RunWriter writer(copy, 1);
    while (walk.next()) {
      const Tile& tile = walk.tile();
      writer.write(0, tile.dst + tile.column, tile.src + tile.column, tile.columns);
    }
  });
}

}  // namespace

void copy_long_cells(const CellCopy& copy) {
  if (copy.axes.empty() || copy.cell >= self_prefetching_bytes) return copy_cells_in_pieces(copy);

  const Axis along = copy.axes.back();
  Tiling tiling{copy.axes};
  tiling.outer.pop_back();
  tiling.columns = along.extent;
  tiling.take_near_axes_as_rows(std::min<int64_t>(4096, std::abs(along.src_stride)));
  tiling.tile_rows = even_part(count_of(tiling.rows), divide_up(8192, copy.cell));
  tiling.tile_columns = divide_up(8192, tiling.tile_rows * copy.cell);
  const bool in_order = along.src_stride >= 0 && along.src_stride <= copy.cell + 2 * line_bytes &&
                        along.extent * copy.cell >= self_prefetching_bytes;
  walk_tiles(copy, tiling, [&](TileWalk& walk) {
    RunWriter writer(copy, tiling.tile_rows);
    RowOffsets rows(tiling);
    while (walk.next()) {
      const Tile& tile = walk.tile();
      const Tile& following = walk.following();
      rows.move_to(tile);
      const int64_t distance = in_order ? 0
                                        : rows.distance_to(following) +
                                              (following.column - tile.column) * along.src_stride;
      for (int64_t column = tile.column; column < tile.column + tile.columns; ++column) {
        char* dst = tile.dst + column * along.dst_stride;
        const char* src = tile.src + column * along.src_stride;
        for (int64_t row = 0; row < tile.rows; ++row) {
          writer.write(row, dst + rows.dst[row], src + rows.src[row], copy.cell, distance);
        }
      }
    }
  });
}

}  // namespace usm::hostcopy

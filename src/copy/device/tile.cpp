// Turns a tile's shape into the parameters of kernels/tile.cl.
#include <cstdlib>

#include "copy/device/tile_shape.hpp"

namespace usm::kernel {
namespace {

// An axis that is cut short is the slowest of a row or of the rows, so what is left is a prefix.
void describe_tile_sizes(const Axes& axes, const TileShape& tile, const TileRow& row,
                         TileSide& side) {
  const int64_t rows = tile.volume / row.length << 16;
  side.sizes = static_cast<u32>(rows + row.length);
  for (size_t step = 0; step < std::min<size_t>(2, tile.order.size()); ++step) {
    const size_t axis = tile.order[step];
    const int64_t missing = tile.sides[axis] - 1 - (axes[axis].extent - 1) % tile.sides[axis];
    const int64_t whole = holds(row.axes, axis) ? row.length : rows;
    side.less[step] = static_cast<u32>(whole / tile.sides[axis] * missing);
  }
}

void describe_tile_rows(const Axes& rows, int64_t stride, int64_t columns, TileSide& side) {
  side.stride = stride;
  side.columns = static_cast<u32>(columns);
  side.column_fraction = fraction_of(columns);
  side.row_rank = static_cast<u32>(rows.size());
  write_steps(rows, side.row_steps);
}

void describe_tile_places(const Piece& piece, const TileShape& tile, TileParameters& out) {
  const Axes& axes = piece.axes;
  // What a step along each axis adds to the place within a stored row.
  SmallVector<int64_t, 8> places(axes.size());
  Axes load_rows;
  int64_t place = piece.element;
  for (const size_t axis : tile.store.axes) {
    places[axis] = place;
    if (!holds(tile.load.axes, axis)) {
      load_rows.push_back({tile.sides[axis], place, axes[axis].src_stride});
    }
    place *= tile.sides[axis];
  }
  Axes store_rows;
  Axes columns;
  for (const size_t axis : tile.load.axes) {
    if (holds(tile.store.axes, axis)) {
      columns.push_back({tile.sides[axis], places[axis], 0});
      continue;
    }
    columns.push_back({tile.sides[axis], count_of(store_rows) << 16, axes[axis].dst_stride});
    store_rows.push_back({tile.sides[axis], axes[axis].dst_stride, 0});
  }

  describe_tile_rows(load_rows, axes[fastest_in_source(axes)].src_stride,
                     divide_up(tile.piece_length, tile.pack), out.load);
  describe_tile_rows(store_rows, axes[0].dst_stride, divide_up(tile.store.length, tile.pack),
                     out.store);
  out.load.rows_at_once = static_cast<u32>(tile.rows_at_once);
  out.store.rows_at_once = static_cast<u32>(tuning::threads / out.store.columns);
  out.pitch = static_cast<u32>(tile.pitch);
  out.pieces = static_cast<u32>(divide_up(tile.load.length, tile.piece_length));
  out.piece_fraction = fraction_of(out.pieces);
  out.piece_length = static_cast<u32>(tile.piece_length);
  if (out.pieces > 1) {
    const Axis& last = columns.back();
    const int64_t steps = tile.piece_length / (tile.load.length / last.extent);
    out.piece_stride = static_cast<u32>(steps * last.dst_stride);
  }
  out.column_rank = static_cast<u32>(columns.size());
  write_steps(columns, out.column_steps);
}

void describe_tile_words(const Piece& piece, const TileShape& tile, Axes tiles,
                         TileParameters& out) {
  Axes within = piece.axes;
  for (size_t axis = 0; axis < within.size(); ++axis) {
    within[axis].extent = tile.sides[axis];
    if (!holds(tile.store.axes, axis)) tiles.push_back(within[axis]);
  }
  if (!starts_aligned(piece.dst, tiles, &Axis::dst_stride, 4)) {
    out.longest_head = static_cast<u32>(tile.pack - 1);
  }
  const Extent whole = reach_of(piece.axes, &Axis::src_stride, piece.element);
  const Extent reach = reach_of(within, &Axis::src_stride, piece.element);
  // A word is cut from two, which begin up to 3 bytes before its first element.
  out.first_inner_tile = whole.begin - reach.begin + 3;
  out.last_inner_tile = whole.end - reach.end - 7;
}

bool is_in_source_order(const Axes& axes) {
  int64_t before = 0;
  for (const Axis& axis : axes) {
    if (axis.src_stride == 0) continue;
    if (std::abs(axis.src_stride) < before) return false;
    before = std::abs(axis.src_stride);
  }
  return true;
}

}  // namespace

bool choose_tile(const Piece& piece, KernelLaunch& launch) {
  const std::optional<TileShape> tile = shape_tile(piece);
  if (!tile) return false;
  // A gather then reads in order too, so all that a tile can gain is whole words.
  if (is_in_source_order(piece.axes) &&
      (tile->pack == 1 || tile->volume < tuning::least_tile_in_order)) {
    return false;
  }
  Axes tiles;
  for (const size_t axis : tile->order)
    tiles.push_back(tiles_along(piece.axes[axis], tile->sides[axis]));
  while (tiles.size() < 3) tiles.push_back({1, 0, 0});

  auto& parameters = launch.parameters.tile = {};
  for (const size_t step : {0, 1}) parameters.tiles[step] = static_cast<u32>(tiles[step].extent);
  describe_tile_sizes(piece.axes, *tile, tile->load, parameters.load);
  describe_tile_sizes(piece.axes, *tile, tile->store, parameters.store);
  describe_tile_places(piece, *tile, parameters);
  describe_tile_words(piece, *tile, tiles, parameters);

  launch.variant.kind = KernelKind::tile;
  launch.variant.form = tile->pack > 1 ? KernelForm::packed : KernelForm::plain;
  launch.variant.slots = static_cast<uint8_t>(tile->slots);
  launch.variant.tile_bytes = static_cast<uint16_t>(tile->bytes);
  describe_launch(piece, tiles, 1, parameters.launch, parameters.steps, launch);
  return true;
}

}  // namespace usm::kernel

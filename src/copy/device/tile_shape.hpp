// Shapes the tile of kernels/tile.cl.
//
// Each side has a chain: its fastest axis, and those that carry on where the one before ends.
// A tile grows along both chains, so its rows on a side are whole axes of that side's chain and
// then a part of one more. The tile's other axes count that side's rows.
#pragma once

#include <optional>

#include "copy/device/piece.hpp"

namespace usm::kernel {

using AxisList = SmallVector<size_t, TILE_RANK>;  // indices into a piece's axes

inline bool holds(const AxisList& list, size_t axis) {
  return std::find(list.begin(), list.end(), axis) != list.end();
}

struct TileRow {
  AxisList axes;
  int64_t length = 1;
};

struct TileShape {
  SmallVector<int64_t, 8> sides;  // along each axis of the piece
  int64_t volume = 1;
  TileRow load;
  TileRow store;
  int64_t pack = 1;  // elements moved at a time
  int64_t slots = 0;
  int64_t bytes = 0;  // of local memory, without the tables
  // As in TileParameters.
  int64_t piece_length = 0;
  int64_t rows_at_once = 0;
  int64_t pitch = 0;
  // The axes that tiles are counted along, fastest first. Only the first two cut a tile short.
  AxisList order;
};

// Nothing if no tile would be worth a group.
std::optional<TileShape> shape_tile(const Piece& piece);

}  // namespace usm::kernel

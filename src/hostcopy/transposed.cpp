// Transposes. Memory serves short scattered writes far better than short scattered reads, so a tile
// is long in the source and short in the destination. It is packed into a padded buffer, free of
// the cache conflicts of its own strides, and leaves through a few rows that stay in the L1 cache.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "hostcopy/tiles.hpp"

namespace usm::hostcopy {
namespace {

struct Transposition {
  CellCopy copy;
  Tiling tiling;
  Axes columns;
  int64_t swap_unit = 1;       // the bytes of each such unit are to be reversed
  int64_t read_stride = 0;     // between the rows of a column, in the source
  int64_t packed_pitch = 0;    // between columns, once packed
  int64_t out_pitch = 0;       // between rows, on their way out
  int64_t slots = 0;           // a row continues, in the destination, the one this many before it
  bool joins_columns = false;  // columns that are adjacent in the source are read as one run
  bool joins_rows = false;     // rows that are adjacent in the destination are written as one
};

// Turns the axis that reverses bytes, if there is one, back into elements of that many.
int64_t take_swap_axis(CellCopy& copy) {
  const Axis last = copy.axes.back();
  if (copy.cell != 1 || last.dst_stride != 1 || last.src_stride != -1) return 1;
  if (lane_bytes % last.extent != 0) return 1;
  copy.axes.pop_back();
  copy.src -= last.extent - 1;
  copy.cell = last.extent;
  copy.grow_cell();
  return last.extent;
}

// Moves the axis whose stride is `wanted` from `outer` to the slow end of `group`. The source may
// be read in either direction, so an axis that runs backwards there is turned round.
bool extend_group(Transposition& plan, Axes& group, int64_t Axis::*stride, int64_t wanted) {
  Axes& outer = plan.tiling.outer;
  for (size_t index = 0; index < outer.size(); ++index) {
    Axis axis = outer[index];
    if (std::abs(axis.*stride) != wanted) continue;
    if (axis.*stride < 0) {
      plan.copy.dst += (axis.extent - 1) * axis.dst_stride;
      plan.copy.src += (axis.extent - 1) * axis.src_stride;
      axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
    }
    group.insert(0, axis);
    outer.erase(index);
    return true;
  }
  return false;
}

// Columns are axes that continue one another in the destination, and rows in the source.
// An axis that could be either goes to the side that needs it more.
bool group_axes(Transposition& plan) {
  const int64_t cell = plan.copy.cell;
  Tiling& tiling = plan.tiling;
  tiling.outer = plan.copy.axes;
  if (!extend_group(plan, plan.columns, &Axis::dst_stride, cell)) return false;
  plan.read_stride = std::abs(plan.columns[0].src_stride);
  for (const Axis& axis : tiling.outer) {
    if (axis.src_stride != 0)
      plan.read_stride = std::min(plan.read_stride, std::abs(axis.src_stride));
  }
  if (plan.read_stride == std::abs(plan.columns[0].src_stride)) return false;
  if (plan.read_stride > std::max(2 * cell, line_bytes / 2)) return false;
  extend_group(plan, tiling.rows, &Axis::src_stride, plan.read_stride);
  while (true) {
    const int64_t written = count_of(plan.columns) * cell;
    const int64_t read = count_of(tiling.rows) * plan.read_stride;
    if (read < 4 * written && extend_group(plan, tiling.rows, &Axis::src_stride, read)) continue;
    if (extend_group(plan, plan.columns, &Axis::dst_stride, written)) continue;
    if (!extend_group(plan, tiling.rows, &Axis::src_stride, read)) return true;
  }
}

// An odd number of lines, so that consecutive rows fall in different sets of the cache.
int64_t padded_pitch(int64_t bytes) { return (divide_up(bytes, line_bytes) | 1) * line_bytes; }

void size_tiles(Transposition& plan) {
  const int64_t tile_bytes = 64 << 10;
  const int64_t least_write_bytes = 256;
  const int64_t best_read_bytes = 512;
  const int64_t most_per_side = 2048;
  const int64_t cell = plan.copy.cell;
  Tiling& tiling = plan.tiling;
  const int64_t rows = count_of(tiling.rows);
  const int64_t columns = tiling.columns = count_of(plan.columns);

  // Whole lines of the destination, if the cells allow.
  const int64_t unit = divide_up(line_bytes, cell);
  const int64_t read_rows = std::min({rows, best_read_bytes / cell, most_per_side});
  const int64_t width =
      std::clamp(tile_bytes / (read_rows * cell) / unit * unit,
                 round_up(divide_up(least_write_bytes, cell), unit), most_per_side);
  tiling.tile_columns = columns <= 2 * width && columns <= most_per_side ? columns : width;
  const int64_t height = std::min(tile_bytes / (tiling.tile_columns * cell), most_per_side);
  tiling.tile_rows = std::min(rows, round_up(even_part(rows, height), unit));

  const bool whole_rows = tiling.tile_columns == columns;
  if (!whole_rows && line_bytes % cell == 0) {
    tiling.column_shift = reinterpret_cast<uintptr_t>(plan.copy.dst) % line_bytes / cell;
  }
  plan.slots = tiling.tile_rows;
  int64_t inner_rows = 1;
  for (size_t index = tiling.rows.size(); whole_rows && index-- > 0;) {
    if (tiling.rows[index].dst_stride == columns * cell)
      plan.slots = std::min(plan.slots, inner_rows);
    inner_rows *= tiling.rows[index].extent;
  }
  plan.joins_rows = plan.slots == 1;
  plan.out_pitch = plan.joins_rows ? columns * cell : padded_pitch(tiling.tile_columns * cell);
  plan.joins_columns =
      tiling.tile_rows == rows && plan.read_stride == cell && rows * cell < 2 * line_bytes;
  plan.packed_pitch = plan.joins_columns ? rows * cell : padded_pitch(tiling.tile_rows * cell);
}

// The runs of source bytes that make up a tile.
class SourceRuns {
 public:
  explicit SourceRuns(const Transposition& plan)
      : plan_(plan), offsets_(plan.tiling.tile_columns) {}

  void move_to(const Tile& tile) {
    src_ = tile.src + tile.row * plan_.read_stride;
    rows_ = tile.rows;
    columns_ = tile.columns;
    column_bytes_ = (tile.rows - 1) * plan_.read_stride + plan_.copy.cell;
    list_offsets(plan_.columns, &Axis::src_stride, tile.column, columns_, offsets_.data());
    unfetched_column_ = 0;
    fetch_at_ = fetch_end_ = 0;
  }

  void pack(char* packed) const {
    const int64_t cell = plan_.copy.cell;
    for (int64_t column = 0; column < columns_;) {
      const int64_t count = adjacent_columns(column);
      char* dst = packed + column * plan_.packed_pitch;
      if (plan_.read_stride == cell) {
        std::memcpy(dst, src_ + offsets_[column], count * column_bytes_);
      } else {
        copy_cells(dst, src_ + offsets_[column], {rows_, cell, plan_.read_stride}, cell);
      }
      column += count;
    }
  }

  int64_t lines() const {
    return columns_ * column_bytes_ / line_bytes + (plan_.joins_columns ? 0 : columns_);
  }

  void prefetch_lines(int64_t count) {
    for (; count > 0; --count, fetch_at_ += line_bytes) {
      if (fetch_at_ >= fetch_end_) {
        if (unfetched_column_ == columns_) return;
        const int64_t run = adjacent_columns(unfetched_column_);
        fetch_at_ = offsets_[unfetched_column_];
        fetch_end_ = fetch_at_ + run * column_bytes_;
        fetch_at_ -= reinterpret_cast<uintptr_t>(src_ + fetch_at_) % line_bytes;
        unfetched_column_ += run;
      }
      prefetch(src_, fetch_at_);
    }
  }

 private:
  int64_t adjacent_columns(int64_t first) const {
    int64_t end = first + 1;
    while (plan_.joins_columns && end < columns_ &&
           offsets_[end] == offsets_[end - 1] + column_bytes_)
      ++end;
    return end - first;
  }

  const Transposition& plan_;
  SmallVector<int64_t, 64> offsets_;
  const char* src_ = nullptr;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t column_bytes_ = 0;
  int64_t unfetched_column_ = 0;
  int64_t fetch_at_ = 0;
  int64_t fetch_end_ = 0;
};

// One thread's buffers, and the loop over its tiles.
class Transposer {
 public:
  explicit Transposer(const Transposition& plan)
      : plan_(plan),
        cell_(plan.copy.cell),
        block_rows_(lane_bytes % cell_ == 0 ? lane_bytes / cell_ : 1),
        strip_rows_(round_up(divide_up(1024, plan.tiling.tile_columns * cell_), block_rows_)),
        packed_((plan.tiling.tile_columns + 2 * block_rows_) * plan.packed_pitch + line_bytes),
        strip_(strip_rows_ * plan.out_pitch + line_bytes),
        runs_(plan),
        rows_(plan.tiling),
        writer_(plan.copy, plan.slots) {}

  void run(TileWalk& walk) {
    for (bool first = true; walk.next(); first = false) {
      const Tile& tile = walk.tile();
      if (first) runs_.move_to(tile);
      runs_.pack(packed_.data());
      runs_.move_to(walk.following());
      rows_.move_to(tile);
      const int64_t lines_per_strip = divide_up(runs_.lines() * strip_rows_, tile.rows);
      slot_ = plan_.slots == plan_.tiling.tile_rows ? 0 : tile.row % plan_.slots;
      for (int64_t row = 0; row < tile.rows; row += strip_rows_) {
        const int64_t count = std::min(strip_rows_, tile.rows - row);
        runs_.prefetch_lines(lines_per_strip / 2);
        transpose_strip(row, count, tile.columns);
        if (plan_.swap_unit > 1) swap_strip(count);
        runs_.prefetch_lines(lines_per_strip - lines_per_strip / 2);
        write_strip(tile, row, count);
      }
    }
  }

 private:
  void transpose_strip(int64_t first, int64_t count, int64_t columns) {
    for (int64_t row = 0; row < count; row += block_rows_) {
      char* out = strip_.data() + row * plan_.out_pitch;
      const char* in = packed_.data() + (first + row) * cell_;
      if (block_rows_ * cell_ == lane_bytes) {
        plan_.copy.kernels->transpose(cell_, out, plan_.out_pitch, in, plan_.packed_pitch, columns);
      } else {
        copy_cells(out, in, {columns, cell_, plan_.packed_pitch}, cell_);
      }
    }
  }

  void swap_strip(int64_t count) {
    Window window{};
    for (int n = 0; n < lane_bytes; ++n)
      window.picks[n] = static_cast<int8_t>(n ^ (plan_.swap_unit - 1));
    const int64_t lanes = divide_up(count * plan_.out_pitch, lane_bytes);
    plan_.copy.kernels->shuffle({strip_.data(), lane_bytes, strip_.data(), lane_bytes, lanes, 0},
                                &window, 1);
  }

  void write_strip(const Tile& tile, int64_t first, int64_t count) {
    char* dst = tile.dst + tile.column * cell_;
    const int64_t bytes = tile.columns * cell_;
    const int64_t* offsets = &rows_.dst[first];
    for (int64_t row = 0; row < count;) {
      int64_t end = row + 1;
      while (plan_.joins_rows && end < count && offsets[end] == offsets[end - 1] + bytes) ++end;
      writer_.write(slot_, dst + offsets[row], strip_.data() + row * plan_.out_pitch,
                    (end - row) * bytes);
      if (++slot_ == plan_.slots) slot_ = 0;
      row = end;
    }
  }

  const Transposition& plan_;
  int64_t cell_;
  int64_t block_rows_;
  int64_t strip_rows_;
  int64_t slot_ = 0;
  Scratch packed_;
  Scratch strip_;
  SourceRuns runs_;
  RowOffsets rows_;
  RunWriter writer_;
};

// Blocks would be mostly empty, or tiles mostly overhead.
bool is_too_thin(const Transposition& plan) {
  const int64_t cell = plan.copy.cell;
  const int64_t rows = count_of(plan.tiling.rows);
  const int64_t columns = count_of(plan.columns);
  const int64_t shorter = std::min(rows, columns);
  return (shorter <= 8 && shorter * cell < 32) || rows * columns * cell < 1024;
}

}  // namespace

bool try_copy_transposed(const CellCopy& copy) {
  if (copy.axes.size() < 2) return false;
  Transposition plan{copy};
  plan.swap_unit = take_swap_axis(plan.copy);
  if (plan.copy.cell >= long_cell_bytes || !group_axes(plan) || is_too_thin(plan)) return false;
  size_tiles(plan);
  walk_tiles(plan.copy, plan.tiling, [&](TileWalk& walk) { Transposer(plan).run(walk); });
  return true;
}

}  // namespace usm::hostcopy

#include "copy/host/transposition.hpp"

#include <algorithm>
#include <cstdlib>

namespace usm::hostcopy {
namespace {

// A packed tile stays in the L2 cache, beside the source of the next.
constexpr int64_t tile_bytes = 128 << 10;
// Memory serves shorter scattered runs than these at much less than its full rate.
constexpr int64_t least_write_bytes = 256;
constexpr int64_t least_read_bytes = 1024;
constexpr int64_t longest_tile_side = 2048;
// A tile uses a part of each source page. In a panel this narrow, the next band comes for the
// rest while the pages' translations are still cached.
constexpr int64_t tiles_in_a_panel = 8;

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
    if (read < written && extend_group(plan, tiling.rows, &Axis::src_stride, read)) continue;
    if (extend_group(plan, plan.columns, &Axis::dst_stride, written)) continue;
    if (!extend_group(plan, tiling.rows, &Axis::src_stride, read)) return true;
  }
}

// An odd number of lines, so that consecutive rows fall in different sets of the cache.
int64_t padded_pitch(int64_t bytes) { return (divide_up(bytes, line_bytes) | 1) * line_bytes; }

void size_tiles(Transposition& plan) {
  const int64_t cell = plan.copy.cell;
  Tiling& tiling = plan.tiling;
  const int64_t rows = count_of(tiling.rows);
  const int64_t columns = tiling.columns = count_of(plan.columns);
  const int64_t per_line = divide_up(line_bytes, cell);

  const int64_t read_bytes = std::min<int64_t>(rows * cell, least_read_bytes);
  const int64_t width =
      std::clamp(tile_bytes / read_bytes / per_line * per_line,
                 round_up(divide_up(least_write_bytes, cell), per_line), longest_tile_side);
  tiling.tile_columns = columns <= std::min(2 * width, longest_tile_side) ? columns : width;
  const int64_t height = std::min(tile_bytes / (tiling.tile_columns * cell), longest_tile_side);
  tiling.tile_rows = std::min(rows, round_up(even_part(rows, height), per_line));
  tiling.panel_tiles = tiles_in_a_panel;
  if (tiling.tile_columns < columns && line_bytes % cell == 0) {
    tiling.column_shift = bytes_into_line(plan.copy.dst) / cell;
  }
}

// Finds what continues a row in the destination, so that the two can share their cache line.
// Returns the bytes that are written in one piece.
int64_t arrange_writes(Transposition& plan) {
  Tiling& tiling = plan.tiling;
  const int64_t row_bytes = tiling.tile_columns * plan.copy.cell;
  plan.out_pitch = padded_pitch(row_bytes);
  plan.slots = tiling.tile_rows;
  if (tiling.tile_columns < tiling.columns) return row_bytes;

  const Axis fastest = tiling.rows.back();
  plan.joins_rows = fastest.dst_stride == row_bytes;
  if (plan.joins_rows) plan.out_pitch = row_bytes;
  const int64_t run_bytes = plan.joins_rows ? fastest.extent * row_bytes : row_bytes;
  plan.rows_per_run = plan.joins_rows ? fastest.extent : 1;
  int64_t runs_between = fastest.extent / plan.rows_per_run;
  for (size_t index = tiling.rows.size() - 1; index-- > 0;) {
    if (tiling.rows[index].dst_stride == run_bytes &&
        runs_between * plan.rows_per_run < tiling.tile_rows) {
      plan.slots = runs_between;
    }
    runs_between *= tiling.rows[index].extent;
  }
  tiling.bands_before_last_axis = run_bytes < 16 * line_bytes && !tiling.outer.empty() &&
                                  tiling.outer.back().dst_stride == run_bytes;
  return run_bytes;
}

void arrange_reads(Transposition& plan) {
  const int64_t column_bytes = plan.tiling.tile_rows * plan.copy.cell;
  const Axis fastest = plan.columns.back();
  plan.joins_columns = plan.tiling.tile_rows == count_of(plan.tiling.rows) &&
                       plan.read_stride == plan.copy.cell && fastest.src_stride == column_bytes &&
                       column_bytes < 2 * line_bytes && fastest.extent >= 8;
  plan.packed_pitch =
      plan.joins_columns || column_bytes <= line_bytes ? column_bytes : padded_pitch(column_bytes);
}

// Blocks would be mostly empty, or tiles mostly overhead.
bool is_too_thin(const Transposition& plan) {
  const int64_t cell = plan.copy.cell;
  const int64_t rows = count_of(plan.tiling.rows);
  const int64_t columns = count_of(plan.columns);
  const int64_t shorter = std::min(rows, columns);
  return (shorter <= 8 && shorter * cell < 2 * lane_bytes) ||
         rows * columns * cell < 16 * line_bytes;
}

}  // namespace

std::optional<Transposition> plan_transposition(const CellCopy& copy) {
  if (copy.axes.size() < 2) return std::nullopt;
  Transposition plan{copy};
  plan.swap_unit = plan.copy.take_swap_axis();
  if (plan.swap_unit > 1) plan.copy.grow_cell();
  if (plan.copy.cell >= long_cell_bytes || !group_axes(plan) || is_too_thin(plan))
    return std::nullopt;
  size_tiles(plan);
  arrange_reads(plan);
  if (arrange_writes(plan) < 2 * lane_bytes) return std::nullopt;
  return plan;
}

}  // namespace usm::hostcopy

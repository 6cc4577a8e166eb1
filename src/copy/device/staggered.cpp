// Shapes the tile of kernels/staggered.cl, and fills in its parameters.
#include <numeric>

#include "copy/device/chains.hpp"

namespace usm::kernel {
namespace {

// The largest power of two, up to a line, that divides the address of each of a side's rows.
int64_t row_alignment(KernelMemory memory, const Axes& rows, const Axes& matrices,
                      int64_t Axis::*stride) {
  int64_t alignment = tuning::line;
  while (!starts_aligned(memory, rows, stride, alignment) ||
         !starts_aligned(memory, matrices, stride, alignment)) {
    alignment /= 2;
  }
  return alignment;
}

// How many stored rows after a row comes the one that can carry its end, or 0.
int64_t find_carry_distance(const Chains& chains) {
  const int64_t cell_bytes = chains.cell * chains.piece.element;
  const int64_t row_bytes = count_of(chains.dst) * cell_bytes;
  if (chains.src.back().dst_stride != row_bytes || row_bytes < tuning::sector + cell_bytes ||
      row_bytes > tuning::longest_carried_row) {
    return 0;
  }
  const int64_t distance = count_of(chains.src) / chains.src.back().extent;
  // Carried rows are loaded from that far before their start, which must be within the source.
  const auto has_room = [&](const Axis& axis) { return axis.src_stride >= distance * cell_bytes; };
  return std::ranges::all_of(chains.dst, has_room) ? distance : 0;
}

// As in StaggeredParameters.
struct StaggeredTile {
  int64_t stored_rows = 0;
  int64_t columns = 0;
  int64_t src_tiles = 0;
  int64_t vectors = 0;
  int64_t loaded_rows = 0;
  int64_t pitch = 0;
  int64_t halo = 0;
  int64_t skew_mask = 0;
  int64_t dst_tiles = 0;
  int64_t carried_rows = 0;
};

struct StaggeredShaper {
  explicit StaggeredShaper(const Chains& chains)
      : element(chains.piece.element),
        cell_bytes(chains.cell * element),
        src_rows(count_of(chains.dst)),
        dst_rows(count_of(chains.src)),
        src_alignment(
            row_alignment(chains.piece.src, chains.dst, chains.others, &Axis::src_stride)),
        dst_alignment(
            row_alignment(chains.piece.dst, chains.src, chains.others, &Axis::dst_stride)),
        carry_distance(dst_alignment < vector_bytes ? find_carry_distance(chains) : 0),
        access(std::max<int64_t>(element, 4)) {
    if (has_triples()) {
      shifted = true;
      access = 12;
      slots = tuning::staggered_triple_slots;
      return;
    }
    if (has_cells()) {
      shifted = element < 4;
    } else {
      const int64_t whole = std::gcd(src_alignment, std::gcd(dst_rows, carry_distance) * element);
      const int64_t widest = std::min(vector_bytes, 4 * element);
      shifted = whole < access;
      if (whole >= widest) access = widest;
    }
    slots = 2 * tuning::staggered_bytes / access;
    if (element > tuning::largest_doubled_element ||
        largest_part() <= tuning::threads * tuning::staggered_bytes ||
        local_bytes() > chains.piece.limits.local_bytes) {
      slots /= 2;
    }
  }

  // The most of a matrix that a tile's tables can describe.
  int64_t largest_part() const {
    return std::min<int64_t>(src_rows, STAGGERED_LOADED_ROWS) *
           std::min<int64_t>(dst_rows, STAGGERED_STORED_ROWS) * cell_bytes;
  }

  bool has_cells() const { return cell_bytes > element; }
  bool has_triples() const { return cell_bytes == 3; }
  int64_t spare_threads() const { return shifted && !has_triples() ? 1 : 0; }
  // Those that load a place of their own. The very last is a row's spare one, so it counts.
  int64_t threads() const { return tuning::threads - spare_threads() * (tuning::threads / 32 - 1); }
  int64_t groups_of(const StaggeredTile& tile) const {
    return threads() / (tile.columns + spare_threads());
  }
  // With a vector more for each of 128 rows, and one at either end.
  int64_t tile_bytes() const { return tuning::threads * slots * access + 130 * vector_bytes; }
  int64_t local_bytes() const {
    return tile_bytes() + STAGGERED_LOADED_ROWS * int64_t{10} + STAGGERED_STORED_ROWS * int64_t{16};
  }

  // Of the widths that divide the source's rows evenly, that which costs least.
  std::optional<StaggeredTile> shape() const {
    // A tile has all of a thread's rows or none, and aligned loads stay aligned from tile to tile.
    int64_t together = std::max(access, src_alignment) / element;
    if (has_cells()) together = has_triples() ? 4 : 1;
    const auto sets_in = [&](int64_t groups) {
      const int64_t rows = (threads() / groups - spare_threads()) * access / cell_bytes;
      return std::min<int64_t>(rows, STAGGERED_STORED_ROWS) / together;
    };
    const int64_t sets = divide_up(dst_rows, together);
    std::optional<StaggeredTile> best;
    for (int64_t most = sets_in(1); most > 0;) {
      StaggeredTile tile;
      tile.src_tiles = divide_up(sets, most);
      tile.stored_rows = divide_up(sets, tile.src_tiles) * together;
      tile.columns = divide_up(tile.stored_rows * cell_bytes, access);
      if (best && tile.stored_rows * cell_bytes < tuning::narrowest_staggered_tile) break;
      if (lengthen(tile) && (!best || cost_of(tile) < cost_of(*best))) best = tile;
      const int64_t groups = groups_of(tile);
      most = sets_in(groups + 1 + groups / 16);
    }
    return best;
  }

  // Works the rest of the shape out from its width. False if no stored row would be left.
  bool lengthen(StaggeredTile& tile) const {
    const int64_t bank_shift = has_cells() && element < 4 && !has_triples() ? 12 : 0;
    const int64_t room = (tile_bytes() / vector_bytes - 2) / tile.stored_rows;
    const int64_t fitting = (((room - 1) | 1) * vector_bytes - bank_shift) / cell_bytes;
    const int64_t rows =
        slots * std::min({groups_of(tile), fitting / slots, STAGGERED_LOADED_ROWS / slots});
    if (src_rows <= rows && carry_distance == 0) {
      tile.skew_mask = dst_alignment < vector_bytes ? vector_bytes - 1 : 0;
      tile.dst_tiles = 1;
      tile.vectors =
          divide_up(src_rows * cell_bytes + (tile.skew_mask & -dst_alignment), vector_bytes);
      tile.loaded_rows = src_rows;
    } else if (!cut_stored_rows(tile, rows)) {
      return false;
    }
    tile.loaded_rows = divide_up(tile.loaded_rows, slots) * slots;
    tile.pitch =
        (divide_up(tile.loaded_rows * cell_bytes + bank_shift, vector_bytes) | 1) * vector_bytes;
    return true;
  }

  // Into like parts of whole sectors, each of which `rows` loaded rows can fill.
  bool cut_stored_rows(StaggeredTile& tile, int64_t rows) const {
    int64_t step = std::max(dst_alignment, tuning::sector);
    const int64_t most_skew = step - dst_alignment;
    const int64_t halo_bytes = divide_up(most_skew, vector_bytes) * vector_bytes;
    if (most_skew == 0 && rows * cell_bytes % std::lcm(step, cell_bytes) == 0) {
      step = std::lcm(step, cell_bytes);
    }
    // A tile may begin within a cell.
    const int64_t lead = halo_bytes + cell_bytes - std::gcd(cell_bytes, std::gcd(step, halo_bytes));
    const int64_t most_steps = (rows * cell_bytes - lead) / step;
    if (most_steps < 1) return false;
    const int64_t steps = divide_up(src_rows * cell_bytes + most_skew, step);
    tile.skew_mask = most_skew > 0 ? tuning::sector - 1 : 0;
    tile.halo = halo_bytes / element;
    if (carry_distance > 0) tile.carried_rows = divide_up(halo_bytes, cell_bytes);
    tile.dst_tiles = divide_up(steps, most_steps);
    tile.vectors = divide_up(steps, tile.dst_tiles) * step / vector_bytes;
    tile.loaded_rows = divide_up(tile.vectors * vector_bytes + lead, cell_bytes);
    return true;
  }

  int64_t cost_of(const StaggeredTile& tile) const {
    return tile.src_tiles * tile.dst_tiles *
           (tuning::threads * slots * access + tile.loaded_rows * tuning::loaded_row_cost +
            tile.stored_rows * tuning::stored_row_cost);
  }

  int64_t element;
  int64_t cell_bytes;
  int64_t src_rows;
  int64_t dst_rows;
  int64_t src_alignment;
  int64_t dst_alignment;
  int64_t carry_distance;
  int64_t access;
  int64_t slots = 0;
  bool shifted = false;
};

// Whether this kernel is faster than a plain tile.
bool is_worth_staggering(const StaggeredShaper& shaper) {
  const auto least = [&](const auto& table) { return tuning::of(table, shaper.element); };
  const int64_t dst_row = shaper.src_rows * shaper.cell_bytes;
  const int64_t matrix = shaper.dst_rows * dst_row;
  if (shaper.dst_rows * shaper.cell_bytes < least(tuning::least_staggered_src_row)) return false;
  if (shaper.dst_alignment >= vector_bytes) {
    return dst_row >= tuning::least_staggered_dst_row &&
           matrix >= least(tuning::least_aligned_matrix);
  }
  const bool carries = shaper.carry_distance > 0;
  return dst_row >= least(carries ? tuning::least_carried_row : tuning::least_unaligned_dst_row) &&
         matrix >= tuning::least_unaligned_matrix;
}

// Tiles are fastest in the destination's order, which is a panel of one. But the lines of the
// source that two panels share are loaded twice, unless the first panel is over soon enough.
int64_t widest_panel(const StaggeredShaper& shaper, const StaggeredTile& tile,
                     const KernelLimits& limits) {
  const int64_t width = tile.stored_rows * shaper.cell_bytes;
  const bool shares_lines = std::gcd(shaper.src_alignment, width) < tuning::line;
  const int64_t loaded = shaper.src_rows * (width + tuning::line);
  const bool is_over_soon = loaded <= limits.cache_bytes / tuning::lasting_cache_fraction;
  return shares_lines && !is_over_soon ? tuning::panel_tiles : 1;
}

}  // namespace

bool choose_staggered(const Chains& chains, KernelLaunch& launch) {
  const Piece& piece = chains.piece;
  const StaggeredShaper shaper(chains);
  if (!is_worth_staggering(shaper) || shaper.local_bytes() > piece.limits.local_bytes) {
    return false;
  }
  const std::optional<StaggeredTile> tile = shaper.shape();
  // A row that is at an end loads the source's first words instead, so those must exist.
  const int64_t src_bytes = reach_of(piece.axes, &Axis::src_stride, piece.element).size();
  if (!tile || src_bytes < tile->columns * shaper.access + 8) return false;

  const int64_t panels = divide_up(tile->src_tiles, widest_panel(shaper, *tile, piece.limits));
  const int64_t panel_tiles = divide_up(tile->src_tiles, panels);
  auto& parameters = launch.parameters.staggered = {};
  parameters.src_rows = static_cast<u32>(shaper.src_rows);
  parameters.dst_rows = static_cast<u32>(shaper.dst_rows);
  parameters.carry_distance =
      static_cast<u32>(shaper.carry_distance > 0 ? shaper.carry_distance : shaper.dst_rows);
  parameters.carried_rows = static_cast<u32>(tile->carried_rows);
  parameters.dst_length = static_cast<u32>(shaper.src_rows * chains.cell);
  parameters.cell = static_cast<u32>(chains.cell);
  parameters.cell_fraction = fraction_of(chains.cell);
  parameters.cell_step = dividing_by(chains.cell);
  parameters.stored_rows = static_cast<u32>(tile->stored_rows);
  parameters.columns = static_cast<u32>(tile->columns);
  parameters.column_fraction = fraction_of(tile->columns + shaper.spare_threads());
  parameters.loaded_rows = static_cast<u32>(tile->loaded_rows);
  parameters.halo = static_cast<u32>(tile->halo);
  parameters.skew_mask = static_cast<u32>(tile->skew_mask);
  parameters.vectors = static_cast<u32>(tile->vectors);
  parameters.vector_fraction = fraction_of(tile->vectors);
  parameters.pitch = static_cast<u32>(tile->pitch);
  parameters.panel_tiles = static_cast<u32>(panel_tiles);
  parameters.dst_tiles = static_cast<u32>(tile->dst_tiles);
  parameters.panels = static_cast<u32>(panels);
  parameters.dst_rank = static_cast<u32>(chains.dst.size());
  parameters.src_rank = static_cast<u32>(chains.src.size());
  parameters.tile_steps[0] = dividing_by(panel_tiles);
  parameters.tile_steps[1] = dividing_by(tile->dst_tiles);
  parameters.tile_steps[2] = dividing_by(panels);
  write_steps(chains.dst, parameters.dst_steps);
  write_steps(chains.src, parameters.src_steps);

  launch.variant.kind = KernelKind::staggered;
  launch.variant.form = shaper.shifted ? KernelForm::shifted : KernelForm::plain;
  launch.variant.slots = static_cast<uint8_t>(shaper.slots);
  launch.variant.cells = chains.cell > 1;
  launch.variant.access = static_cast<uint8_t>(shaper.access);
  launch.variant.tile_bytes = static_cast<uint16_t>(shaper.tile_bytes());
  describe_launch(piece, chains.others, 1, parameters.launch, parameters.steps, launch);
  launch.groups *= static_cast<size_t>(panel_tiles * tile->dst_tiles * panels);
  return true;
}

}  // namespace usm::kernel

// Shapes the tile of kernels/tile.cl.
//
// Each side has a chain: its fastest axis, and those that carry on where the one before ends.
// A tile grows along both chains, so its rows on a side are whole axes of that side's chain and
// then a part of one more. The tile's other axes count that side's rows.
#include <numeric>

#include "transfer/kernel_piece.hpp"
#include "transfer/kernel_tuning.hpp"

namespace usm::kernel {
namespace {

using AxisList = SmallVector<size_t, TILE_RANK>;

bool holds(const AxisList& list, size_t axis) {
  return std::find(list.begin(), list.end(), axis) != list.end();
}

u32 fraction_of(int64_t divisor) { return static_cast<u32>(divide_up(int64_t{1} << 31, divisor)); }

struct TileRun {
  AxisList axes;
  int64_t length = 1;
};

class TileShaper {
 public:
  explicit TileShaper(const Piece& piece)
      : piece_(piece), axes_(piece.axes), element_(piece.element), sides_(axes_.size(), 1) {
    find_load_chain();
    if (load_chain_.empty()) return;
    if (element_ < 4 && axes_[0].dst_stride == element_ && load_stride() == element_) {
      pack_ = 4 / element_;
    }
    slots_ = tuning::of(tuning::tile_slots, element_);
    tile_bytes_ = threads_ * slots_ * pack_ * element_ * 9 / 8 + 1024;
    cut_load_chain();
    find_store_chain();
  }

  bool shape() {
    const int64_t row_tables = threads_ * 48;  // and spare places
    if (load_chain_.empty() || piece_.limits.threads < threads_) return false;
    if (piece_.limits.local_bytes < tile_bytes_ + row_tables) return false;
    for (bool loads_grow = true, stores_grow = true; loads_grow || stores_grow;) {
      const bool stores_are_shorter = run_of(store_chain_).length <= run_of(load_chain_).length;
      if (stores_grow && (stores_are_shorter || !loads_grow)) {
        stores_grow = grow(store_chain_);
      } else {
        loads_grow = grow(load_chain_);
      }
    }
    for (size_t axis = 0; axis < axes_.size(); ++axis) even_out(axis);
    // A group with little to move costs more than scattered accesses do.
    return volume() >= 2 * threads_;
  }

  void describe(KernelLaunch& launch) const {
    auto& parameters = launch.parameters.tile = {};
    const TileRun load = run_of(load_chain_);
    const TileRun store = run_of(store_chain_);
    const AxisList order = tile_order();
    describe_places(load, store, parameters);
    describe_sizes(load, order, parameters.load);
    describe_sizes(store, order, parameters.store);

    Axes tiles;
    Axes tile;
    for (const size_t axis : order) {
      const auto [extent, dst_stride, src_stride] = axes_[axis];
      const int64_t side = sides_[axis];
      tiles.push_back({divide_up(extent, side), dst_stride * side, src_stride * side});
    }
    while (tiles.size() < 3) tiles.push_back({1, 0, 0});
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      tile.push_back({sides_[axis], 0, axes_[axis].src_stride});
    }
    const Reach whole = reach_of(axes_, &Axis::src_stride, element_);
    const Reach reach = reach_of(tile, &Axis::src_stride, element_);
    // A word begins up to 3 bytes before its first element, and is cut from two.
    parameters.first_inner_tile = whole.begin - reach.begin + 3;
    parameters.last_inner_tile = whole.end - reach.end - 7;
    for (const size_t step : {0, 1}) parameters.tiles[step] = static_cast<u32>(tiles[step].extent);

    if (pack_ > 1 && !stored_rows_start_on_words(store)) {
      parameters.longest_head = static_cast<u32>(pack_ - 1);
    }

    launch.variant.kind = KernelKind::tile;
    launch.variant.form = pack_ > 1 ? KernelForm::packed : KernelForm::plain;
    launch.variant.slots = static_cast<uint8_t>(slots_);
    launch.variant.tile_bytes = static_cast<uint16_t>(tile_bytes_);
    describe_launch(piece_, tiles, 1, parameters.launch, parameters.steps, launch);
  }

 private:
  int64_t load_stride() const { return axes_[load_chain_.front()].src_stride; }
  int64_t widest_piece() const { return threads_ * pack_; }
  int64_t volume() const {
    return std::accumulate(sides_.begin(), sides_.end(), int64_t{1}, std::multiplies<>());
  }

  void find_load_chain() {
    const size_t fastest = fastest_in_source(axes_);
    if (axes_[fastest].src_stride == 0) return;
    load_chain_.push_back(fastest);
    while (load_chain_.size() < TILE_RANK) {
      const Axis& last = axes_[load_chain_.back()];
      const Axis* next = std::find_if(axes_.begin(), axes_.end(), [&](const Axis& axis) {
        return axis.src_stride == last.src_stride * last.extent;
      });
      if (next == axes_.end()) return;
      load_chain_.push_back(static_cast<size_t>(next - axes_.begin()));
    }
  }

  // Only a loaded row's last axis can be cut into pieces.
  void cut_load_chain() {
    size_t kept = 0;
    for (int64_t length = 1; kept < load_chain_.size() && length <= widest_piece(); ++kept) {
      length *= axes_[load_chain_[kept]].extent;
    }
    load_chain_.resize(kept);
  }

  void find_store_chain() {
    int64_t length = 1;
    for (size_t axis = 0; axis < std::min<size_t>(axes_.size(), TILE_RANK); ++axis) {
      if (axes_[axis].dst_stride != axes_[0].dst_stride * length) return;
      // Neighbouring threads would write to one bank. As rows of their own, they get padding.
      if (axis == load_chain_.front() && length % 8 == 0 && length * element_ >= 16) return;
      store_chain_.push_back(axis);
      length *= axes_[axis].extent;
    }
  }

  TileRun run_of(const AxisList& chain) const {
    TileRun run;
    for (const size_t axis : chain) {
      if (sides_[axis] > 1) run.axes.push_back(axis);
      run.length *= sides_[axis];
      if (sides_[axis] < axes_[axis].extent) break;
    }
    return run;
  }

  // Pieces begin at whole steps of the row's last axis, so all have the same pattern of places.
  // The last piece may run on past the axis, but only at the end of a stored row.
  int64_t piece_length(const TileRun& load, const TileRun& store) const {
    if (load.length <= widest_piece()) return load.length;
    const size_t axis = load.axes.back();
    const int64_t inner = load.length / sides_[axis];
    const int64_t fewest = divide_up(sides_[axis], widest_piece() / inner);
    int64_t steps = divide_up(sides_[axis], fewest);
    if (store.axes.empty() || store.axes.back() != axis) {
      while (sides_[axis] % steps != 0) --steps;
    }
    return inner * steps;
  }

  // The table of loaded rows has an entry for each thread.
  int64_t rows_at_once(int64_t piece) const {
    return threads_ / std::max(divide_up(piece, pack_), slots_);
  }

  // An odd number of words, or of large elements, spreads a column over the banks.
  int64_t pitch_of(const TileRun& load, const TileRun& store, int64_t piece) const {
    const int64_t length = store.length * divide_up(load.length, piece) * piece / load.length;
    const int64_t unit = std::max<int64_t>(element_, 4);
    return (divide_up(length * element_ + (pack_ > 1 ? 3 : 0), unit) | 1) * unit;
  }

  bool fits() const {
    const TileRun load = run_of(load_chain_);
    const TileRun store = run_of(store_chain_);
    const int64_t elements = volume();
    const int64_t piece = piece_length(load, store);
    if (piece < load.length && !holds(store.axes, load.axes.back())) return false;
    const int64_t load_rows = elements / load.length * divide_up(load.length, piece);
    const int64_t store_rows = elements / store.length;
    const int64_t spreading = pack_ > 1 ? store_rows / pack_ * 4 : 0;
    return load_rows <= slots_ * rows_at_once(piece) && store_rows <= threads_ &&
           store_rows * pitch_of(load, store, piece) + spreading <= tile_bytes_;
  }

  // Doubles the chain's first axis that is not whole. False once it has grown as far as it can.
  bool grow(const AxisList& chain) {
    for (const size_t axis : chain) {
      int64_t& side = sides_[axis];
      if (side == axes_[axis].extent) continue;
      int64_t fitting = side;
      side = std::min(2 * side, axes_[axis].extent);
      if (fits()) return true;
      for (int64_t too_long = side; too_long - fitting > 1 + fitting / 16;) {
        side = (fitting + too_long) / 2;
        (fits() ? fitting : too_long) = side;
      }
      side = fitting;
      return false;
    }
    return false;
  }

  // Tiles of like size leave fewer threads idle, and whole sectors are not shared between tiles.
  void even_out(size_t axis) {
    const auto [extent, dst_stride, src_stride] = axes_[axis];
    int64_t& side = sides_[axis];
    const int64_t grown = side;
    if (grown == 1 || grown == extent) return;
    const int64_t stride = holds(run_of(store_chain_).axes, axis) ? dst_stride : src_stride;
    int64_t round = tuning::tile_rounding / std::gcd(tuning::tile_rounding, stride);
    if (2 * round > grown) round = 1;
    const int64_t count = divide_up(extent, grown / round * round);
    side = divide_up(divide_up(extent, count), round) * round;
    if (!fits()) side = grown;
  }

  // The axes that tiles are counted along. Those cut short at the end come first, as the kernel
  // expects, and tiles that share a sector run at nearly the same time.
  AxisList tile_order() const {
    AxisList order;
    const auto add = [&](size_t axis) {
      if (sides_[axis] == axes_[axis].extent) return false;
      if (!holds(order, axis)) order.push_back(axis);
      return true;
    };
    for (const AxisList* chain : {&store_chain_, &load_chain_}) {
      for (const size_t axis : *chain) {
        if (add(axis)) break;
      }
    }
    const auto tiles = [&](size_t axis) { return divide_up(axes_[axis].extent, sides_[axis]); };
    if (order.size() == 2 && tiles(order[0]) > tuning::near_tiles &&
        tiles(order[1]) < tiles(order[0])) {
      std::swap(order[0], order[1]);
    }
    for (size_t axis = 0; axis < axes_.size(); ++axis) add(axis);
    return order;
  }

  bool stored_rows_start_on_words(const TileRun& store) const {
    uint64_t bits = piece_.dst.address + static_cast<uint64_t>(piece_.dst.offset);
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      const int64_t step = holds(store.axes, axis) ? sides_[axis] : 1;
      if (step < axes_[axis].extent) bits |= static_cast<uint64_t>(axes_[axis].dst_stride * step);
    }
    return bits % 4 == 0;
  }

  // An axis that is cut short is the slowest of a row or of the rows, so the rest is a prefix.
  void describe_sizes(const TileRun& run, const AxisList& order, TileSide& side) const {
    const int64_t rows = volume() / run.length << 16;
    side.sizes = static_cast<u32>(rows + run.length);
    for (size_t step = 0; step < std::min<size_t>(2, order.size()); ++step) {
      const size_t axis = order[step];
      const int64_t missing = sides_[axis] - 1 - (axes_[axis].extent - 1) % sides_[axis];
      const int64_t whole = holds(run.axes, axis) ? run.length : rows;
      side.less[step] = static_cast<u32>(whole / sides_[axis] * missing);
    }
  }

  void describe_places(const TileRun& load, const TileRun& store, TileParameters& out) const {
    // What a step along each axis adds to the place within a stored row.
    SmallVector<int64_t, 8> places(axes_.size());
    Axes load_rows;
    Axes store_rows;
    Axes columns;
    int64_t place = element_;
    for (const size_t axis : store.axes) {
      places[axis] = place;
      if (!holds(load.axes, axis))
        load_rows.push_back({sides_[axis], place, axes_[axis].src_stride});
      place *= sides_[axis];
    }
    for (const size_t axis : load.axes) {
      if (holds(store.axes, axis)) {
        columns.push_back({sides_[axis], places[axis], 0});
        continue;
      }
      columns.push_back({sides_[axis], count_of(store_rows) << 16, axes_[axis].dst_stride});
      store_rows.push_back({sides_[axis], axes_[axis].dst_stride, 0});
    }
    const auto describe_side = [&](TileSide& side, const Axes& rows, int64_t stride,
                                   int64_t length) {
      side.stride = stride;
      side.columns = static_cast<u32>(divide_up(length, pack_));
      side.column_fraction = fraction_of(side.columns);
      side.row_rank = static_cast<u32>(rows.size());
      write_steps(rows, side.row_steps);
    };
    const int64_t piece = piece_length(load, store);
    describe_side(out.load, load_rows, load_stride(), piece);
    describe_side(out.store, store_rows, axes_[0].dst_stride, store.length);
    out.pitch = static_cast<u32>(pitch_of(load, store, piece));
    out.load.rows_at_once = static_cast<u32>(rows_at_once(piece));
    out.store.rows_at_once = static_cast<u32>(threads_ / out.store.columns);
    out.pieces = static_cast<u32>(divide_up(load.length, piece));
    out.piece_fraction = fraction_of(out.pieces);
    out.piece_length = static_cast<u32>(piece);
    if (out.pieces > 1) {
      const Axis& last = columns.back();
      out.piece_stride = static_cast<u32>(piece / (load.length / last.extent) * last.dst_stride);
    }
    out.column_rank = static_cast<u32>(columns.size());
    write_steps(columns, out.column_steps);
  }

  const Piece& piece_;
  const Axes& axes_;
  const int64_t element_;
  const int64_t threads_ = tuning::threads;
  int64_t pack_ = 1;
  int64_t slots_ = 0;
  int64_t tile_bytes_ = 0;
  AxisList load_chain_;
  AxisList store_chain_;
  SmallVector<int64_t, 8> sides_;  // the tile's extent along each axis
};

}  // namespace

bool choose_tile(const Piece& piece, KernelLaunch& launch) {
  TileShaper shaper(piece);
  if (!shaper.shape()) return false;
  shaper.describe(launch);
  return true;
}

}  // namespace usm::kernel

#include "copy/device/tile_shape.hpp"

#include <numeric>

namespace usm::kernel {
namespace {

class TileShaper {
 public:
  TileShaper(const Piece& piece, bool spares_banks)
      : piece_(piece), axes_(piece.axes), element_(piece.element) {
    tile_.sides.resize(axes_.size(), 1);
    find_load_chain();
    if (load_chain_.empty()) return;
    if (element_ < 4 && axes_[0].dst_stride == element_ &&
        axes_[load_chain_.front()].src_stride == piece.src_element) {
      tile_.pack = 4 / element_;
    }
    cut_load_chain();
    find_store_chain(spares_banks);
  }

  bool spared_banks() const { return spared_banks_; }

  std::optional<TileShape> shape() {
    if (load_chain_.empty() || !take_local_memory()) return std::nullopt;
    const int64_t bias = shares_sectors() ? tuning::of(tuning::unaligned_store_bias, element_) : 1;
    for (bool loads_grow = true, stores_grow = true; loads_grow || stores_grow;) {
      const bool stores_lag = row_of(store_chain_).length <= row_of(load_chain_).length * bias;
      if (stores_grow && (stores_lag || !loads_grow)) {
        stores_grow = grow(store_chain_);
      } else {
        loads_grow = grow(load_chain_);
      }
    }
    for (size_t axis = 0; axis < axes_.size(); ++axis) even_out(axis);
    // A kernel of half the size has fewer idle slots, and leaves room for more groups.
    if (const int64_t slots = tile_.slots; slots > 8) {
      set_slots(slots / 2);
      if (!fits()) set_slots(slots);
    }
    if (!fits() || tile_.volume < tuning::least_tile) return std::nullopt;
    tile_.order = tile_order();
    return tile_;
  }

 private:
  int64_t widest_piece() const { return tuning::threads * tile_.pack; }

  void set_slots(int64_t slots) {
    tile_.slots = slots;
    // With room for the rows' padding.
    tile_.bytes = tuning::threads * slots * tile_.pack * element_ * 17 / 16 + 512;
  }

  bool take_local_memory() {
    constexpr int64_t table_bytes = tuning::threads * 40;
    for (int64_t slots = tuning::of(tuning::tile_slots, element_); slots >= 4; slots /= 2) {
      set_slots(slots);
      if (tile_.bytes + table_bytes <= piece_.limits.local_bytes) return true;
    }
    return false;
  }

  // Shorter strides lie within a stored row.
  bool shares_sectors() const {
    Axes long_strides;
    for (const Axis& axis : axes_) {
      if (axis.dst_stride > 4 * tuning::sector) long_strides.push_back(axis);
    }
    return !starts_aligned(piece_.dst, long_strides, &Axis::dst_stride, tuning::sector);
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

  void find_store_chain(bool spares_banks) {
    int64_t length = 1;
    for (size_t axis = 0; axis < std::min<size_t>(axes_.size(), TILE_RANK); ++axis) {
      if (axes_[axis].dst_stride != axes_[0].dst_stride * length) return;
      // Neighbouring threads would write to one bank. As rows of their own, they get padding.
      if (spares_banks && axis == load_chain_.front() && length % 8 == 0 &&
          length * element_ >= 16) {
        spared_banks_ = true;
        return;
      }
      store_chain_.push_back(axis);
      length *= axes_[axis].extent;
    }
  }

  TileRow row_of(const AxisList& chain) const {
    TileRow row;
    for (const size_t axis : chain) {
      if (tile_.sides[axis] > 1) row.axes.push_back(axis);
      row.length *= tile_.sides[axis];
      if (tile_.sides[axis] < axes_[axis].extent) break;
    }
    return row;
  }

  // Pieces begin at whole steps of the row's last axis, so all have the same pattern of places.
  // The last piece may run on past the axis, but only at the end of a stored row.
  int64_t piece_length() const {
    if (tile_.load.length <= widest_piece()) return tile_.load.length;
    const size_t axis = tile_.load.axes.back();
    const int64_t side = tile_.sides[axis];
    const int64_t inner = tile_.load.length / side;
    int64_t steps = divide_up(side, divide_up(side, widest_piece() / inner));
    if (tile_.store.axes.empty() || tile_.store.axes.back() != axis) {
      while (side % steps != 0) --steps;
    }
    return inner * steps;
  }

  // Works the rest of the shape out from its sides.
  bool fits() {
    const TileRow& load = tile_.load = row_of(load_chain_);
    const TileRow& store = tile_.store = row_of(store_chain_);
    tile_.volume =
        std::accumulate(tile_.sides.begin(), tile_.sides.end(), int64_t{1}, std::multiplies<>());
    tile_.piece_length = piece_length();
    const int64_t pieces = divide_up(load.length, tile_.piece_length);
    if (pieces > 1 && !holds(store.axes, load.axes.back())) return false;
    // The tables of rows have an entry for each thread.
    tile_.rows_at_once =
        tuning::threads / std::max(divide_up(tile_.piece_length, tile_.pack), tile_.slots);
    const int64_t stored_rows = tile_.volume / store.length;
    if (tile_.volume / load.length * pieces > tile_.slots * tile_.rows_at_once) return false;
    if (stored_rows > tuning::threads) return false;

    // An odd number of words, or of large elements, spreads a column over the banks.
    const bool packed = tile_.pack > 1;
    const int64_t unit = std::max<int64_t>(element_, 4);
    const int64_t filled = store.length * pieces * tile_.piece_length / load.length;
    tile_.pitch = (divide_up(filled * element_ + (packed ? 3 : 0), unit) | 1) * unit;
    return stored_rows * tile_.pitch + (packed ? stored_rows / tile_.pack * 4 : 0) <= tile_.bytes;
  }

  // Doubles the chain's first axis that is not whole. False once it has grown as far as it can.
  bool grow(const AxisList& chain) {
    for (const size_t axis : chain) {
      int64_t& side = tile_.sides[axis];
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
    int64_t& side = tile_.sides[axis];
    const int64_t grown = side;
    if (grown == 1 || grown == extent) return;
    const int64_t stride = holds(row_of(store_chain_).axes, axis) ? dst_stride : src_stride;
    int64_t round = tuning::sector / std::gcd(tuning::sector, stride);
    if (2 * round > grown) round = 1;
    const int64_t count = divide_up(extent, grown / round * round);
    side = divide_up(divide_up(extent, count), round) * round;
    if (!fits()) side = grown;
  }

  // Tiles that share a sector run at nearly the same time.
  AxisList tile_order() const {
    AxisList order;
    const auto add = [&](size_t axis) {
      if (tile_.sides[axis] == axes_[axis].extent) return false;
      if (!holds(order, axis)) order.push_back(axis);
      return true;
    };
    for (const AxisList* chain : {&store_chain_, &load_chain_}) {
      for (const size_t axis : *chain) {
        if (add(axis)) break;
      }
    }
    const auto tiles = [&](size_t axis) {
      return divide_up(axes_[axis].extent, tile_.sides[axis]);
    };
    if (order.size() == 2 && tiles(order[0]) > tuning::near_tiles &&
        tiles(order[1]) < tiles(order[0])) {
      std::swap(order[0], order[1]);
    }
    for (size_t axis = 0; axis < axes_.size(); ++axis) add(axis);
    return order;
  }

  const Piece& piece_;
  const Axes& axes_;
  const int64_t element_;
  AxisList load_chain_;
  AxisList store_chain_;
  bool spared_banks_ = false;
  TileShape tile_;
};

}  // namespace

std::optional<TileShape> shape_tile(const Piece& piece) {
  if (piece.limits.threads < tuning::threads) return std::nullopt;
  TileShaper shaper(piece, true);
  std::optional<TileShape> tile = shaper.shape();
  if (shaper.spared_banks()) {
    // Conflicts between banks cost less than a far smaller tile.
    std::optional<TileShape> larger = TileShaper(piece, false).shape();
    if (larger && (!tile || larger->volume > 4 * tile->volume)) return larger;
  }
  return tile;
}

}  // namespace usm::kernel

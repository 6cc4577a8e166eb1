// Transposes. A tile is packed into a padded buffer, free of the cache conflicts of its own
// strides, and leaves through a strip of rows that stays in the L1 cache while the next is
// prefetched.
#include <algorithm>
#include <bit>

#include "copy/host/transposition.hpp"

namespace usm::hostcopy {
namespace {

constexpr int64_t least_strip_bytes = 1024;

void prefetch_run(const char* start, int64_t bytes) {
  for (int64_t at = -bytes_into_line(start); at < bytes; at += line_bytes) prefetch(start, at);
}

// The runs of source bytes that make up a tile: one for each column, unless columns are joined.
class SourceRuns {
 public:
  explicit SourceRuns(const Transposition& plan)
      : plan_(plan),
        cursor_(plan.columns, &Axis::src_stride),
        offsets_(plan.joins_columns ? 0 : plan.tiling.tile_columns) {}

  void move_to(const Tile& tile) {
    const bool same_columns = tile.column == tile_.column && tile.columns == tile_.columns;
    tile_ = tile;
    src_ = tile.src + tile.row * plan_.read_stride;
    column_bytes_ = (tile.rows - 1) * plan_.read_stride + plan_.copy.cell;
    fetched_ = 0;
    if (plan_.joins_columns) {
      cursor_.seek(tile.column);
    } else if (!same_columns) {
      list_offsets(plan_.columns, &Axis::src_stride, tile.column, tile.columns, offsets_.data());
    }
  }

  void prefetch_up_to(int64_t end) {
    end = std::min(end, tile_.columns);
    if (plan_.joins_columns) {
      for (int64_t count = 0; fetched_ < end; fetched_ += count, cursor_.advance(count)) {
        count = std::min(cursor_.run(), end - fetched_);
        prefetch_run(src_ + cursor_.offset(), count * column_bytes_);
      }
    } else {
      for (int64_t column = fetched_; column < end; ++column)
        prefetch_run(src_ + offsets_[column], column_bytes_);
      fetched_ = end;
    }
  }

  void pack(char* packed) {
    const int64_t cell = plan_.copy.cell;
    const int64_t pitch = plan_.packed_pitch;
    if (plan_.joins_columns) {
      cursor_.seek(tile_.column);
      for (int64_t column = 0, count = 0; column < tile_.columns;
           column += count, cursor_.advance(count)) {
        count = std::min(cursor_.run(), tile_.columns - column);
        copy_run(packed + column * pitch, src_ + cursor_.offset(), count * pitch);
      }
    } else if (plan_.read_stride == cell) {
      plan_.copy.kernels->pack(packed, pitch, src_,
                               {offsets_.data(), static_cast<size_t>(tile_.columns)},
                               column_bytes_);
    } else {
      for (int64_t column = 0; column < tile_.columns; ++column) {
        copy_cells(packed + column * pitch, src_ + offsets_[column],
                   {tile_.rows, cell, plan_.read_stride}, cell);
      }
    }
  }

 private:
  const Transposition& plan_;
  OffsetCursor cursor_;               // if columns are joined
  SmallVector<int64_t, 64> offsets_;  // if they are not
  Tile tile_{};
  const char* src_ = nullptr;
  int64_t column_bytes_ = 0;
  int64_t fetched_ = 0;
};

// One thread's buffers, and the loop over its tiles.
class Transposer {
 public:
  explicit Transposer(const Transposition& plan)
      : plan_(plan),
        cell_(plan.copy.cell),
        block_rows_(lane_bytes % cell_ == 0 ? lane_bytes / cell_ : 1),
        strip_rows_(
            round_up(divide_up(least_strip_bytes, plan.tiling.tile_columns * cell_), block_rows_)),
        packed_((plan.tiling.tile_columns + 2 * block_rows_) * plan.packed_pitch + line_bytes),
        strip_(strip_rows_ * plan.out_pitch + line_bytes),
        source_(plan),
        rows_(plan.tiling.rows, &Axis::dst_stride),
        writer_(plan.copy, plan.slots) {}

  void run(TileWalk& walk) {
    if (walk.has_following()) source_.move_to(walk.following());
    while (walk.next()) {
      const Tile& tile = walk.tile();
      source_.pack(packed_.data());
      source_.move_to(walk.following());
      rows_.seek(tile.row);
      slot_ =
          plan_.slots == plan_.tiling.tile_rows ? 0 : tile.row / plan_.rows_per_run % plan_.slots;
      const int64_t to_fetch = walk.has_following() ? walk.following().columns : 0;
      const int64_t pace = divide_up(to_fetch * strip_rows_, tile.rows);
      for (int64_t row = 0, due = 0; row < tile.rows; row += strip_rows_) {
        const int64_t count = std::min(strip_rows_, tile.rows - row);
        source_.prefetch_up_to(due + pace / 2);
        transpose_strip(packed_.data() + row * cell_, count, tile.columns);
        if (plan_.swap_unit > 1) swap_strip(count);
        source_.prefetch_up_to(due += pace);
        write_strip(tile, count);
      }
    }
  }

 private:
  void transpose_strip(const char* packed, int64_t count, int64_t columns) {
    for (int64_t row = 0; row < count; row += block_rows_) {
      char* out = strip_.data() + row * plan_.out_pitch;
      const char* in = packed + row * cell_;
      if (block_rows_ * cell_ == lane_bytes) {
        plan_.copy.kernels->transpose(cell_, out, plan_.out_pitch, in, plan_.packed_pitch, columns);
      } else {
        // One move for each cell; the next overwrites the excess, and the buffers have room for it.
        const int64_t moved = cell_ < line_bytes ? std::bit_ceil<uint64_t>(cell_) : cell_;
        copy_cells(out, in, {columns, cell_, plan_.packed_pitch}, moved);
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

  void write_strip(const Tile& tile, int64_t count) {
    char* dst = tile.dst + tile.column * cell_;
    const char* strip = strip_.data();
    for (int64_t row = 0; row < count;) {
      const int64_t joined = plan_.joins_rows ? std::min(rows_.run(), count - row) : 1;
      writer_.write(slot_, dst + rows_.offset(), strip + row * plan_.out_pitch,
                    joined * tile.columns * cell_);
      const bool ends_run = !plan_.joins_rows || joined == rows_.run();
      if (ends_run && ++slot_ == plan_.slots) slot_ = 0;
      rows_.advance(joined);
      row += joined;
    }
  }

  const Transposition& plan_;
  int64_t cell_;
  int64_t block_rows_;
  int64_t strip_rows_;
  int64_t slot_ = 0;
  Scratch packed_;
  Scratch strip_;
  SourceRuns source_;
  OffsetCursor rows_;
  RunWriter writer_;
};

}  // namespace

bool try_copy_transposed(const CellCopy& copy) {
  const std::optional<Transposition> plan = plan_transposition(copy);
  if (!plan) return false;
  walk_tiles(plan->copy, plan->tiling, [&](TileWalk& walk) { Transposer(*plan).run(walk); });
  return true;
}

}  // namespace usm::hostcopy

#include "copy/host/tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/workers.hpp"

namespace usm::hostcopy {

void OffsetCursor::seek(int64_t index) {
  offset_ = index % inner_.extent * step_;
  left_ = inner_.extent - index % inner_.extent;
  index /= inner_.extent;
  outer_index_.clear();
  for (size_t from_end = 2; from_end <= axes_.size(); ++from_end) {
    const Axis& axis = axes_[axes_.size() - from_end];
    outer_index_.push_back(index % axis.extent);
    offset_ += outer_index_.back() * (axis.*stride_);
    index /= axis.extent;
  }
}

void OffsetCursor::next_run() {
  offset_ -= inner_.extent * step_;
  left_ = inner_.extent;
  for (size_t level = 0; level < outer_index_.size(); ++level) {
    const Axis& axis = axes_[axes_.size() - 2 - level];
    offset_ += axis.*stride_;
    if (++outer_index_[level] < axis.extent) return;
    offset_ -= axis.extent * (axis.*stride_);
    outer_index_[level] = 0;
  }
}

void list_offsets(const Axes& axes, int64_t Axis::*stride, int64_t first, int64_t count,
                  int64_t* offsets) {
  OffsetCursor cursor(axes, stride);
  cursor.seek(first);
  const int64_t step = axes.empty() ? 0 : axes.back().*stride;
  for (int64_t run = 0; count > 0; count -= run, cursor.advance(run)) {
    run = std::min(count, cursor.run());
    for (int64_t n = 0, offset = cursor.offset(); n < run; ++n, offset += step) *offsets++ = offset;
  }
}

void Tiling::take_near_axes_as_rows(int64_t limit) {
  for (size_t index = outer.size(); index-- > 0;) {
    const int64_t stride = std::abs(outer[index].src_stride);
    if (stride == 0 || stride >= limit) continue;
    size_t place = 0;
    while (place < rows.size() && std::abs(rows[place].src_stride) > stride) ++place;
    rows.insert(place, outer[index]);
    outer.erase(index);
  }
}

TileWalk::TileWalk(const CellCopy& copy, const Tiling& tiling, std::atomic<int64_t>& claimed)
    : copy_(copy),
      tiling_(tiling),
      claimed_(claimed),
      rows_(count_of(tiling.rows)),
      grid_(tiling.outer),
      panel_level_(grid_.size() - (tiling.bands_before_last_axis ? 1 : 0)) {
  const int64_t across = divide_up(tiling.columns + tiling.column_shift, tiling.tile_columns);
  const int64_t per_panel = tiling.panel_tiles ? even_part(across, tiling.panel_tiles) : across;
  grid_.insert(panel_level_, {divide_up(across, per_panel), 0, 0});
  grid_.insert(panel_level_ + 1, {divide_up(rows_, tiling.tile_rows), 0, 0});
  grid_.push_back({per_panel, 0, 0});
  position_.resize(grid_.size());
  total_ = count_of(grid_);
  has_following_ = advance_following();
}

bool TileWalk::next() {
  if (!has_following_) return false;
  tile_ = following_;
  has_following_ = advance_following();
  return true;
}

// Long batches keep each thread's streams long; they shrink so that the threads end together.
bool TileWalk::claim_batch() {
  constexpr int64_t least_batch_bytes = 64 << 10;
  const int64_t least = divide_up(least_batch_bytes, divide_up(copy_.nbytes, total_));
  const int64_t shares = copy_.threads == 1 ? 1 : 3 * copy_.threads;
  const int64_t wanted = std::max(least, (total_ - claimed_.load()) / shares);
  int64_t first = claimed_.fetch_add(wanted);
  if (first >= total_) return false;
  left_in_batch_ = std::min(wanted, total_ - first);
  following_.dst = copy_.dst;
  following_.src = copy_.src;
  for (size_t level = grid_.size(); level-- > 0; first /= grid_[level].extent) {
    position_[level] = first % grid_[level].extent;
    following_.dst += position_[level] * grid_[level].dst_stride;
    following_.src += position_[level] * grid_[level].src_stride;
  }
  return true;
}

bool TileWalk::advance_position() {
  if (left_in_batch_ > 0) {
    size_t level = grid_.size() - 1;
    for (; position_[level] + 1 == grid_[level].extent; position_[level--] = 0) {
      following_.dst -= position_[level] * grid_[level].dst_stride;
      following_.src -= position_[level] * grid_[level].src_stride;
    }
    ++position_[level];
    following_.dst += grid_[level].dst_stride;
    following_.src += grid_[level].src_stride;
  } else if (!claim_batch()) {
    return false;
  }
  --left_in_batch_;
  return true;
}

bool TileWalk::advance_following() {
  while (advance_position()) {
    const int64_t index = position_[panel_level_] * grid_.back().extent + position_.back();
    const int64_t start = index * tiling_.tile_columns - tiling_.column_shift;
    if (start >= tiling_.columns) continue;  // the last panel may be narrower
    following_.row = position_[panel_level_ + 1] * tiling_.tile_rows;
    following_.rows = std::min(tiling_.tile_rows, rows_ - following_.row);
    following_.column = std::max<int64_t>(start, 0);
    following_.columns =
        std::min(start + tiling_.tile_columns, tiling_.columns) - following_.column;
    return true;
  }
  following_ = tile_;
  return false;
}

void walk_tiles(const CellCopy& copy, const Tiling& tiling, FunctionRef<void(TileWalk&)> body) {
  std::atomic<int64_t> claimed{0};
  run_parallel(copy.threads, [&](int) {
    TileWalk walk(copy, tiling, claimed);
    body(walk);
  });
}

RowOffsets::RowOffsets(const Tiling& tiling)
    : dst(tiling.tile_rows),
      src(tiling.tile_rows),
      rows_(tiling.rows),
      following_src_(rows_, &Axis::src_stride) {}

void RowOffsets::move_to(const Tile& tile) {
  if (std::exchange(tile_, tile).row == tile.row) return;
  list_offsets(rows_, &Axis::dst_stride, tile.row, tile.rows, dst.data());
  list_offsets(rows_, &Axis::src_stride, tile.row, tile.rows, src.data());
}

int64_t RowOffsets::distance_to(const Tile& following) {
  if (std::exchange(following_row_, following.row) != following.row)
    following_src_.seek(following.row);
  return following.src + following_src_.offset() - (tile_.src + src[0]);
}

RunWriter::RunWriter(const CellCopy& copy, int64_t slots)
    : RunWriter(copy.kernels, copy.streaming && copy.diversion == nullptr, slots) {
  if (copy.diversion != nullptr) sink_ = copy.diversion->open(slots);
}

RunWriter::RunWriter(const VectorKernels* kernels, bool streaming, int64_t slots)
    : kernels_(kernels), streaming_(streaming), carries_(streaming ? slots : 0) {}

RunWriter::~RunWriter() {
  if (!streaming_) return;
  for (Carry& carry : carries_) carry.store_held_bytes();
  kernels_->fence();
}

}  // namespace usm::hostcopy

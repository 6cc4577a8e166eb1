// Cuts a copy into tiles that fit the cache, and shares them among threads.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "copy/host/engines.hpp"
#include "layout/axes.hpp"

namespace usm::hostcopy {

// The length of the fewest equal parts of `total` that are no longer than `most`.
inline int64_t even_part(int64_t total, int64_t most) {
  return divide_up(total, divide_up(total, most));
}

// Steps through the indices of some axes, the last fastest, and keeps the offset on one side.
class OffsetCursor {
 public:
  OffsetCursor(const Axes& axes, int64_t Axis::*stride)
      : axes_(axes),
        stride_(stride),
        inner_(axes.empty() ? Axis{1, 0, 0} : axes.back()),
        step_(inner_.*stride) {}

  void seek(int64_t index);
  int64_t offset() const { return offset_; }
  // The indices, from this one, that are evenly spaced.
  int64_t run() const { return left_; }
  // By no more than run().
  void advance(int64_t count) {
    offset_ += count * step_;
    left_ -= count;
    if (left_ == 0) next_run();
  }

 private:
  void next_run();

  const Axes& axes_;
  int64_t Axis::*stride_;
  Axis inner_;
  int64_t step_;
  int64_t offset_ = 0;
  int64_t left_ = 0;
  SmallVector<int64_t, 8> outer_index_;  // of the other axes, from the fastest
};

void list_offsets(const Axes& axes, int64_t Axis::*stride, int64_t first, int64_t count,
                  int64_t* offsets);

// A matrix for each index of `outer`. Its columns run along the destination, and its rows are
// neighbours in the source, so that a tile uses whole cache lines on both sides.
struct Tiling {
  Axes outer;
  Axes rows;
  int64_t columns = 1;
  int64_t tile_rows = 1;
  int64_t tile_columns = 1;
  int64_t column_shift = 0;             // the first tile of each band has this many columns fewer
  int64_t panel_tiles = 0;              // unless 0, all bands are walked over so many tiles first
  bool bands_before_last_axis = false;  // the last outer axis is walked within a band

  // Moves the axes of `outer` whose source stride is below `limit`, but not 0, to `rows`.
  void take_near_axes_as_rows(int64_t limit);
};

struct Tile {
  char* dst;  // of the matrix, not of the tile
  const char* src;
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

// One thread's tiles. It knows the tile after the current one, whose source can be prefetched.
class TileWalk {
 public:
  TileWalk(const CellCopy& copy, const Tiling& tiling, std::atomic<int64_t>& claimed);

  // Moves to the first or next tile; false at the end.
  bool next();
  const Tile& tile() const { return tile_; }
  bool has_following() const { return has_following_; }
  // The current tile again, if that is the last.
  const Tile& following() const { return following_; }

 private:
  bool advance_following();
  bool advance_position();
  bool claim_batch();

  const CellCopy& copy_;
  const Tiling& tiling_;
  std::atomic<int64_t>& claimed_;
  int64_t rows_;
  Axes grid_;  // the outer axes, the panels and the bands of rows, then a band's tiles in a panel
  size_t panel_level_;
  SmallVector<int64_t, 8> position_;
  int64_t total_;
  int64_t left_in_batch_ = 0;
  Tile tile_{};
  Tile following_{};
  bool has_following_;
};

// Calls `body` once on each thread that takes part.
void walk_tiles(const CellCopy& copy, const Tiling& tiling, FunctionRef<void(TileWalk&)> body);

// The offsets of a tile's rows, worked out again only when the band changes.
class RowOffsets {
 public:
  explicit RowOffsets(const Tiling& tiling);
  void move_to(const Tile& tile);
  // In the source, from the first row of the current tile to that of `following`.
  int64_t distance_to(const Tile& following);

  SmallVector<int64_t, 32> dst;
  SmallVector<int64_t, 32> src;

 private:
  const Axes& rows_;
  Tile tile_{.row = -1};
  OffsetCursor following_src_;
  int64_t following_row_ = 0;
};

// Writes runs of the destination. When streaming, runs that follow one another in the same slot
// are joined, so that no cache line is written in two parts.
class RunWriter {
 public:
  RunWriter(const CellCopy& copy, int64_t slots);
  RunWriter(const VectorKernels* kernels, bool streaming, int64_t slots);
  ~RunWriter();
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  void write(int64_t slot, char* dst, const char* src, int64_t bytes, int64_t prefetch_by = 0) {
    if (sink_) {
      sink_->write(slot, dst, src, bytes, prefetch_by);
    } else if (streaming_ && bytes >= line_bytes) {
      kernels_->stream(carries_[slot], dst, src, bytes, prefetch_by);
    } else {
      copy_run(dst, src, bytes);
    }
  }

 private:
  const VectorKernels* kernels_;
  bool streaming_;
  std::vector<Carry> carries_;
  std::unique_ptr<RunSink> sink_;
};

// Uninitialised bytes that start on a cache line.
class Scratch {
 public:
  explicit Scratch(int64_t bytes) : storage_(new char[bytes + line_bytes]) {}
  char* data() const { return storage_.get() + bytes_to_line(storage_.get()); }

 private:
  std::unique_ptr<char[]> storage_;
};

}  // namespace usm::hostcopy

// Copies whose destination repeats a short pattern of source bytes: channels joined or split,
// steps, reversals, broadcasts and changes of byte order. The pattern is compiled to byte shuffles.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {
namespace {

// A source up to this size is first copied to a padded buffer, where every lane can be loaded.
constexpr int64_t padded_source_bytes = 4096;

class Pattern {
 public:
  // `axes` run over one period of the destination, byte by byte. The source then moves by `step`.
  Pattern(const Axes& axes, int64_t step) : sources_(count_of(axes)), step_(step) {
    list_offsets(axes, &Axis::src_stride, 0, period(), sources_.data());
    for (int64_t first = 0; first < period(); first += lane_bytes) add_lane(first);
  }

  int64_t period() const { return static_cast<int64_t>(sources_.size()); }
  int64_t step() const { return step_; }

  // Writes `bytes` of the destination's image, and up to a period and a lane of rubbish after.
  // Loads stay within `readable`, which counts from `src`.
  void write(const VectorKernels& kernels, char* out, int64_t bytes, const char* src,
             Extent readable, int64_t prefetch_distance) const {
    const auto can_load = [&](int64_t index) {
      return index * step_ + loads_.begin >= readable.begin &&
             index * step_ + loads_.end <= readable.end;
    };
    int64_t first = 0;
    int64_t end = divide_up(bytes, period());
    while (first < end && !can_load(first)) ++first;
    while (first < end && !can_load(end - 1)) --end;

    // The last lane goes first, because it runs over into the next period.
    for (size_t lane = lane_ends_.size(); first < end && lane-- > 0;) {
      const int64_t begin = lane == 0 ? 0 : lane_ends_[lane - 1];
      const int64_t count = lane_ends_[lane] - begin;
      // Many windows keep enough loads in flight by themselves.
      kernels.shuffle({out + first * period() + lane * lane_bytes, period(), src + first * step_,
                       step_, end - first, count > 4 ? 0 : prefetch_distance},
                      &windows_[begin], count);
    }
    write_bytewise(out, src, 0, std::min(first * period(), bytes));
    write_bytewise(out, src, end, bytes);
  }

 private:
  // Covers the lane's source bytes with the fewest windows, from the lowest address up.
  void add_lane(int64_t first) {
    const int64_t count = std::min(lane_bytes, period() - first);
    const int64_t* sources = &sources_[first];
    for (uint32_t missing = (1U << count) - 1; missing != 0;) {
      Window window{{}, std::numeric_limits<int64_t>::max()};
      window.picks.fill(-1);
      for (int64_t n = 0; n < count; ++n) {
        if (missing >> n & 1) window.offset = std::min(window.offset, sources[n]);
      }
      for (int64_t n = 0; n < count; ++n) {
        if (!(missing >> n & 1) || sources[n] - window.offset >= lane_bytes) continue;
        window.picks[n] = static_cast<int8_t>(sources[n] - window.offset);
        missing &= ~(1U << n);
      }
      loads_.begin = std::min(loads_.begin, window.offset);
      loads_.end = std::max(loads_.end, window.offset + lane_bytes);
      windows_.push_back(window);
    }
    lane_ends_.push_back(static_cast<int64_t>(windows_.size()));
  }

  void write_bytewise(char* out, const char* src, int64_t index, int64_t end_byte) const {
    for (int64_t at = index * period(); at < end_byte; at += period(), ++index) {
      const int64_t count = std::min(period(), end_byte - at);
      for (int64_t n = 0; n < count; ++n) out[at + n] = src[index * step_ + sources_[n]];
    }
  }

  SmallVector<int64_t, 64> sources_;  // of each byte of a period
  int64_t step_;
  SmallVector<Window, 16> windows_;
  SmallVector<int64_t, 8> lane_ends_;  // in windows_
  Extent loads_{0, 0};
};

// The columns of the tiling are the bytes of the destination that the pattern runs along.
void run_pattern(const CellCopy& copy, const Tiling& tiling, const Pattern& pattern,
                 Extent bounds) {
  const auto column_offset = [&](const Tile& tile) {
    return tile.column / pattern.period() * pattern.step();
  };
  walk_tiles(copy, tiling, [&](TileWalk& walk) {
    const Scratch image(tiling.tile_columns + pattern.period() + lane_bytes);
    RunWriter writer(copy, tiling.tile_rows);
    RowOffsets rows(tiling);
    while (walk.next()) {
      const Tile& tile = walk.tile();
      const Tile& following = walk.following();
      rows.move_to(tile);
      const char* src = tile.src + column_offset(tile);
      const int64_t distance =
          rows.distance_to(following) + column_offset(following) - column_offset(tile);
      for (int64_t row = 0; row < tile.rows; ++row) {
        const int64_t at = src + rows.src[row] - copy.src;
        char* dst = tile.dst + tile.column + rows.dst[row];
        pattern.write(*copy.kernels, image.data(), tile.columns, copy.src + at,
                      {bounds.begin - at, bounds.end - at}, distance);
        writer.write(row, dst, image.data(), tile.columns);
      }
    }
  });
}

}  // namespace

bool try_copy_shuffled(const CellCopy& copy) {
  Tiling tiling{copy.axes};
  Axes period_axes;
  int64_t period = 1;
  Axis along{copy.cell, 1, 1};
  // A longer period makes longer runs, but takes longer to compile.
  const int64_t longest_period = std::clamp<int64_t>(copy.nbytes / 256, 32, 512);
  while (!tiling.outer.empty() && period * along.extent <= longest_period &&
         tiling.outer.back().dst_stride == period * along.extent) {
    period_axes.insert(0, along);
    period *= along.extent;
    along = tiling.outer.back();
    tiling.outer.pop_back();
  }
  tiling.columns = period * along.extent;
  if (tiling.columns < 32 * copy.cell && tiling.columns < 256) return false;

  const int64_t per_lane = std::max<int64_t>(1, lane_bytes / period);
  period_axes.insert(0, {per_lane, period, along.src_stride});
  const Pattern pattern(period_axes, per_lane * along.src_stride);

  int64_t widest_stride = 0;
  for (const Axis& axis : period_axes) {
    widest_stride = std::max(widest_stride, std::abs(axis.src_stride));
  }
  tiling.take_near_axes_as_rows(std::min<int64_t>(1024, widest_stride));
  tiling.tile_rows = even_part(count_of(tiling.rows), 32);
  const int64_t run_bytes = std::max<int64_t>(8192 / tiling.tile_rows, 1024);
  tiling.tile_columns = std::max<int64_t>(run_bytes / pattern.period(), 8) * pattern.period();

  const Extent bounds = reach_of(copy.axes, &Axis::src_stride, copy.cell);
  if (bounds.size() > padded_source_bytes) {
    run_pattern(copy, tiling, pattern, bounds);
    return true;
  }
  std::array<char, padded_source_bytes + lane_bytes> padded;
  std::memcpy(padded.data(), copy.src + bounds.begin, bounds.size());
  std::memset(padded.data() + bounds.size(), 0, lane_bytes);
  CellCopy from_padded = copy;
  from_padded.src = padded.data() - bounds.begin;
  run_pattern(from_padded, tiling, pattern, {bounds.begin, bounds.end + lane_bytes});
  return true;
}

}  // namespace usm::hostcopy

#include "copy/host/indexed_cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {
namespace {

constexpr int64_t rows_in_batch = 256;
// A random row is a wait for memory, so this much is asked for before it is needed.
constexpr int64_t row_bytes_ahead = 4096;
constexpr int64_t most_rows_ahead = 32;
// A loop of fewer turns costs more to start than to run.
constexpr int64_t least_loop_turns = 16;
// Shorter rows would be streamed to the table mostly in parts of lines.
constexpr int64_t least_streamed_table_cell = 512;

// Cells at `rows[n]` in the table, and evenly spaced on the other side.
struct RowBatch {
  char* table;
  const int64_t* rows;  // `ahead` more than `count` can be read
  char* other;
  int64_t other_stride;
  int64_t count;
  int64_t ahead;
  int64_t cell;
};

// A cell of between Size and twice Size bytes is two moves that overlap.
template <int64_t Size, bool WritesTable>
void move_short_rows(const RowBatch& given) {
  const RowBatch batch = given;  // Stores through char* could alias the caller's.
  const int64_t rest = batch.cell - Size;
  for (int64_t n = 0; n < batch.count; ++n) {
    prefetch(batch.table, batch.rows[n + batch.ahead]);
    if (Size >= 16) prefetch(batch.table + batch.cell - 1, batch.rows[n + batch.ahead]);
    if (batch.rows[n] == no_row) continue;
    char* row = batch.table + batch.rows[n];
    char* other = batch.other + n * batch.other_stride;
    char* dst = WritesTable ? row : other;
    const char* src = WritesTable ? other : row;
    std::memcpy(dst, src, Size);
    if (rest != 0) std::memcpy(dst + rest, src + rest, Size);
  }
}

template <bool WritesTable>
constexpr std::array short_row_movers{
    move_short_rows<1, WritesTable>,  move_short_rows<2, WritesTable>,
    move_short_rows<4, WritesTable>,  move_short_rows<8, WritesTable>,
    move_short_rows<16, WritesTable>, move_short_rows<32, WritesTable>};

class IndexedCopy {
 public:
  IndexedCopy(const Indexing& indexing, const void* indices, const CellCopy& copy, Stores stores)
      : indexing_(indexing),
        indices_(indices),
        copy_(copy),
        writes_table_(indexing.is_of_destination()),
        streams_(stores == Stores::streaming && vector_kernels() != nullptr &&
                 copy.cell >= (writes_table_ ? least_streamed_table_cell : line_bytes)),
        writer_(vector_kernels(), streams_, streams_ ? 1 : 0),
        outer_(copy.axes) {
    if (outer_.empty()) return;
    const size_t loop_axis = choose_loop_axis();
    along_ = outer_[loop_axis];
    outer_.erase(loop_axis);
  }

  void run(int64_t dst_offset, int64_t src_offset, size_t level = 0) {
    if (level == outer_.size()) return run_loop(dst_offset, src_offset);
    const Axis axis = outer_[level];
    for (int64_t n = 0; n < axis.extent; ++n) {
      run(dst_offset + n * axis.dst_stride, src_offset + n * axis.src_stride, level + 1);
    }
  }

 private:
  // Of the axes that are long enough, the one that stays nearest in the table; or else the longest.
  size_t choose_loop_axis() const {
    const auto cost = [&](const Axis& axis) {
      const int64_t step =
          indexing_.crosses_positions(axis) ? indexing_.pitch : axis.*indexing_.side;
      return std::pair(-std::min(axis.extent, least_loop_turns), std::abs(step));
    };
    size_t chosen = outer_.size() - 1;
    for (size_t index = chosen; index-- > 0;) {
      if (cost(outer_[index]) < cost(outer_[chosen])) chosen = index;
    }
    return chosen;
  }

  void run_loop(int64_t dst_offset, int64_t src_offset) {
    int64_t& apparent = writes_table_ ? dst_offset : src_offset;
    const int64_t position = indexing_.position_at(apparent);
    apparent = indexing_.within_row(apparent);
    if (indexing_.crosses_positions(along_)) {
      return run_across_rows(position, copy_.dst + dst_offset,
                             const_cast<char*>(copy_.src) + src_offset);
    }
    int64_t row = 0;
    find_rows(indexing_, indices_, position, 1, {&row, 1});
    if (row == no_row) return;
    apparent += row;
    copy_cells(copy_.dst + dst_offset, copy_.src + src_offset, along_, copy_.cell);
  }

  void run_across_rows(int64_t position, char* dst, char* src) {
    const int64_t step = along_.*indexing_.side >> indexing_.spacing_bits;
    std::array<int64_t, rows_in_batch + most_rows_ahead> rows;
    RowBatch batch{.table = writes_table_ ? dst : src,
                   .rows = rows.data(),
                   .other_stride = writes_table_ ? along_.src_stride : along_.dst_stride,
                   .ahead = std::clamp<int64_t>(row_bytes_ahead / copy_.cell, 1, most_rows_ahead),
                   .cell = copy_.cell};
    for (int64_t done = 0; done < along_.extent; done += batch.count) {
      batch.other = (writes_table_ ? src : dst) + done * batch.other_stride;
      batch.count = std::min(along_.extent - done, rows_in_batch);
      const int64_t found = std::min(along_.extent - done, batch.count + batch.ahead);
      find_rows(indexing_, indices_, position + done * step, step, std::span(rows).first(found));
      std::fill(rows.data() + found, rows.data() + batch.count + batch.ahead, rows[found - 1]);
      const size_t size_class = std::bit_width(static_cast<uint64_t>(batch.cell)) - 1;
      const auto& movers = writes_table_ ? short_row_movers<true> : short_row_movers<false>;
      size_class < movers.size() ? movers[size_class](batch) : move_long_rows(batch, done == 0);
    }
  }

  [[gnu::always_inline]] static void prefetch_row(const RowBatch& batch, int64_t n) {
    const int64_t bytes = std::min(batch.cell, row_bytes_ahead);
    for (int64_t at = 0; at < bytes; at += line_bytes) prefetch(batch.table + at, batch.rows[n]);
    prefetch(batch.table + bytes - 1, batch.rows[n]);
  }

  // Those at a row's ends cannot be streamed, so a store would wait for them.
  static bool has_partial_lines(const RowBatch& batch, int64_t n) {
    return ((bytes_into_line(batch.table) + batch.rows[n]) | batch.cell) % line_bytes != 0;
  }

  void move_long_rows(const RowBatch& batch, bool is_first) {
    if (is_first && !(streams_ && writes_table_)) {
      for (int64_t n = 0; n < batch.ahead; ++n) prefetch_row(batch, n);
    }
    for (int64_t n = 0; n < batch.count; ++n) {
      if (!streams_) {
        prefetch_row(batch, n + batch.ahead);
      } else if (writes_table_ && has_partial_lines(batch, n + batch.ahead)) {
        prefetch(batch.table, batch.rows[n + batch.ahead]);
        prefetch(batch.table + batch.cell - 1, batch.rows[n + batch.ahead]);
      }
      if (batch.rows[n] == no_row) continue;
      char* row = batch.table + batch.rows[n];
      char* other = batch.other + n * batch.other_stride;
      if (writes_table_) {
        writer_.write(0, row, other, batch.cell);
      } else {
        const int64_t later = batch.rows[n + batch.ahead];
        writer_.write(0, other, row, batch.cell, later == no_row ? 0 : later - batch.rows[n]);
      }
    }
  }

  const Indexing& indexing_;
  const void* indices_;
  const CellCopy& copy_;
  const bool writes_table_;
  const bool streams_;
  RunWriter writer_;
  Axes outer_;
  Axis along_{1, 0, 0};
};

}  // namespace
}  // namespace usm::hostcopy

void usm::host_copy_indexed(const Indexing& indexing, const void* indices, const CopyPlan& plan,
                            char* dst, const char* src, Stores stores) {
  hostcopy::CellCopy copy{dst, src, plan.element, plan.axes, plan.nbytes()};
  copy.grow_cell();
  hostcopy::IndexedCopy(indexing, indices, copy, stores).run(plan.dst_offset, plan.src_offset);
}

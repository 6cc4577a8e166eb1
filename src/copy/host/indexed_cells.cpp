#include "copy/host/indexed_cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "copy/host/tiles.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace usm::hostcopy {
namespace {

constexpr int64_t rows_in_batch = 256;
// A random row is a wait for memory, so this much is asked for before it is needed.
constexpr int64_t row_bytes_ahead = 4096;
constexpr int64_t most_rows_ahead = 32;
// Rows that lie within so many bytes are soon all in the cache.
constexpr int64_t most_unprefetched_bytes = 64 << 10;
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
  const auto move = [&](int64_t n, int64_t at) {
    char* row = batch.table + batch.rows[n] + at;
    char* other = batch.other + n * batch.other_stride + at;
    std::memcpy(WritesTable ? row : other, WritesTable ? other : row, Size);
  };
  if (batch.ahead == 0 && rest == 0) {
#pragma GCC unroll 4
    for (int64_t n = 0; n < batch.count; ++n) {
      if (batch.rows[n] != no_row) move(n, 0);
    }
    return;
  }
  for (int64_t n = 0; n < batch.count; ++n) {
    prefetch(batch.table, batch.rows[n + batch.ahead]);
    if (Size >= 16) prefetch(batch.table + batch.cell - 1, batch.rows[n + batch.ahead]);
    if (batch.rows[n] == no_row) continue;
    move(n, 0);
    if (rest != 0) move(n, rest);
  }
}

template <bool WritesTable>
constexpr std::array short_row_movers{
    move_short_rows<1, WritesTable>,  move_short_rows<2, WritesTable>,
    move_short_rows<4, WritesTable>,  move_short_rows<8, WritesTable>,
    move_short_rows<16, WritesTable>, move_short_rows<32, WritesTable>};

template <bool Streams>
[[gnu::always_inline]] inline void move_lane(char* dst, const char* src) {
#if defined(__x86_64__)
  if constexpr (Streams) {
    return _mm_stream_si128(reinterpret_cast<__m128i*>(dst),
                            _mm_loadu_si128(reinterpret_cast<const __m128i*>(src)));
  }
#endif
  std::memcpy(dst, src, lane_bytes);
}

// Each line of a later row is asked for as the same line of this one moves. The loop calls nothing
// and spills nothing, since other stores between streaming ones halve their speed. With `Streams`,
// the rows follow one another in the destination, in whole lanes.
template <bool Streams>
void take_long_rows(const RowBatch& given) {
  const RowBatch batch = given;
  const int64_t whole_lines = batch.cell / line_bytes * line_bytes;
  for (int64_t n = 0; n < batch.count; ++n) {
    if (batch.rows[n] == no_row) continue;
    const char* src = batch.table + batch.rows[n];
    const int64_t later = batch.rows[n + batch.ahead];
    char* dst = batch.other + n * batch.other_stride;
    for (int64_t at = 0; at < whole_lines; at += line_bytes) {
      prefetch(batch.table + at, later);
#pragma GCC unroll 4
      for (int64_t lane = 0; lane < line_bytes; lane += lane_bytes) {
        move_lane<Streams>(dst + at + lane, src + at + lane);
      }
    }
    prefetch(batch.table + batch.cell - 1, later);
    if (whole_lines == batch.cell) continue;
    prefetch(batch.table + whole_lines, later);
    for (int64_t at = whole_lines; at < batch.cell; at += lane_bytes) {
      const int64_t start = std::min(at, batch.cell - lane_bytes);
      move_lane<Streams>(dst + start, src + start);
    }
  }
}

#if defined(__x86_64__)
// The same for rows of whole lines. One store for each frees its buffer sooner for the next read.
[[gnu::target("avx512f")]] void stream_rows_of_lines(const RowBatch& given) {
  const RowBatch batch = given;
  for (int64_t n = 0; n < batch.count; ++n) {
    if (batch.rows[n] == no_row) continue;
    const char* src = batch.table + batch.rows[n];
    const int64_t later = batch.rows[n + batch.ahead];
    char* dst = batch.other + n * batch.cell;
    for (int64_t at = 0; at < batch.cell; at += line_bytes) {
      prefetch(batch.table + at, later);
      _mm512_stream_si512(reinterpret_cast<__m512i*>(dst + at), _mm512_loadu_si512(src + at));
    }
    prefetch(batch.table + batch.cell - 1, later);
  }
}
#endif

void stream_taken_rows(const RowBatch& batch) {
  const int64_t skew = bytes_into_line(batch.other) | batch.cell;
  if (batch.other_stride != batch.cell || skew % lane_bytes != 0)
    return take_long_rows<false>(batch);
#if defined(__x86_64__)
  if (skew % line_bytes == 0 && vector_kernels()->conversions == InstructionSet::avx512) {
    return stream_rows_of_lines(batch);
  }
#endif
  take_long_rows<true>(batch);
}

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
    const bool are_near = indexing_.extent * std::abs(indexing_.pitch) <= most_unprefetched_bytes;
    RowBatch batch{
        .table = writes_table_ ? dst : src,
        .rows = rows_.data(),
        .other_stride = writes_table_ ? along_.src_stride : along_.dst_stride,
        .ahead =
            are_near ? 0 : std::clamp<int64_t>(row_bytes_ahead / copy_.cell, 1, most_rows_ahead),
        .cell = copy_.cell};
    for (int64_t done = 0; done < along_.extent; done += batch.count) {
      batch.other = (writes_table_ ? src : dst) + done * batch.other_stride;
      batch.count = std::min(along_.extent - done, rows_in_batch);
      find_batch(position + done * step, step,
                 std::min(along_.extent - done, batch.count + batch.ahead),
                 batch.count + batch.ahead);
      const size_t size_class = std::bit_width(static_cast<uint64_t>(batch.cell)) - 1;
      const auto& movers = writes_table_ ? short_row_movers<true> : short_row_movers<false>;
      size_class < movers.size() ? movers[size_class](batch) : move_long_rows(batch, done == 0);
    }
  }

  // The last of the `count` that exist stands in for the rest. Each line of a matrix asks for the
  // same few columns, which are then found once.
  void find_batch(int64_t position, int64_t step, int64_t count, int64_t wanted) {
    if (std::exchange(found_, {position, count}) == std::pair(position, count)) return;
    find_rows(indexing_, indices_, position, step, std::span(rows_).first(count));
    std::fill(rows_.data() + count, rows_.data() + wanted, rows_[count - 1]);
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
    writes_table_ || !streams_ ? write_each_row(batch) : stream_taken_rows(batch);
  }

  void write_each_row(const RowBatch& batch) {
    for (int64_t n = 0; n < batch.count; ++n) {
      if (!streams_) {
        prefetch_row(batch, n + batch.ahead);
      } else if (has_partial_lines(batch, n + batch.ahead)) {
        prefetch(batch.table, batch.rows[n + batch.ahead]);
        prefetch(batch.table + batch.cell - 1, batch.rows[n + batch.ahead]);
      }
      if (batch.rows[n] == no_row) continue;
      char* row = batch.table + batch.rows[n];
      char* other = batch.other + n * batch.other_stride;
      writer_.write(0, writes_table_ ? row : other, writes_table_ ? other : row, batch.cell);
    }
  }

  const Indexing& indexing_;
  const void* indices_;
  const CellCopy& copy_;
  const bool writes_table_;
  const bool streams_;
  RunWriter writer_;  // whose end also fences take's streaming stores
  Axes outer_;
  Axis along_{1, 0, 0};
  std::array<int64_t, rows_in_batch + most_rows_ahead> rows_;
  std::pair<int64_t, int64_t> found_{0, 0};  // the first position in `rows_`, and how many
};

}  // namespace
}  // namespace usm::hostcopy

void usm::host_copy_indexed(const Indexing& indexing, const void* indices, const CopyPlan& plan,
                            char* dst, const char* src, Stores stores) {
  hostcopy::CellCopy copy{dst, src, plan.element, plan.axes, plan.nbytes()};
  copy.grow_cell();
  hostcopy::IndexedCopy(indexing, indices, copy, stores).run(plan.dst_offset, plan.src_offset);
}

#include "copy/host/lines.hpp"

#include <algorithm>
#include <bit>

namespace usm::hostcopy {
namespace {

// A shorter line does not pay for its loop.
constexpr int64_t least_line_cells = 8;

template <size_t Size>
void move_bytes(char* dst, const char* src) {
  std::memcpy(dst, src, Size);
}

template <class Unit, size_t Count>
void move_swapped(char* dst, const char* src) {
  for (size_t at = 0; at < Count * sizeof(Unit); at += sizeof(Unit)) {
    Unit unit;
    std::memcpy(&unit, src + at, sizeof unit);
    if constexpr (sizeof unit == 2) unit = __builtin_bswap16(unit);
    if constexpr (sizeof unit == 4) unit = __builtin_bswap32(unit);
    if constexpr (sizeof unit == 8) unit = __builtin_bswap64(unit);
    std::memcpy(dst + at, &unit, sizeof unit);
  }
}

template <class Move>
[[gnu::always_inline]] inline void each_cell(char* dst, const char* src, Axis rows, Axis along,
                                             Move move) {
  for (int64_t row = 0; row < rows.extent; ++row) {
    char* to = dst + row * rows.dst_stride;
    const char* from = src + row * rows.src_stride;
#pragma GCC unroll 4
    for (int64_t n = 0; n < along.extent; ++n) {
      move(to + n * along.dst_stride, from + n * along.src_stride);
    }
  }
}

template <class Unit, size_t Count>
void swap_cells(char* dst, const char* src, Axis rows, Axis along, int64_t) {
  each_cell(dst, src, rows, along,
            [](char* to, const char* from) { move_swapped<Unit, Count>(to, from); });
}

template <int64_t Size>
void repeat_cells(char* dst, const char* src, Axis rows, Axis along, int64_t) {
  for (int64_t row = 0; row < rows.extent; ++row) {
    char held[Size];
    move_bytes<Size>(held, src + row * rows.src_stride);
    char* to = dst + row * rows.dst_stride;
#pragma GCC unroll 4
    for (int64_t n = 0; n < along.extent; ++n) move_bytes<Size>(to + n * along.dst_stride, held);
  }
}

// A cell of between Size and twice Size bytes is two moves that overlap.
template <int64_t Size>
void move_cells(char* dst, const char* src, Axis rows, Axis along, int64_t cell) {
  const int64_t rest = cell - Size;
  if (rest != 0) {
    return each_cell(dst, src, rows, along, [rest](char* to, const char* from) {
      move_bytes<Size>(to, from);
      move_bytes<Size>(to + rest, from + rest);
    });
  }
  if (along.src_stride == 0) return repeat_cells<Size>(dst, src, rows, along, cell);
  each_cell(dst, src, rows, along, [](char* to, const char* from) { move_bytes<Size>(to, from); });
}

// Where g++ can see a bound on the size, it replaces memcpy by a string instruction, which is slow
// to start.
[[gnu::noinline]] void move_long_cell(char* dst, const char* src, int64_t cell) {
  copy_run(dst, src, cell);
}

void move_long_cells(char* dst, const char* src, Axis rows, Axis along, int64_t cell) {
  each_cell(dst, src, rows, along,
            [cell](char* to, const char* from) { move_long_cell(to, from, cell); });
}

auto loop_for_cells(int64_t cell, int64_t swap_unit) {
  static constexpr std::array swapping{swap_cells<uint16_t, 1>, swap_cells<uint16_t, 2>,
                                       swap_cells<uint32_t, 1>, swap_cells<uint32_t, 2>,
                                       swap_cells<uint64_t, 1>, swap_cells<uint64_t, 2>};
  static constexpr std::array plain{move_cells<1>,  move_cells<2>,  move_cells<4>,
                                    move_cells<8>,  move_cells<16>, move_cells<32>,
                                    move_cells<64>, move_long_cells};
  const auto log2 = [](int64_t size) { return std::bit_width(static_cast<uint64_t>(size)) - 1; };
  if (swap_unit > 1) return swapping[2 * (log2(swap_unit) - 1) + log2(cell / swap_unit)];
  return plain[std::min<size_t>(log2(cell), plain.size() - 1)];
}

// The two halves of a complex number make one cell.
int64_t take_swapped_cell(CellCopy& copy) {
  if (copy.axes.size() < 2 || copy.axes.back().extent > 8) return 1;
  const int64_t unit = copy.take_swap_axis();
  if (unit > 1 && copy.axes.size() > 1 && copy.axes.back().extent == 2) copy.grow_cell();
  return unit;
}

}  // namespace

Lines::Lines(const CellCopy& copy)
    : copy_(copy),
      swap_unit_(take_swapped_cell(copy_)),
      form_(choose_form()),
      cell_loop_(loop_for_cells(copy_.cell, swap_unit_)) {
  if (form_ == Form::cells || form_ == Form::repeated) return;
  const int64_t cell = copy_.cell;
  const bool reverses = form_ == Form::permuted && copy_.axes.back().src_stride < 0;
  window_.offset = reverses ? cell - lane_bytes : 0;
  const int64_t flipped_bits = (reverses ? lane_bytes - cell : 0) | (swap_unit_ - 1);
  for (int n = 0; n < lane_bytes; ++n) window_.picks[n] = static_cast<int8_t>(n ^ flipped_bits);
}

Lines::Form Lines::choose_form() {
  const int64_t cell = copy_.cell;
  const Axis along = copy_.axes.back();
  if (copy_.kernels && along.dst_stride == cell && lane_bytes % cell == 0 &&
      along.extent * cell >= lane_bytes) {
    if (along.src_stride == 0 && swap_unit_ == 1) return Form::repeated;
    if (std::abs(along.src_stride) == cell) return Form::permuted;
    if (cell >= 4 && along.extent >= least_line_cells) return Form::gathered;
  }
  choose_loop_axis();
  return Form::cells;
}

// The innermost axis that is long enough, or else the longest.
void Lines::choose_loop_axis() {
  Axes& axes = copy_.axes;
  size_t chosen = axes.size() - 1;
  for (size_t index = chosen; index-- > 0 && axes[chosen].extent < least_line_cells;) {
    if (axes[index].extent > axes[chosen].extent) chosen = index;
  }
  std::rotate(axes.begin() + chosen, axes.begin() + chosen + 1, axes.end());
}

void Lines::move(char* dst, const char* src, Axis rows, int64_t cells) const {
  const int64_t cell = copy_.cell;
  const Axis& along = copy_.axes.back();
  if (form_ == Form::cells || cells * cell < lane_bytes) {
    return cell_loop_(dst, src, rows, {cells, along.dst_stride, along.src_stride}, cell);
  }
  const LineLoop loop{dst, rows.dst_stride, src, rows.src_stride, rows.extent, cells * cell};
  if (form_ == Form::repeated) return copy_.kernels->repeat(loop, cell);
  if (form_ == Form::gathered) return copy_.kernels->gather(loop, window_, cell, along.src_stride);
  copy_.kernels->permute(loop, window_, along.src_stride < 0);
}

void copy_cells(char* dst, const char* src, Axis along, int64_t cell) {
  loop_for_cells(cell, 1)(dst, src, {1, 0, 0}, along, cell);
}

}  // namespace usm::hostcopy

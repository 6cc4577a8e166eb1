#include "copy/device/piece.hpp"

#include <bit>
#include <cstdlib>
#include <utility>

namespace usm::kernel {

Piece part_of(Piece piece, size_t axis, int64_t first, int64_t extent) {
  piece.dst.offset += first * piece.axes[axis].dst_stride;
  piece.src.offset += first * piece.axes[axis].src_stride;
  piece.axes[axis].extent = extent;
  const bool varies = std::cmp_equal(axis, piece.varying);
  if (varies) {
    piece.coefficients.first += first * piece.coefficients.step;
    piece.coefficients.count = extent;
  }
  if (extent > 1 || piece.axes.size() == 1) return piece;
  piece.axes.erase(axis);
  if (std::cmp_less_equal(axis, piece.varying)) piece.varying = varies ? -1 : piece.varying - 1;
  return piece;
}

void for_each_small_piece(Piece piece, FunctionRef<void(const Piece&)> visit) {
  constexpr int64_t most_elements = (int64_t{1} << 31) - (1 << 16);
  const bool too_deep = piece.axes.size() > RANK;
  const bool too_varied = piece.coefficients.count > tuning::most_coefficients;
  if (!too_deep && !too_varied && count_of(piece.axes) <= most_elements) {
    if (piece.axes.empty()) piece.axes.push_back({1, piece.element, piece.src_element});
    return visit(piece);
  }
  // Halving the longest axis keeps short ones whole, and the shortest is the cheapest to be rid of.
  size_t cut = piece.axes.size() - 1;
  for (size_t index = cut; index-- > 0;) {
    const int64_t excess = piece.axes[index].extent - piece.axes[cut].extent;
    if (too_deep ? excess < 0 : excess > 0) cut = index;
  }
  if (too_varied) cut = piece.varying;
  const int64_t extent = piece.axes[cut].extent;
  // A round first half leaves the second as well aligned as the whole.
  const int64_t half = extent >= 1024 ? extent / 512 * 256 : extent / 2;
  for_each_small_piece(part_of(piece, cut, 0, half), visit);
  for_each_small_piece(part_of(piece, cut, half, extent - half), visit);
}

Axes with_remaining_axes(Axes leading, const Piece& piece, size_t other) {
  for (size_t index = 1; index < piece.axes.size(); ++index) {
    if (index != other) leading.push_back(piece.axes[index]);
  }
  return leading;
}

bool starts_aligned(KernelMemory memory, const Axes& axes, int64_t Axis::*stride,
                    uint64_t alignment) {
  uint64_t bits = (memory.address + static_cast<uint64_t>(memory.offset)) | memory.possible_skew;
  for (const Axis& axis : axes) bits |= static_cast<uint64_t>(axis.*stride);
  return bits % alignment == 0;
}

size_t fastest_in_source(const Axes& axes) {
  size_t best = 0;
  for (size_t index = 1; index < axes.size(); ++index) {
    const int64_t stride = std::abs(axes[index].src_stride);
    const int64_t least = std::abs(axes[best].src_stride);
    if (stride != 0 && (least == 0 || stride < least)) best = index;
  }
  return best;
}

Step dividing_by(int64_t divisor) {
  const auto by = static_cast<u64>(divisor);
  const auto shift = static_cast<u32>(std::bit_width(by - 1));
  return {0, 0, static_cast<u32>((((u64{1} << shift) - by) << 32) / by + 1), shift};
}

void write_steps(const Axes& axes, Step* steps) {
  Axis before{1, 0, 0};
  for (const Axis& axis : axes) {
    const auto extent = static_cast<u64>(before.extent);
    Step& step = *steps++ = dividing_by(before.extent);
    step.dst = static_cast<u64>(axis.dst_stride) - extent * static_cast<u64>(before.dst_stride);
    step.src = static_cast<u64>(axis.src_stride) - extent * static_cast<u64>(before.src_stride);
    before = axis;
  }
}

void describe_launch(const Piece& piece, const Axes& items, int64_t items_per_group, Launch& common,
                     Step* steps, KernelLaunch& launch) {
  constexpr size_t usual_rank = 6;
  // Kernels form offsets a little past the ends, which they then do not use.
  constexpr int64_t narrow_span = (int64_t{1} << 31) - (1 << 16);
  const Extent dst = reach_of(piece.axes, &Axis::dst_stride, piece.element);
  const Extent src = reach_of(piece.axes, &Axis::src_stride, piece.src_element);
  const int64_t count = count_of(items);
  common = {piece.dst.offset, piece.src.offset,        src.begin,
            src.end,          static_cast<u32>(count), static_cast<u32>(items.size())};
  write_steps(items, steps);

  KernelVariant& variant = launch.variant;
  variant.element = static_cast<uint8_t>(piece.element);
  variant.rank = items.size() <= usual_rank ? usual_rank : RANK;
  variant.wide = std::max(dst.size(), src.size()) > narrow_span;
  variant.threads = static_cast<uint16_t>(usual_threads(piece));
  launch.groups = static_cast<size_t>(divide_up(count, items_per_group));
  launch.parameter_bytes = static_cast<size_t>(reinterpret_cast<char*>(steps + variant.rank) -
                                               reinterpret_cast<char*>(&common));
}

}  // namespace usm::kernel

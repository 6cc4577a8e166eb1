#include "copy/device/piece.hpp"

#include <bit>
#include <cstdlib>

namespace usm::kernel {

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

void write_steps(const Axes& axes, Step* steps) {
  Axis before{1, 0, 0};
  for (const Axis& axis : axes) {
    const auto divisor = static_cast<u64>(before.extent);
    const auto shift = static_cast<u32>(std::bit_width(divisor - 1));
    *steps++ = {static_cast<u64>(axis.dst_stride) - divisor * static_cast<u64>(before.dst_stride),
                static_cast<u64>(axis.src_stride) - divisor * static_cast<u64>(before.src_stride),
                static_cast<u32>((((u64{1} << shift) - divisor) << 32) / divisor + 1), shift};
    before = axis;
  }
}

void describe_launch(const Piece& piece, const Axes& items, int64_t items_per_group, Launch& common,
                     Step* steps, KernelLaunch& launch) {
  constexpr size_t usual_rank = 6;
  // Kernels form offsets a little past the ends, which they then do not use.
  constexpr int64_t narrow_span = (int64_t{1} << 31) - 256;
  const Extent dst = reach_of(piece.axes, &Axis::dst_stride, piece.element);
  const Extent src = reach_of(piece.axes, &Axis::src_stride, piece.element);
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

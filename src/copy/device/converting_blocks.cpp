// Shapes the blocks of kernels/convert_blocks.cl.
#include "copy/device/patch.hpp"

namespace usm::kernel {
namespace {

// The longest, up to `side`, that leaves little of the axis over.
int64_t side_along(const Axis& axis, int64_t side) {
  while (axis.extent % side != 0 && axis.extent < 16 * side) side /= 2;
  return side;
}

// The elements of `axis` in a block that has `others` for each: as many as make one access of
// `access` bytes, unless the block would be too large.
int64_t vector_along(const Piece& piece, const Axis& axis, int64_t element, int64_t access,
                     int64_t others, int64_t most_bytes) {
  int64_t length = std::max<int64_t>(access / element, 1);
  while (length > 1 && length * others * wider_element(piece) > most_bytes) length /= 2;
  return side_along(axis, length);
}

// Pixels in the destination, from planes or from other pixels.
Patch pixel_block(const Piece& piece) {
  const int64_t channels = piece.axes[0].extent;
  const int64_t narrower = std::min(piece.element, piece.src_element);
  return {channels,
          vector_along(piece, piece.axes[1], narrower, vector_bytes, channels,
                       tuning::largest_pixel_block),
          1};
}

// The elements that lie together on one side of a block, and the access that moves them.
struct BlockRun {
  int64_t length = 1;
  int64_t access = 1;
};

// `first` and `second` are the block's axes in that side's order.
BlockRun run_of(KernelMemory memory, Axes starts, int64_t Axis::*stride, int64_t element,
                const Axis& first, const Axis& second) {
  int64_t length = 1;
  bool is_whole = true;
  for (const Axis& axis : {first, second}) {
    if (axis.extent == 1) continue;
    is_whole = is_whole && axis.*stride == length * element;
    if (is_whole) {
      length *= axis.extent;
    } else {
      starts.push_back(axis);
    }
  }
  starts.push_back({2, length * element, length * element});
  return {length, widest_access(memory, starts, stride)};
}

}  // namespace

Patch shape_block(const Piece& piece) {
  const Axes& axes = piece.axes;
  const Axis& row = axes[0];
  const bool is_dense = row.dst_stride == piece.element;
  if (is_dense && axes.size() > 1 && row.extent <= tuning::most_converted_channels &&
      axes[1].dst_stride == row.extent * piece.element) {
    return pixel_block(piece);
  }
  const int64_t access =
      is_dense ? widest_access(piece.dst, with_remaining_axes({}, piece, 0), &Axis::dst_stride) : 1;
  const size_t read = fastest_in_source(axes);
  if (read != 0 && row.src_stride != 0 && axes[read].extent <= tuning::most_converted_channels) {
    const int64_t channels = axes[read].extent;
    const bool has_gaps = row.src_stride != channels * piece.src_element;
    const int64_t bytes = has_gaps ? tuning::largest_gapped_block : tuning::largest_pixel_block;
    return {vector_along(piece, row, piece.element, access, channels, bytes), channels, read};
  }
  const int64_t length = vector_along(piece, row, piece.element, access, 1, vector_bytes);
  if (piece.varying != 0 || axes.size() == 1) return {length};
  const int64_t rows = std::clamp(length, tuning::least_rows_in_block, tuning::most_rows_in_block);
  return {length, side_along(axes[1], rows), 1};
}

void choose_blocks(const Piece& piece, const Conversion& conversion, const Patch& block,
                   KernelLaunch& launch) {
  Axis inner = piece.axes[0];
  Axis outer = piece.axes[block.outer_axis];
  inner.extent = block.inner;
  outer.extent = block.outer;
  const bool turned = block.inner > 1 && block.outer > 1 && outer.src_stride == piece.src_element &&
                      inner.src_stride != piece.src_element;
  const Axes starts = patches_of(piece, block);
  const BlockRun dst = run_of(piece.dst, starts, &Axis::dst_stride, piece.element, inner, outer);
  const BlockRun src = run_of(piece.src, starts, &Axis::src_stride, piece.src_element,
                              turned ? outer : inner, turned ? inner : outer);

  const int64_t elements = block.inner * block.outer;
  // Each access takes a register, however small it is.
  const int64_t held =
      elements *
      std::max(wider_element(piece), 4 * piece.src_element / std::min<int64_t>(src.access, 4));
  const int64_t slots =
      std::clamp<int64_t>(tuning::converted_per_thread / held, 1, tuning::most_converted_slots);
  const int64_t blocks = usual_threads(piece) * slots;
  const int64_t stores = elements * piece.element / dst.access;
  const int64_t exchanged = blocks * ((stores | 1) * dst.access + int64_t{sizeof(i64)});

  launch.variant.kind = KernelKind::convert_blocks;
  launch.variant.form = turned ? KernelForm::turned : KernelForm::plain;
  launch.variant.slots = static_cast<uint8_t>(slots);
  describe_conversion(piece, conversion, block, blocks, launch);
  ConvertingVariant& variant = launch.variant.converting;
  variant.dst_run = static_cast<uint8_t>(dst.length);
  variant.src_run = static_cast<uint16_t>(src.length);
  variant.dst_access = static_cast<uint8_t>(dst.access);
  variant.src_access = static_cast<uint8_t>(src.access);
  variant.exchanges =
      elements > 1 && dst.length == elements && stores > 1 && exchanged <= piece.limits.local_bytes;
}

}  // namespace usm::kernel

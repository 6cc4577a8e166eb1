// Shapes the tiles of kernels/convert_transpose.cl.
#include "copy/device/patch.hpp"

namespace usm::kernel {
namespace {

// The elements of one access along `axis`, or 0 if not even one is aligned.
int64_t run_along(const Piece& piece, size_t axis, KernelMemory memory, int64_t Axis::*stride,
                  int64_t element) {
  Axes starts = piece.axes;
  const bool is_dense = starts[axis].*stride == element;
  starts[axis].*stride *= starts[axis].extent;
  if (is_dense) return widest_access(memory, starts, stride) / element;
  return starts_aligned(memory, piece.axes, stride, element) ? 1 : 0;
}

// Grows the side whose rows are shorter in bytes, and neither far past the matrix.
Patch shape_converted_tile(const Piece& piece, size_t read) {
  // Its coefficients may take as much again.
  const int64_t bytes = std::min(tuning::converted_tile, piece.limits.local_bytes / 2);
  const int64_t most = bytes / wider_element(piece);
  Patch tile{4, 4, read};
  while (2 * tile.inner * tile.outer <= most) {
    const bool inner_grows = tile.inner < piece.axes[0].extent;
    const bool outer_grows = tile.outer < piece.axes[read].extent;
    if (!inner_grows && !outer_grows) break;
    const bool inner_lags = tile.inner * piece.element <= tile.outer * piece.src_element;
    (inner_grows && (inner_lags || !outer_grows) ? tile.inner : tile.outer) *= 2;
  }
  return tile;
}

}  // namespace

bool choose_converting_transpose(const Piece& piece, const Conversion& conversion,
                                 KernelLaunch& launch) {
  const size_t read = fastest_in_source(piece.axes);
  if (read == 0 || piece.axes[0].src_stride == 0 || piece.limits.threads < tuning::threads ||
      std::min(piece.axes[0].extent, piece.axes[read].extent) <= tuning::most_converted_channels) {
    return false;
  }
  const Patch tile = shape_converted_tile(piece, read);
  // Every thread has a whole run on each side.
  const int64_t per_thread = tile.inner * tile.outer / tuning::threads;
  const int64_t dst_run = std::min(
      {run_along(piece, 0, piece.dst, &Axis::dst_stride, piece.element), tile.inner, per_thread});
  const int64_t src_run =
      std::min({run_along(piece, read, piece.src, &Axis::src_stride, piece.src_element), tile.outer,
                per_thread});
  if (dst_run == 0 || src_run == 0) return false;

  launch.variant.kind = KernelKind::convert_transpose;
  describe_conversion(piece, conversion, tile, 1, launch);
  ConvertingVariant& variant = launch.variant.converting;
  variant.dst_run = static_cast<uint8_t>(dst_run);
  variant.src_run = static_cast<uint16_t>(src_run);
  variant.dst_access = static_cast<uint8_t>(dst_run * piece.element);
  variant.src_access = static_cast<uint8_t>(src_run * piece.src_element);
  return true;
}

}  // namespace usm::kernel

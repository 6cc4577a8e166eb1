#include "copy/staging/chunks.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace usm {
namespace {

int64_t pieces_of(int64_t extent, int64_t piece) { return (extent + piece - 1) / piece; }

// Axes that do not move on this side come last.
Dims fastest_first(const Axes& axes, Side side) {
  Dims order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto pace = [&](int64_t axis) {
    return static_cast<uint64_t>(std::abs(axes[axis].*side)) - 1;
  };
  std::sort(order.begin(), order.end(), [&](int64_t one, int64_t other) {
    return std::pair(pace(one), other) < std::pair(pace(other), one);
  });
  return order;
}

// Even pieces keep the last from being tiny, and round ones keep every piece aligned.
int64_t even_piece(int64_t extent, int64_t most) {
  const int64_t even = pieces_of(extent, pieces_of(extent, most));
  const int64_t step = most >= 16384 ? 4096 : most >= 256 ? 64 : most >= 32 ? 16 : 1;
  const int64_t rounded = pieces_of(even, step) * step;
  return rounded <= most ? rounded : most / step * step;
}

}  // namespace

Chunks::Chunks(const CopyPlan& plan, Side lead, int64_t most_bytes, bool repeats_are_free,
               int64_t minor_run_bytes)
    : plan_(plan), box_(plan.axes.size(), 1), order_(fastest_first(plan.axes, lead)) {
  const Axes& axes = plan.axes;
  const auto is_free = [&](int64_t axis) { return repeats_are_free && axes[axis].src_stride == 0; };
  const int64_t most = std::max<int64_t>(1, most_bytes / plan.element);

  int64_t held = 1;
  const int64_t minor_run = std::min(most, minor_run_bytes / plan.element);
  for (const int64_t axis : fastest_first(axes, other_side(lead))) {
    if (is_free(axis)) continue;
    box_[axis] = std::min(axes[axis].extent, minor_run / held);
    held *= box_[axis];
  }
  for (const int64_t axis : order_) {
    const int64_t extent = axes[axis].extent;
    if (is_free(axis)) {
      box_[axis] = extent;
      continue;
    }
    held /= box_[axis];
    box_[axis] = most / held >= extent ? extent : even_piece(extent, most / held);
    held *= box_[axis];
    count_ *= pieces_of(extent, box_[axis]);
  }
}

Chunk Chunks::operator[](int64_t index) const {
  Chunk chunk{{plan_.axes, plan_.element}, plan_.dst_offset, plan_.src_offset};
  for (const int64_t position : order_) {
    Axis& axis = chunk.shape.axes[position];
    const int64_t pieces = pieces_of(axis.extent, box_[position]);
    const int64_t start = index % pieces * box_[position];
    index /= pieces;
    axis.extent = std::min(box_[position], axis.extent - start);
    chunk.dst_offset += start * axis.dst_stride;
    chunk.src_offset += start * axis.src_stride;
  }
  return chunk;
}

int64_t Chunks::start_along(int axis, int64_t index) const {
  for (const int64_t position : order_) {
    const int64_t pieces = pieces_of(plan_.axes[position].extent, box_[position]);
    if (position == axis) return index % pieces * box_[position];
    index /= pieces;
  }
  return 0;
}

ConversionPlan Chunks::conversion_plan(int64_t index, const CoefficientWalk& walk) const {
  const Chunk chunk = (*this)[index];
  return walk.from(start_along(walk.axis, index))
      .over(chunk.shape.axes, chunk.dst_offset, chunk.src_offset);
}

Packing pack_like(const CopyShape& shape, Side like, bool with_repeats) {
  Packing packing{Dims(shape.axes.size()), 0, shape.itemsize};
  for (const int64_t position : fastest_first(shape.axes, like)) {
    const Axis& axis = shape.axes[position];
    if (axis.src_stride == 0 && !with_repeats) continue;
    const bool backwards = axis.*like < 0;
    packing.strides[position] = backwards ? -packing.bytes : packing.bytes;
    if (backwards) packing.offset += (axis.extent - 1) * packing.bytes;
    packing.bytes *= axis.extent;
  }
  return packing;
}

CopyShape with_packed(CopyShape shape, Side side, const Packing& packing) {
  for (size_t axis = 0; axis < shape.axes.size(); ++axis) {
    shape.axes[axis].*side = packing.strides[axis];
  }
  return shape;
}

CopyShape without_repeats(CopyShape shape, Side side) {
  for (Axis& axis : shape.axes) {
    if (axis.*side == 0) axis.extent = 1;
  }
  return shape;
}

}  // namespace usm

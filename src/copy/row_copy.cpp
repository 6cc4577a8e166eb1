#include "copy/row_copy.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "copy/copy.hpp"
#include "copy/profile_hook.hpp"
#include "copy/row_indices.hpp"
#include "copy/staging/chunks.hpp"
#include "device/discovery.hpp"

namespace usm {
namespace {

// Apparent offsets are added to addresses, and to each other.
constexpr int most_apparent_bits = 60;
// With an index for every so many bytes along the axis, nearly every page of a file holds one.
constexpr int64_t most_file_bytes_per_index = 1024;
constexpr int64_t file_page_bytes = 4096;
constexpr int64_t most_file_block_bytes = int64_t{16} << 20;

struct AxisRange {
  int64_t first;
  int64_t count;
};

std::array<AxisRange, 2> halves_of(int64_t extent) {
  return {{{0, extent / 2}, {extent / 2, extent - extent / 2}}};
}

Array narrowed(Array array, size_t axis, AxisRange range) {
  array.offset += range.first * array.layout.strides[axis];
  array.layout.shape[axis] = range.count;
  return array;
}

CoefficientWalk narrowed(const CoefficientWalk& walk, size_t axis, AxisRange range) {
  return std::cmp_equal(walk.axis, axis) ? walk.from(range.first) : walk;
}

int64_t span_of_row(const Layout& table, size_t axis) {
  Layout row = table;
  row.shape[axis] = 1;
  return extent_of(row).size();
}

Axes apparent_axes(const Indexing& indexing, const Layout& table, size_t axis, const Layout& rows,
                   const Dims& index_shape) {
  Dims strides(std::span(table.strides.data(), axis));
  for (const int64_t step : dense_layout(index_shape, 1).strides) {
    strides.push_back(step << indexing.spacing_bits);
  }
  for (size_t later = axis + 1; later < table.rank(); ++later)
    strides.push_back(table.strides[later]);
  Axes axes(rows.rank());
  for (size_t index = 0; index < axes.size(); ++index) {
    axes[index].extent = rows.shape[index];
    // A stride that is never taken may be anything, and must not pass for a step between positions.
    axes[index].*indexing.side = rows.shape[index] == 1 ? 0 : strides[index];
    axes[index].*other_side(indexing.side) = rows.strides[index];
  }
  return axes;
}

void request_rows(const RowCopy& how, const Array& table, const Array& rows, IndexList& indices,
                  CoefficientWalk walk) {
  const int64_t pitch = table.layout.strides[how.axis];
  const int64_t span = span_of_row(table.layout, how.axis);
  const Indexing indexing{how.table_side, indices.type(),         table.layout.shape[how.axis],
                          pitch,          spacing_bits_for(span), std::abs(pitch) >= span};
  RowIndices row_indices(indexing, table, indices);
  End src = End::in(table.memory, table.offset, table.dtype);
  src.rows = &row_indices;
  End dst = End::in(rows.memory, rows.offset, rows.dtype);
  if (indexing.is_of_destination()) std::swap(dst, src);
  const Axes axes = apparent_axes(indexing, table.layout, how.axis, rows.layout, indices.shape());
  const Item item{dst, src, {axes, dst.dtype.itemsize()}, walk};
  const Request request{{&item, 1}, {how.queue, {}, true}, how.conversion};
  const auto work = [&] { return carry_out(request); };
  trace::is_recording() ? record_transfer(request, trace::Action::copy, work) : work();
}

// One read for each row would visit the same pages again and again. False, having done nothing,
// where that is not so, or the table cannot be cut into blocks.
bool try_take_from_file_blocks(const RowCopy& how, const Array& table, const Array& rows,
                               IndexList& indices, CoefficientWalk walk) {
  const Layout& layout = table.layout;
  const int64_t pitch = std::abs(layout.strides[how.axis]);
  const int64_t line_bytes = layout.shape[how.axis] * pitch;
  if (line_bytes > file_page_bytes && line_bytes / most_file_bytes_per_index > indices.count()) {
    return false;
  }
  if (layout.nbytes() <= most_file_block_bytes) {
    how.run(clone(table, default_queue_of(host_device()), USMEM_KIND_HOST), rows, indices, walk);
    return true;
  }
  size_t cut = how.axis;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && std::abs(layout.strides[axis]) > std::abs(layout.strides[cut]))
      cut = axis;
  }
  if (cut == how.axis) return false;
  const size_t in_rows = cut < how.axis ? cut : cut + indices.shape().size() - 1;
  for (const AxisRange half : halves_of(layout.shape[cut])) {
    how.run(narrowed(table, cut, half), narrowed(rows, in_rows, half), indices,
            narrowed(walk, in_rows, half));
  }
  return true;
}

}  // namespace

void RowCopy::run(const Array& table, const Array& rows, IndexList& indices,
                  CoefficientWalk walk) const {
  if (is_in_file(table) && table_side == &Axis::src_stride &&
      try_take_from_file_blocks(*this, table, rows, indices, walk)) {
    return;
  }
  const int position_bits = most_apparent_bits - spacing_bits_for(span_of_row(table.layout, axis));
  if ((indices.count() - 1) >> std::max(position_bits, 0) == 0) {
    return request_rows(*this, table, rows, indices, walk);
  }
  const Dims shape = indices.shape();
  const size_t cut =
      std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) - shape.begin();
  for (const AxisRange half : halves_of(shape[cut])) {
    IndexList some = indices.part(cut, half.first, half.count);
    run(table, narrowed(rows, axis + cut, half), some, narrowed(walk, axis + cut, half));
  }
}

}  // namespace usm

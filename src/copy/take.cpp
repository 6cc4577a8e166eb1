// Checks the arguments of take and put, and makes a request with an indexed end.
#include "copy/take.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "copy/captured.hpp"
#include "copy/copy.hpp"
#include "copy/execution.hpp"
#include "copy/overlap.hpp"
#include "copy/profile_hook.hpp"
#include "copy/row_indices.hpp"
#include "copy/staging/chunks.hpp"
#include "device/discovery.hpp"

namespace usm {
namespace {

// Apparent offsets are added to addresses, and to each other.
constexpr int most_apparent_bits = 60;

// Between two files, too, the rows wait in memory.
bool needs_aside(const Array& written, const Array& read) {
  return may_share_bytes(written, read) || (is_in_file(written) && is_in_file(read));
}

bool is_on_device(const Array& array) { return End::in(array.memory).kind == EndKind::device; }

Array allocate_beside(const Array& array) {
  const bool on_device = is_on_device(array);
  return allocate_array(on_device ? array.queue() : default_queue_of(host_device()),
                        on_device ? USMEM_KIND_DEVICE : USMEM_KIND_HOST,
                        dense_like(array.layout, Order::keep), array.dtype);
}

// A take or a put whose arguments are checked, and share no bytes.
class RowCopy {
 public:
  RowCopy(const Array& table, size_t axis, Side table_side, const CheckedCast& cast, bool converts,
          Queue* queue)
      : table_(table),
        axis_(axis),
        table_side_(table_side),
        cast_(cast),
        converts_(converts),
        queue_(queue) {
    Layout row = table.layout;
    row.shape[axis] = 1;
    row_span_ = extent_of(row).size();
  }

  // `rows` has the shape of the chosen rows.
  void run(const Array& rows, IndexList& indices, CoefficientWalk walk) const {
    const int64_t positions = dense_layout(indices.shape(), 1).count();
    if (positions == 1 ||
        (positions - 1) >> std::max(most_apparent_bits - spacing_bits_for(row_span_), 0) == 0) {
      return run_whole(rows, indices, walk);
    }
    const Dims& shape = indices.shape();
    const size_t cut =
        std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) - shape.begin();
    const int64_t half = shape[cut] / 2;
    for (const auto& [first, count] : {std::pair{int64_t{0}, half}, {half, shape[cut] - half}}) {
      Array part = rows;
      part.offset += first * rows.layout.strides[axis_ + cut];
      part.layout.shape[axis_ + cut] = count;
      IndexList some = indices.part(cut, first, count);
      run(part, some, walk.from(std::cmp_equal(walk.axis, axis_ + cut) ? first : 0));
    }
  }

 private:
  void run_whole(const Array& rows, IndexList& indices, CoefficientWalk walk) const {
    const Layout& layout = table_.layout;
    const int64_t pitch = layout.strides[axis_];
    const Indexing indexing{table_side_,
                            indices.type(),
                            layout.shape[axis_],
                            pitch,
                            spacing_bits_for(row_span_),
                            std::abs(pitch) >= row_span_};
    const Dims positions = dense_layout(indices.shape(), 1).strides;
    Axes axes(rows.layout.rank());
    for (size_t index = 0; index < axes.size(); ++index) {
      Axis& axis = axes[index];
      axis.extent = rows.layout.shape[index];
      axis.*other_side(table_side_) = rows.layout.strides[index];
      axis.*table_side_ = axis.extent == 1 ? 0
                          : index < axis_  ? layout.strides[index]
                          : index < axis_ + positions.size()
                              ? positions[index - axis_] << indexing.spacing_bits
                              : layout.strides[index + 1 - positions.size()];
    }
    RowIndices row_indices(indexing, table_, indices);
    End table = End::in(table_.memory, table_.offset, table_.dtype);
    table.rows = &row_indices;
    const End other = End::in(rows.memory, rows.offset, rows.dtype);
    const End& dst = indexing.is_of_destination() ? table : other;
    const Item item{
        dst, indexing.is_of_destination() ? other : table, {axes, dst.dtype.itemsize()}, walk};
    const Request request{{&item, 1}, {queue_, {}, true}, converts_ ? &cast_.conversion : nullptr};
    if (!trace::is_recording()) [[likely]] {
      carry_out(request);
      return;
    }
    record_transfer(request, trace::Action::copy, [&] { return carry_out(request); });
  }

  const Array& table_;
  const size_t axis_;
  const Side table_side_;
  const CheckedCast& cast_;
  const bool converts_;
  Queue* const queue_;
  int64_t row_span_;
};

void refuse_indices_under_capture(const Array& dst, const Array& src, const Array& indices,
                                  Queue* queue) {
  for (const Array* array : {&dst, &src, &indices}) {
    if (!capturing_queue_for(array->memory, queue)) continue;
    fail(USMEM_ERROR_UNSUPPORTED,
         "cannot take or put during CUDA graph capture: the host checks the indices, and a replay "
         "would skip that; call it before or after the capture");
  }
}

}  // namespace

size_t table_axis(const Array& table, int64_t axis) {
  const int64_t rank = std::ssize(table.layout.shape);
  if (axis < -rank || axis >= rank) {
    fail(USMEM_ERROR_OUT_OF_BOUNDS, "axis ", axis, " is out of bounds for an array of shape ",
         to_string(table.layout.shape));
  }
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

void check_index_type(DType dtype) {
  const Scalar type = dtype.scalar;
  if (!is_integer_type(type)) {
    fail(USMEM_ERROR_INVALID_TYPE, "indices must be integers, not ", scalar_name(type),
         type == Scalar::boolean ? "; turn a mask into indices first, as numpy.flatnonzero does"
                                 : "; cast them first");
  }
}

Dims shape_of_rows(const Array& table, const Array& indices, int64_t axis) {
  const size_t chosen = table_axis(table, axis);
  check_index_type(indices.dtype);
  const Dims& own = table.layout.shape;
  Dims shape(std::span(own.data(), chosen));
  for (const int64_t extent : indices.layout.shape) shape.push_back(extent);
  for (size_t later = chosen + 1; later < own.size(); ++later) shape.push_back(own[later]);
  return dense_layout(shape, table.layout.itemsize).shape;
}

void take(const Array& dst, const Array& table, const Array& indices, int64_t axis,
          const CastOptions& options, Queue* queue) {
  const Dims shape = shape_of_rows(table, indices, axis);
  const size_t chosen = table_axis(table, axis);
  if (dst.layout.shape != shape) {
    fail(USMEM_ERROR_INVALID_VALUE, "the destination has shape ", to_string(dst.layout.shape),
         ", but indices of shape ", to_string(indices.layout.shape), " along axis ", chosen, " of ",
         to_string(table.layout.shape), " give ", to_string(shape));
  }
  check_destination(dst);
  const CheckedCast cast = checked_cast(dst.dtype, table.dtype, shape, options);
  if (indices.layout.count() == 0) return;
  refuse_indices_under_capture(dst, table, indices, queue);
  if (queue) wait_for_queued_work(*queue);
  IndexList list(indices, may_share_bytes(dst, indices));
  list.check(table.layout.shape[chosen], chosen, is_on_device(table) && is_on_device(dst));
  if (dst.layout.count() == 0) return;
  const RowCopy rows(table, chosen, &Axis::src_stride, cast, !options.asks_nothing(), queue);
  if (!needs_aside(dst, table)) return rows.run(dst, list, {cast.varying_axis});
  const Array aside = allocate_beside(dst);
  rows.run(aside, list, {cast.varying_axis});
  copy(dst, aside, queue);
}

void put(const Array& table, const Array& indices, const Array& values, int64_t axis,
         const CastOptions& options, Queue* queue) {
  const Dims shape = shape_of_rows(table, indices, axis);
  const size_t chosen = table_axis(table, axis);
  check_destination(table);
  const auto broadcast = [&](Array array) {
    array.layout = {shape, broadcast_strides(array.layout, shape), array.layout.itemsize};
    return array;
  };
  Array source = broadcast(values);
  const CheckedCast cast = checked_cast(table.dtype, values.dtype, shape, options);
  if (indices.layout.count() == 0) return;
  refuse_indices_under_capture(table, values, indices, queue);
  if (queue) wait_for_queued_work(*queue);
  IndexList list(indices, may_share_bytes(table, indices));
  list.check(table.layout.shape[chosen], chosen, false);
  if (source.layout.count() == 0) return;
  list.keep_last_of_repeats(table.layout.shape[chosen]);
  if (needs_aside(table, values)) {
    const Array aside = allocate_beside(values);
    copy(aside, values, queue);
    source = broadcast(aside);
  }
  RowCopy(table, chosen, &Axis::dst_stride, cast, !options.asks_nothing(), queue)
      .run(source, list, {cast.varying_axis});
}

}  // namespace usm

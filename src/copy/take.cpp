// Checks the arguments of take and put, and sets aside what they would overwrite.
#include "copy/take.hpp"

#include "copy/captured.hpp"
#include "copy/copy.hpp"
#include "copy/execution.hpp"
#include "copy/overlap.hpp"
#include "copy/row_copy.hpp"
#include "device/discovery.hpp"

namespace usm {
namespace {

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
  if (is_on_device(table)) list.expect_use_on(table.queue());
  list.check(table.layout.shape[chosen], chosen);
  if (dst.layout.count() == 0) return;
  const RowCopy rows{chosen, &Axis::src_stride, options.asks_nothing() ? nullptr : &cast.conversion,
                     queue};
  if (!needs_aside(dst, table)) return rows.run(table, dst, list, {cast.varying_axis});
  const Array aside = allocate_beside(dst);
  rows.run(table, aside, list, {cast.varying_axis});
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
  if (is_on_device(table)) list.expect_use_on(table.queue());
  list.check(table.layout.shape[chosen], chosen);
  if (source.layout.count() == 0) return;
  list.keep_last_of_repeats(table.layout.shape[chosen]);
  if (needs_aside(table, values)) {
    const Array aside = allocate_beside(values);
    copy(aside, values, queue);
    source = broadcast(aside);
  }
  const RowCopy rows{chosen, &Axis::dst_stride, options.asks_nothing() ? nullptr : &cast.conversion,
                     queue};
  rows.run(table, source, list, {cast.varying_axis});
}

}  // namespace usm

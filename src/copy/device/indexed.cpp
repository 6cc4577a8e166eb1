#include "copy/device/indexed.hpp"

#include <array>

#include "copy/device/coefficient_tables.hpp"
#include "copy/device/indexed_launch.hpp"
#include "copy/device/operand.hpp"
#include "copy/device/rows.hpp"

namespace usm {
namespace {

// A kernel is given all the rows that an index could name.
KernelOperand operand_of_table(const Backend& backend, const IndexedEnd& rows, const Axes& axes,
                               int64_t apparent, int64_t itemsize) {
  const Indexing& indexing = rows.indexing;
  Axes real{{indexing.extent, indexing.pitch, indexing.pitch}};
  for (const Axis& axis : axes) {
    if (!indexing.crosses_positions(axis)) real.push_back(axis);
  }
  KernelOperand table(backend, be::advance(rows.table, indexing.within_row(apparent)), real,
                      indexing.side, itemsize);
  if (indexing.extent > 1) table.memory.possible_skew |= static_cast<uint64_t>(indexing.pitch);
  return table;
}

// What the launches of one copy share.
class IndexedOperands {
 public:
  IndexedOperands(const Backend& backend, const IndexedEnd& rows, const Axes& axes,
                  const Address& dst, int64_t dst_itemsize, const Address& src,
                  int64_t src_itemsize)
      : dst(operand_of(backend, rows, axes, &Axis::dst_stride, dst, dst_itemsize)),
        src(operand_of(backend, rows, axes, &Axis::src_stride, src, src_itemsize)) {
    const Indexing& indexing = rows.indexing;
    const bool writes_table = indexing.is_of_destination();
    const int64_t apparent = rows.apparent_offset(writes_table ? dst : src);
    const int64_t last = indexing.position_at(apparent + reach_of(axes, indexing.side, 0).end);
    const KernelOperand indices(backend, *rows.on_device, {}, &Axis::src_stride,
                                (last + 1) * DType{indexing.type}.itemsize());
    indices_ = indices.argument;
    int64_t& offset = (writes_table ? this->dst : this->src).memory.offset;
    parameters_ = row_indexing_of(indexing, indices.memory.offset, offset);
    offset += apparent - indexing.within_row(apparent);
  }

  void submit(CopyKernels& kernels, Handle queue, const KernelLaunch& launch,
              const usmem_be_argument* coefficients = nullptr) const {
    const std::array more{indices_,
                          usmem_be_argument{USMEM_BE_ARG_VALUE, sizeof parameters_, &parameters_},
                          coefficients ? *coefficients : indices_};
    kernels.submit(queue, launch, dst.argument, src.argument, more);
  }

  KernelOperand dst;
  KernelOperand src;

 private:
  static KernelOperand operand_of(const Backend& backend, const IndexedEnd& rows, const Axes& axes,
                                  int64_t Axis::*side, const Address& address, int64_t itemsize) {
    if (side != rows.indexing.side) return {backend, address, axes, side, itemsize};
    return operand_of_table(backend, rows, axes, rows.apparent_offset(address), itemsize);
  }

  usmem_be_argument indices_{};
  kernel::RowIndexing parameters_{};
};

void launch_indexed_conversion(CopyKernels& kernels, const Backend& backend, Handle queue,
                               const IndexedEnd& rows, const ConversionPlan& plan,
                               const Conversion& conversion, const Address& dst,
                               const Address& src) {
  const IndexedOperands operands(backend, rows, plan.axes, be::advance(dst, plan.dst_offset),
                                 conversion.to.itemsize(), be::advance(src, plan.src_offset),
                                 conversion.from.itemsize());
  const auto submit = [&](const KernelLaunch& launch) {
    if (!launch.variant.converting.table) return operands.submit(kernels, queue, launch);
    kernels.coefficient_tables().use(
        queue, conversion, launch.table,
        [&](const usmem_be_argument& table) { operands.submit(kernels, queue, launch, &table); });
  };
  for_each_indexed_launch(rows.indexing, plan, conversion, operands.dst.memory, operands.src.memory,
                          kernels.limits(), submit);
}

}  // namespace

void launch_indexed(CopyKernels& kernels, const Backend& backend, Handle queue,
                    const IndexedEnd& rows, const CopyShape& shape, const Conversion* conversion,
                    const CoefficientWalk& walk, const Address& dst, const Address& src) {
  if (conversion) {
    return launch_indexed_conversion(kernels, backend, queue, rows,
                                     simplified(walk.over(shape.axes)), *conversion, dst, src);
  }
  const IndexedOperands operands(backend, rows, shape.axes, dst, shape.itemsize, src,
                                 shape.itemsize);
  KernelMemory to = operands.dst.memory;
  KernelMemory from = operands.src.memory;
  const CopyPlan plan =
      plan_aligned_copy(shape, operands.dst.first_element(), operands.src.first_element(),
                        to.possible_skew | from.possible_skew);
  to.offset += plan.dst_offset;
  from.offset += plan.src_offset;
  for_each_indexed_launch(
      rows.indexing, plan, to, from, kernels.limits(),
      [&](const KernelLaunch& launch) { operands.submit(kernels, queue, launch); });
}

void copy_indexed_by_rows(const Backend& backend, Handle queue, const IndexedEnd& rows,
                          const CopyShape& shape, const Address& dst, const Address& src) {
  const bool writes_table = rows.indexing.is_of_destination();
  const auto copy_row = [&](const RowPart& row) {
    copy_by_rows(backend, queue, plan_copy({row.axes, shape.itemsize}),
                 be::advance(writes_table ? rows.table : dst, row.dst_offset),
                 be::advance(writes_table ? src : rows.table, row.src_offset));
  };
  for_each_row(rows.indexing, rows.on_host, shape.axes,
               writes_table ? rows.apparent_offset(dst) : 0,
               writes_table ? 0 : rows.apparent_offset(src), -1, copy_row);
}

}  // namespace usm

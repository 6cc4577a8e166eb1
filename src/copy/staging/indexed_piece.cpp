#include "copy/staging/indexed_piece.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "copy/host/host_convert.hpp"
#include "copy/host/indexed_cells.hpp"
#include "copy/staging/chunks.hpp"

namespace usm {
namespace {

// Short rows wait in so much of the thread's cache while their layout or type changes.
constexpr int64_t gathered_rows_bytes = 32 << 10;

int64_t element_in_table(const Indexing& indexing, const HostPiece& piece) {
  if (piece.conversion == nullptr) return piece.element;
  return (indexing.is_of_destination() ? piece.conversion->to : piece.conversion->from).itemsize();
}

// Whether the table's runs are runs on the other side too.
bool keeps_runs(const CopyPlan& plan, int64_t run_bytes) {
  const bool has_run = !plan.axes.empty() && plan.axes.back().dst_stride == plan.element &&
                       plan.axes.back().src_stride == plan.element;
  return plan.element * (has_run ? plan.axes.back().extent : 1) >= run_bytes;
}

// Gives `visit` each position's share of a plan, with real offsets and its own coefficients.
void for_each_row_of(const IndexedEnd& rows, const ConversionPlan& plan,
                     FunctionRef<void(const ConversionPlan&)> visit) {
  const CoefficientWalk walk(plan.varying_axis, plan.first_coefficient, plan.coefficient_step);
  for_each_row(rows.indexing, rows.on_host, plan.axes, plan.dst_offset, plan.src_offset, walk.axis,
               [&](const RowPart& row) {
                 visit(walk.from(row.index_along).over(row.axes, row.dst_offset, row.src_offset));
               });
}

// One step finds the rows and changes nothing else. The other is an ordinary copy or conversion.
void move_through_cache(const IndexedEnd& rows, const HostPiece& piece, Side order, Stores stores,
                        FunctionRef<void(const HostPiece&)> move_plain) {
  const Indexing& indexing = rows.indexing;
  const Side table_side = indexing.side;
  const int64_t element = element_in_table(indexing, piece);
  const ConversionPlan& whole = piece.plan;
  const CoefficientWalk walk(whole.varying_axis, whole.first_coefficient, whole.coefficient_step);
  const Chunks chunks({CopyMethod::gather, element, whole.axes, whole.dst_offset, whole.src_offset},
                      order, gathered_rows_bytes);
  alignas(64) std::array<char, gathered_rows_bytes> cache;
  for (int64_t index = 0; index < chunks.count(); ++index) {
    const ConversionPlan part = chunks.conversion_plan(index, walk);
    const CopyShape shape{part.axes, element};
    const Packing packing = pack_like(shape, order, true);
    char* cached = cache.data() + packing.offset;
    CopyPlan finding = plan_copy(with_packed(shape, other_side(table_side), packing));
    HostPiece plain = piece;
    plain.plan = part;
    plain.plan.axes = with_packed(shape, table_side, packing).axes;
    if (indexing.is_of_destination()) {
      finding.dst_offset += std::exchange(plain.plan.dst_offset, 0);
      plain.dst = cached;
      move_host_piece(plain, Stores::cached);
      host_copy_indexed(indexing, rows.on_host, finding, piece.dst, cached, stores);
    } else {
      finding.src_offset += std::exchange(plain.plan.src_offset, 0);
      plain.src = cached;
      host_copy_indexed(indexing, rows.on_host, finding, cached, piece.src, Stores::cached);
      move_plain(plain);
    }
  }
}

}  // namespace

CopyPlan HostPiece::plain_plan() const {
  CopyPlan plain = plan_copy({plan.axes, element});
  plain.dst_offset += plan.dst_offset;
  plain.src_offset += plan.src_offset;
  return plain;
}

void move_host_piece(const HostPiece& piece, Stores stores) {
  if (piece.conversion) {
    return host_convert(piece.plan, *piece.conversion, piece.dst, piece.src, {1, stores});
  }
  host_copy(piece.plain_plan(), piece.dst, piece.src, {1, stores});
}

void move_indexed_piece(const IndexedEnd& rows, HostPiece piece, Stores stores,
                        FunctionRef<void(const HostPiece&)> move_plain) {
  const Indexing& indexing = rows.indexing;
  char* table = static_cast<char*>(rows.table.pointer);
  if (indexing.is_of_destination()) {
    piece.plan.dst_offset += std::exchange(piece.dst, table) - table;
  } else {
    piece.plan.src_offset += std::exchange(piece.src, table) - table;
  }
  const int64_t element = element_in_table(indexing, piece);
  const int64_t run_bytes = contiguous_in_table(indexing, piece.plan.axes, element);
  if (run_bytes >= least_lone_row_bytes) {
    return for_each_row_of(rows, piece.plan, [&](const ConversionPlan& row) {
      move_plain({row, piece.element, piece.conversion, piece.dst, piece.src});
    });
  }
  if (piece.conversion == nullptr) {
    const CopyPlan plan = piece.plain_plan();
    if (keeps_runs(plan, run_bytes)) {
      return host_copy_indexed(indexing, rows.on_host, plan, piece.dst, piece.src, stores);
    }
  }
  // Single elements are found as fast in any order, so they wait in that of the other side.
  const Side order = run_bytes > element ? indexing.side : other_side(indexing.side);
  move_through_cache(rows, piece, order, stores, move_plain);
}

void add_file_piece(FileMover& mover, FilePiece piece, const IndexedEnd* rows) {
  if (rows == nullptr) return mover.add(piece);
  ConversionPlan plan = piece.plan;
  int64_t& apparent = rows->indexing.is_of_destination() ? plan.dst_offset : plan.src_offset;
  if (char* table = static_cast<char*>(rows->table.pointer)) {
    apparent += std::exchange(piece.memory, table) - table;
  } else {
    const auto start = static_cast<int64_t>(rows->table.offset);
    apparent += std::exchange(piece.position, start) - start;
  }
  for_each_row_of(*rows, plan, [&](const ConversionPlan& row) {
    piece.plan = row;
    mover.add(piece);
  });
}

}  // namespace usm

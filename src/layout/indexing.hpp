// How one side of a copy finds its rows through a list of indices. Pure: no devices.
#pragma once

#include <cstdlib>

#include "base/function_ref.hpp"
#include "layout/dtype.hpp"
#include "layout/plan.hpp"

namespace usm {

// A *row* is what a table holds at one index of the chosen axis. A *position* is a place in the
// list of indices.
//
// The indexed side is described as if each position had a row of its own, far from the next: row
// `indices[p]` appears at `p << spacing_bits`. So it is planned, merged and cut like any strided
// array, and only the code that touches memory turns such an *apparent* offset into a real one.
struct Indexing {
  int64_t Axis::*side;  // which of the copy's strides are apparent
  Scalar type;          // of the indices, which are dense and in this machine's byte order
  int64_t extent;       // the table's rows
  int64_t pitch;        // bytes from one to the next
  int spacing_bits;
  bool has_separate_rows;  // false where they interleave, as the columns of a matrix do

  bool is_of_destination() const { return side == &Axis::dst_stride; }
  bool crosses_positions(const Axis& axis) const {
    return std::abs(axis.*side) >> spacing_bits != 0;
  }
  int64_t position_at(int64_t apparent) const {
    return (apparent + (int64_t{1} << (spacing_bits - 1))) >> spacing_bits;
  }
  int64_t within_row(int64_t apparent) const {
    return apparent - (position_at(apparent) << spacing_bits);
  }
};

// For rows whose lowest and highest bytes lie this far apart. Offsets within a row may be negative,
// and no walk of one may be taken for a step to the next.
int spacing_bits_for(int64_t row_span);

// Where an index is out of range. Indices are checked first, so this is the mark of a row that put
// must skip, or else another thread's doing.
inline constexpr int64_t no_row = INT64_MIN;

// The real offsets of the rows at the positions `first`, `first + step` and so on.
void find_rows(const Indexing& indexing, const void* indices, int64_t first, int64_t step,
               std::span<int64_t> offsets);

// One position's share of a copy.
struct RowPart {
  const Axes& axes;    // the copy's own, with extent 1 across positions
  int64_t dst_offset;  // real, from each side's element zero
  int64_t src_offset;
  int64_t index_along;  // where it lies on the axis that was asked about
};
// The offsets are those of the copy's first element; that of the indexed side is apparent.
void for_each_row(const Indexing& indexing, const void* indices, const Axes& axes,
                  int64_t dst_offset, int64_t src_offset, int asked_axis,
                  FunctionRef<void(const RowPart&)> visit);

// The bytes that lie together in the table, among elements of this size.
int64_t contiguous_in_table(const Indexing& indexing, const Axes& axes, int64_t element);

// Calls `visit` with a value of the C++ type of these indices.
template <class Visit>
auto with_index_type(Scalar type, const Visit& visit) {
  switch (type) {
    case Scalar::int8:
      return visit(int8_t{});
    case Scalar::int16:
      return visit(int16_t{});
    case Scalar::int32:
      return visit(int32_t{});
    case Scalar::uint8:
      return visit(uint8_t{});
    case Scalar::uint16:
      return visit(uint16_t{});
    case Scalar::uint32:
      return visit(uint32_t{});
    case Scalar::uint64:
      return visit(uint64_t{});
    default:
      return visit(int64_t{});
  }
}

// The row that an index names. It is `extent` or more if there is none.
template <class Index>
uint64_t row_named_by(Index index, int64_t extent) {
  const auto row = static_cast<uint64_t>(index);  // NOLINT(bugprone-signed-char-misuse)
  if constexpr (std::is_signed_v<Index>) {
    return index < 0 ? row + static_cast<uint64_t>(extent) : row;
  }
  return row;
}

}  // namespace usm

// One thread's share of a copy whose indexed side is host memory.
#pragma once

#include "copy/device/indexed.hpp"
#include "copy/file/mover.hpp"
#include "copy/host/host_copy.hpp"

namespace usm {

// A row of this length repays setting up the ordinary engines, and their prefetching has time to
// start.
inline constexpr int64_t least_lone_row_bytes = 4096;

struct HostPiece {
  ConversionPlan plan;
  int64_t element;               // without a conversion
  const Conversion* conversion;  // or null
  char* dst;                     // element zero, to which the plan's offsets are added
  const char* src;

  CopyPlan plain_plan() const;
};

// As host_copy or host_convert, on this thread.
void move_host_piece(const HostPiece& piece, Stores stores);

// The piece's pointer on the indexed side is an apparent one. `move_plain` gets what needs no
// indices: each long row, and short rows once they have been gathered.
void move_indexed_piece(const IndexedEnd& rows, HostPiece piece, Stores stores,
                        FunctionRef<void(const HostPiece&)> move_plain);

// Adds the piece, or with `rows` each of its rows. The indexed side may be the file or the memory.
void add_file_piece(FileMover& mover, FilePiece piece, const IndexedEnd* rows);

}  // namespace usm

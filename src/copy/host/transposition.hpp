// How a copy is cut up to be transposed.
#pragma once

#include <optional>

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {

struct Transposition {
  CellCopy copy;
  Tiling tiling;
  Axes columns;
  int64_t swap_unit = 1;     // the bytes of each such unit are to be reversed
  int64_t read_stride = 0;   // between the rows of a column, in the source
  int64_t packed_pitch = 0;  // between columns, once packed
  int64_t out_pitch = 0;     // between rows, on their way out
  int64_t rows_per_run = 1;
  int64_t slots = 0;           // a run continues, in the destination, the one this many before it
  bool joins_columns = false;  // columns are adjacent in the source, and are read as one run
  bool joins_rows = false;     // rows are adjacent in the destination, and are written as one run
};

// Nothing if the copy is no transpose, or too thin a one for square blocks.
std::optional<Transposition> plan_transposition(const CellCopy& copy);

}  // namespace usm::hostcopy

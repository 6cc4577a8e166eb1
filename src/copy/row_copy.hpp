// Makes the requests of a take or a put whose arguments are checked, and share no bytes.
#pragma once

#include "copy/index_list.hpp"
#include "copy/request.hpp"

namespace usm {

struct RowCopy {
  size_t axis;                // of the table
  int64_t Axis::*table_side;  // the source's strides for take, and the destination's for put
  const RequestedConversion* conversion;
  Queue* queue;

  // `rows` has the shape of the chosen rows, and `walk` goes along its axes.
  void run(const Array& table, const Array& rows, IndexList& indices, CoefficientWalk walk) const;
};

}  // namespace usm

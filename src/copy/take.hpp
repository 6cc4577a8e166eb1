// Rows of a table, chosen by an array of integers. The table, the indices and the other array may
// each lie anywhere. Both functions wait, and change no data if they throw over an argument.
#pragma once

#include "copy/cast_options.hpp"

namespace usm {

// Counts a negative axis from the end. Throws USMEM_ERROR_OUT_OF_BOUNDS if the table lacks it.
size_t table_axis(const Array& table, int64_t axis);
// Throws USMEM_ERROR_INVALID_TYPE unless it is an integer type. Booleans are a mask, not indices.
void check_index_type(DType dtype);
// The table's shape, with that of the indices in place of the axis. Makes both checks.
Dims shape_of_rows(const Array& table, const Array& indices, int64_t axis);

// numpy.take into `dst`, which has shape_of_rows(), converting as convert() does. A negative index
// counts from the end, and one that is out of range throws USMEM_ERROR_OUT_OF_BOUNDS.
void take(const Array& dst, const Array& table, const Array& indices, int64_t axis,
          const CastOptions& options = {}, Queue* queue = nullptr);
// The assignment to the same elements. `values` broadcasts to shape_of_rows(). Where indices name
// a row more than once, the last wins.
void put(const Array& table, const Array& indices, const Array& values, int64_t axis,
         const CastOptions& options = {}, Queue* queue = nullptr);

}  // namespace usm

// What the host finds out about a list of indices before any row moves.
#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "layout/dtype.hpp"

namespace usm {

// Dense, aligned, and in this machine's byte order.
struct Indices {
  const void* data;
  int64_t count;
  Scalar type;
};

// The first position whose index names none of `extent` rows.
std::optional<int64_t> find_index_outside(const Indices& indices, int64_t extent);

// If a row is named twice, asks for room and copies the indices there. All but the last that name
// a row become `no_row`. Time and memory grow with the indices, however many rows there are.
void mark_overwritten_indices(const Indices& indices, int64_t extent,
                              FunctionRef<int64_t*()> make_room);

}  // namespace usm

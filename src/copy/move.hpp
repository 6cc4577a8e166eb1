// An item after planning: what the engines run.
#pragma once

#include <optional>

#include "copy/request.hpp"

namespace usm {

// The addresses are those of element zero. In a plain move, a change of byte order has become an
// axis of the plan. In a converting one, the plan's element is the wider of the two types, and its
// method only tells a run from the rest.
struct Move {
  End dst;
  End src;
  CopyPlan plan;
  std::optional<Converting> converting = Converting::none();
};

inline RowIndices* rows_of(const Move& move) {
  return move.dst.rows ? move.dst.rows : move.src.rows;
}

inline bool has_file_end(const Move& move) {
  return move.dst.kind == EndKind::file || move.src.kind == EndKind::file;
}

}  // namespace usm

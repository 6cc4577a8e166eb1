// Runs a staged copy: chooses its threads, buffers and stores, and shares them with other copies.
#pragma once

#include "copy/staging/buffers.hpp"

namespace usm {

// How much host threads copy between two looks for Ctrl-C.
inline constexpr int64_t uninterrupted_bytes = int64_t{1} << 30;

// Moves between one pair of places. A side with no staging is host memory; at most one is.
struct StagedCopy {
  Staging* sink;
  Staging* source;
  std::vector<StagedMove> moves;

  // The move's row indices, if it is host threads that must follow them.
  const IndexedEnd* rows_on_host(const StagedMove& move) const {
    return sink && source ? nullptr : move.rows_on(sink ? &Axis::src_stride : &Axis::dst_stride);
  }
  // Also chooses where the move is converted, which may load a compiler.
  // `together` counts the converted elements of its request, which share loads and launches.
  void add(StagedMove move, int64_t together = 0);
  // Adds to the chain, which is the first move. One side is host memory, and no file.
  void add_run(int64_t bytes, const Address& dst, const Address& src);
  // Then all moves have a file in place of the host memory.
  bool has_files() const { return !moves.empty() && moves[0].files; }
};

void rouse_threads_for(const StagedCopy& copy);
// Returns when the copy is done.
void run_staged(const StagedCopy& copy);

}  // namespace usm

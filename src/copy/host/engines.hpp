// The ways in which the host runs a plan. host_copy.cpp chooses among them.
#pragma once

#include <cstring>
#include <memory>

#include "copy/host/host_copy.hpp"
#include "copy/host/vector_kernels.hpp"
#include "layout/plan.hpp"

namespace usm::hostcopy {

// Takes one thread's runs, in place of the destination.
class RunSink {
 public:
  virtual ~RunSink() = default;
  virtual void write(int64_t slot, char* dst, const char* src, int64_t bytes,
                     int64_t prefetch_by) = 0;
};

// Makes a copy's destination a name for its elements only: nothing is stored there.
class Diversion {
 public:
  virtual std::unique_ptr<RunSink> open(int64_t slots) const = 0;

 protected:
  ~Diversion() = default;
};

// A plan with the bytes that are contiguous on both sides, of whatever number, taken as one cell.
struct CellCopy {
  char* dst;
  const char* src;
  int64_t cell;
  Axes axes;  // by falling destination stride
  int64_t nbytes;

  const VectorKernels* kernels = nullptr;
  int threads = 1;
  bool streaming = false;
  const Diversion* diversion = nullptr;  // for the long, transposed and shuffled engines only

  // Makes the last axis part of the cell, if it continues the cell on both sides.
  void grow_cell() {
    if (axes.empty() || axes.back().dst_stride != cell || axes.back().src_stride != cell) return;
    cell *= axes.back().extent;
    axes.pop_back();
  }

  // Turns the axis that reverses bytes, if there is one, back into cells. Returns their size, or 1.
  int64_t take_swap_axis() {
    const Axis last = axes.back();
    if (cell != 1 || last.dst_stride != 1 || last.src_stride != -1) return 1;
    if (lane_bytes % last.extent != 0) return 1;
    axes.pop_back();
    src -= last.extent - 1;
    return cell = last.extent;
  }
};

// From this size a cell is worth copying by itself, straight from source to destination.
inline constexpr int64_t long_cell_bytes = 128;

// Sets the kernels, the threads and the kind of store, for a copy whose larger side has
// `moved_bytes` and whose destination has `written_bytes`.
void choose_resources(CellCopy& copy, HostCopyOptions options, int64_t moved_bytes,
                      int64_t written_bytes);

void copy_long_cells(const CellCopy& copy);
// These two return false, having done nothing, for a copy that does not suit them.
bool try_copy_transposed(const CellCopy& copy);
bool try_copy_shuffled(const CellCopy& copy);
// Any copy, a line at a time: in tiles and on threads, or in plain loops with nothing to set up.
class Lines;
void copy_scattered(const Lines& lines);
void copy_in_loops(const Lines& lines);

// memcpy, unless that would be slow: for a few KiB and more it uses a string instruction, which on
// some processors runs at a twentieth of its speed between addresses that are aligned differently.
// On the others, that instruction is 1.4 times as fast as any loop within the cache.
inline void copy_run(char* dst, const char* src, int64_t bytes) {
  const uintptr_t apart = reinterpret_cast<uintptr_t>(dst) - reinterpret_cast<uintptr_t>(src);
  if (bytes >= 2048 && apart % 32 != 0 && has_slow_unaligned_string_moves()) {
    if (const VectorKernels* kernels = vector_kernels()) return kernels->copy(dst, src, bytes);
  }
  std::memcpy(dst, src, bytes);
}

// Touches no byte outside the cells.
void copy_cells(char* dst, const char* src, Axis along, int64_t cell);

}  // namespace usm::hostcopy

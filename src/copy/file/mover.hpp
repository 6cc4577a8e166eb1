// Moves elements between a file and host memory, on one thread.
#pragma once

#include <vector>

#include "base/open_file.hpp"
#include "copy/file/window.hpp"
#include "copy/host/host_copy.hpp"
#include "layout/conversion.hpp"

namespace usm {

// As much of a copy as one thread takes at a time. No extent is 0.
struct FilePiece {
  const OpenFile* file;
  int64_t position;  // of element zero, to which the plan's offset is added
  char* memory;      // the same
  ConversionPlan plan;
  int64_t element;               // without a conversion
  const Conversion* conversion;  // or null
  int64_t most_gap;              // to read through; none is ever written
  int64_t exact_from = 0;        // from this position on, the kernel is kept from reading ahead
};

// Gathers pieces, so that neighbours in a file share a system call. Long runs go straight to or
// from their memory. The rest passes through the thread's scratch, where its layout and type
// change, so only one mover on a thread may hold pieces at a time.
class FileMover {
 public:
  enum class Direction : uint8_t { read, write };

  // With `device_is_next`, the memory is a buffer that a device reads or writes afterwards.
  FileMover(Direction direction, Stores stores, bool device_is_next = false);

  // May do the work, or leave it to finish().
  void add(const FilePiece& piece);
  void finish();

 private:
  // Ranges from `first` up to the next call's, which are neighbours in the file.
  struct Call {
    const OpenFile* file;
    int64_t position;
    int64_t end;
    size_t first;
    bool is_exact;
  };
  // A piece with its file side in scratch.
  struct Step {
    FilePiece piece;
    char* scratch;
  };

  bool add_in_place(const FilePiece& piece, const FileWindow& window);
  void add_in_parts(const FilePiece& piece, const FileWindow& window);
  void add_through_scratch(const FilePiece& piece, const FileWindow& window);
  void add_runs(const FilePiece& piece, const FileWindow& window, size_t inner, int64_t run_bytes,
                char* memory, const Axes& axes);
  void add_run(const FilePiece& piece, int64_t position, ByteRange range, int64_t most_gap);
  void make_calls();
  void announce_calls_from(size_t index) const;
  void take_step(const Step& step) const;

  const bool reads_;
  int64_t Axis::*const file_side_;
  int64_t Axis::*const memory_side_;
  const Stores stores_;
  const bool device_is_next_;

  std::vector<Call> calls_;
  std::vector<ByteRange> ranges_;
  std::vector<Step> steps_;  // which wait for their reads
  std::vector<std::span<const char>> released_;
  int64_t scratch_used_ = 0;
};

}  // namespace usm

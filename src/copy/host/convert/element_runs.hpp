// Where the elements of one side lie, when they are numbered in the order of a plan's axes.
#pragma once

#include "copy/host/tiles.hpp"

namespace usm::hostcopy {

// Runs of adjacent elements, all as long as one another.
class ElementRuns {
 public:
  ElementRuns(const Axes& axes, int64_t Axis::*stride, int64_t itemsize);

  int64_t length() const { return length_; }
  bool is_one_run() const { return runs_.empty(); }
  // The elements from `index` to the end of its run.
  int64_t left_at(int64_t index) const {
    return length_ - (is_one_run() ? index : index % length_);
  }
  int64_t offset_of(int64_t index) const;

  // Both move elements from `index` on, between an array at `base` and a packed buffer.
  void gather(char* packed, const char* base, int64_t index, int64_t count) const;
  void scatter(char* base, const char* packed, int64_t index, int64_t count) const;

 private:
  // Calls move(offset, packed offset, number of pieces, their bytes).
  template <class Move>
  void for_each_piece(int64_t index, int64_t count, Move move) const;
  int64_t run_stride() const { return is_one_run() ? 0 : runs_.back().dst_stride; }

  Axes runs_;  // only dst_stride is used, for either side
  int64_t itemsize_;
  int64_t length_ = 1;
};

}  // namespace usm::hostcopy

#include "copy/host/convert/element_runs.hpp"

namespace usm::hostcopy {

ElementRuns::ElementRuns(const Axes& axes, int64_t Axis::*stride, int64_t itemsize)
    : itemsize_(itemsize) {
  for (const Axis& both : axes) {
    Axis axis{both.extent, both.*stride, 0};
    if (!runs_.empty() && continues(runs_.back(), axis)) {
      axis.extent *= runs_.back().extent;
      runs_.pop_back();
    }
    runs_.push_back(axis);
  }
  if (!runs_.empty() && runs_.back().dst_stride == itemsize) {
    length_ = runs_.back().extent;
    runs_.pop_back();
  }
}

int64_t ElementRuns::offset_of(int64_t index) const {
  if (is_one_run()) return index * itemsize_;
  int64_t offset = index % length_ * itemsize_;
  index /= length_;
  for (size_t level = runs_.size() - 1; level > 0; index /= runs_[level--].extent) {
    offset += index % runs_[level].extent * runs_[level].dst_stride;
  }
  return offset + index * runs_[0].dst_stride;
}

template <class Move>
void ElementRuns::for_each_piece(int64_t index, int64_t count, Move move) const {
  OffsetCursor cursor(runs_, &Axis::dst_stride);
  cursor.seek(index / length_);
  int64_t within = index % length_;
  for (int64_t done = 0; done < count; within = 0) {
    const int64_t length = std::min(length_ - within, count - done);
    const int64_t pieces = length < length_ ? 1 : std::min(cursor.run(), (count - done) / length);
    move(cursor.offset() + within * itemsize_, done * itemsize_, pieces, length * itemsize_);
    cursor.advance(pieces);
    done += pieces * length;
  }
}

void ElementRuns::gather(char* packed, const char* base, int64_t index, int64_t count) const {
  for_each_piece(index, count, [&](int64_t offset, int64_t at, int64_t pieces, int64_t bytes) {
    copy_cells(packed + at, base + offset, {pieces, bytes, run_stride()}, bytes);
  });
}

void ElementRuns::scatter(char* base, const char* packed, int64_t index, int64_t count) const {
  for_each_piece(index, count, [&](int64_t offset, int64_t at, int64_t pieces, int64_t bytes) {
    copy_cells(base + offset, packed + at, {pieces, run_stride(), bytes}, bytes);
  });
}

}  // namespace usm::hostcopy

#include "copy/file/mover.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "copy/host/cache_lines.hpp"
#include "copy/host/host_convert.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

constexpr int64_t file_scratch_bytes = int64_t{1} << 20;
// What is read should still be in the core's own cache when it is used.
constexpr int64_t warm_scratch_bytes = int64_t{256} << 10;
// The kernel copies shorter runs slower than they pass through scratch.
constexpr int64_t least_run_in_place = 1024;
constexpr int64_t least_announced_bytes = int64_t{64} << 10;

struct FileScratch {
  alignas(4096) char bytes[file_scratch_bytes];
  char gap[widest_read_gap];
};

FileScratch& file_scratch() {
  thread_local const auto scratch = std::make_unique_for_overwrite<FileScratch>();
  return *scratch;
}

// The kernel goes on reading ahead as long as it is ahead of what has been announced. So the first
// read of a stretch's end announces all of it.
void announce_end_of_stretch(const FilePiece& piece) {
  const int descriptor = piece.file->descriptor();
  const ByteRange last{file_scratch().gap, 1};
  const int64_t end = piece.exact_from + furthest_read_ahead;
  if (read_cached_ranges(descriptor, {&last, 1}, end - 1) == 1) return;
  announce_read(descriptor, piece.exact_from, furthest_read_ahead);
}

}  // namespace

FileMover::FileMover(Direction direction, Stores stores, bool device_is_next)
    : reads_(direction == Direction::read),
      file_side_(reads_ ? &Axis::src_stride : &Axis::dst_stride),
      memory_side_(reads_ ? &Axis::dst_stride : &Axis::src_stride),
      stores_(stores),
      device_is_next_(device_is_next) {}

void FileMover::add(const FilePiece& piece) {
  const Conversion* conversion = piece.conversion;
  const int64_t element =
      conversion ? (reads_ ? conversion->from : conversion->to).itemsize() : piece.element;
  const FileWindow window(piece.plan.axes, file_side_, element, reads_ ? piece.most_gap : 0);
  if (add_in_place(piece, window)) return;
  if (window.runs > file_scratch_bytes / window.run_bytes) return add_in_parts(piece, window);
  add_through_scratch(piece, window);
}

bool FileMover::add_in_place(const FilePiece& piece, const FileWindow& window) {
  const Axes& axes = piece.plan.axes;
  const auto repeats = [&](const Axis& axis) { return axis.extent > 1 && axis.*file_side_ == 0; };
  if (piece.conversion || std::ranges::any_of(axes, repeats)) return false;
  size_t alike = 0;
  int64_t run_bytes = piece.element;
  for (; alike < window.inner; ++alike) {
    const Axis& axis = axes[window.order[alike]];
    if (axis.dst_stride != axis.src_stride || std::abs(axis.dst_stride) != run_bytes) break;
    run_bytes *= axis.extent;
  }
  if (alike < window.inner && run_bytes < least_run_in_place) return false;
  char* memory = piece.memory + (reads_ ? piece.plan.dst_offset : piece.plan.src_offset);
  add_runs(piece, window, alike, run_bytes, memory, axes);
  if (device_is_next_) {
    released_.push_back(
        dense_bytes({CopyMethod::gather, piece.element, axes}, memory_side_, memory));
  }
  return true;
}

// Along the file's slowest axis, so that no byte is read twice.
void FileMover::add_in_parts(const FilePiece& piece, const FileWindow& window) {
  const int64_t index = window.order.back();
  const Axis whole = piece.plan.axes[index];
  const int64_t each = window.runs == 1 ? std::abs(whole.*file_side_)
                                        : window.runs / whole.extent * window.run_bytes;
  const int64_t length =
      std::clamp<int64_t>(warm_scratch_bytes / each, 1, divide_up(whole.extent, 2));
  FilePiece part = piece;
  for (int64_t start = 0; start < whole.extent; start += length) {
    part.plan.axes[index].extent = std::min(length, whole.extent - start);
    add(part);
    part.plan.dst_offset += length * whole.dst_stride;
    part.plan.src_offset += length * whole.src_stride;
    if (index == part.plan.varying_axis) {
      part.plan.first_coefficient += length * part.plan.coefficient_step;
    }
  }
}

// Scratch holds each run as the file does, and the runs side by side in the file's order.
void FileMover::add_through_scratch(const FilePiece& piece, const FileWindow& window) {
  if (scratch_used_ != 0 && scratch_used_ + window.bytes() > warm_scratch_bytes) finish();
  Step step{piece, file_scratch().bytes + scratch_used_};
  scratch_used_ += round_up(window.bytes(), 64);
  (reads_ ? step.piece.plan.src_offset : step.piece.plan.dst_offset) = 0;
  Axes to_scratch = piece.plan.axes;
  int64_t pitch = window.run_bytes;
  for (size_t rank = 0; rank < window.order.size(); ++rank) {
    Axis& axis = step.piece.plan.axes[window.order[rank]];
    int64_t& stride = axis.*file_side_;
    if (rank >= window.inner) {
      stride = stride < 0 ? -pitch : pitch;
      pitch *= axis.extent;
    }
    if (stride < 0) step.scratch -= (axis.extent - 1) * stride;
    to_scratch[window.order[rank]].*memory_side_ = stride;
  }
  if (!reads_) take_step(step);
  add_runs(piece, window, window.inner, window.run_bytes, step.scratch, to_scratch);
  if (reads_) steps_.push_back(std::move(step));
}

// A run is made of the first `inner` axes. They are listed by rising position.
void FileMover::add_runs(const FilePiece& piece, const FileWindow& window, size_t inner,
                         int64_t run_bytes, char* memory, const Axes& axes) {
  int64_t position = piece.position + (reads_ ? piece.plan.src_offset : piece.plan.dst_offset);
  Axes outer;
  for (size_t rank = 0; rank < window.order.size(); ++rank) {
    Axis axis = axes[window.order[rank]];
    if (axis.*file_side_ < 0) {
      position += (axis.extent - 1) * axis.*file_side_;
      memory += (axis.extent - 1) * axis.*memory_side_;
      axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
    }
    if (rank >= inner) outer.push_back(axis);
  }
  Dims index(outer.size());
  for (int64_t most_gap = widest_read_gap;; most_gap = piece.most_gap) {
    add_run(piece, position, {memory, static_cast<size_t>(run_bytes)}, reads_ ? most_gap : 0);
    size_t rank = 0;
    for (; rank < outer.size() && ++index[rank] == outer[rank].extent; ++rank) {
      index[rank] = 0;
      position -= (outer[rank].extent - 1) * outer[rank].*file_side_;
      memory -= (outer[rank].extent - 1) * outer[rank].*memory_side_;
    }
    if (rank == outer.size()) return;
    position += outer[rank].*file_side_;
    memory += outer[rank].*memory_side_;
  }
}

void FileMover::add_run(const FilePiece& piece, int64_t position, ByteRange range,
                        int64_t most_gap) {
  if (ranges_.size() + 2 > most_byte_ranges) make_calls();
  const int64_t gap =
      calls_.empty() || calls_.back().file != piece.file ? -1 : position - calls_.back().end;
  if (gap < 0 || gap > most_gap) {
    calls_.push_back({piece.file, position, 0, ranges_.size(), false});
  } else if (gap > 0) {
    ranges_.push_back({file_scratch().gap, static_cast<size_t>(gap)});
  }
  calls_.back().end = position + static_cast<int64_t>(range.size);
  if (reads_ && calls_.back().end > piece.exact_from) {
    calls_.back().is_exact = true;
    if (piece.exact_from > 0 && position <= piece.exact_from) announce_end_of_stretch(piece);
  }
  if (gap == 0 && ranges_.back().start + ranges_.back().size == range.start) {
    ranges_.back().size += range.size;
  } else {
    ranges_.push_back(range);
  }
}

void FileMover::announce_calls_from(size_t index) const {
  for (const Call& call : std::span(calls_).subspan(index)) {
    if (!call.is_exact) continue;
    announce_read(call.file->descriptor(), call.position, call.end - call.position);
  }
}

// Reads that are announced together also reach the disk together. That would slow short reads of a
// cached file down, so those wait until one misses the cache.
void FileMover::make_calls() {
  bool has_announced = false;
  for (size_t index = 0; index < calls_.size(); ++index) {
    const Call& call = calls_[index];
    const size_t end = index + 1 < calls_.size() ? calls_[index + 1].first : ranges_.size();
    const auto ranges = std::span(ranges_).subspan(call.first, end - call.first);
    if (call.is_exact && !has_announced) {
      const int64_t bytes = call.end - call.position;
      if (bytes < least_announced_bytes &&
          read_cached_ranges(call.file->descriptor(), ranges, call.position) == bytes) {
        continue;
      }
      announce_calls_from(index);
      has_announced = true;
    }
    reads_ ? call.file->read(ranges, call.position) : call.file->write(ranges, call.position);
  }
  calls_.clear();
  ranges_.clear();
}

void FileMover::take_step(const Step& step) const {
  const FilePiece& piece = step.piece;
  const ConversionPlan& plan = piece.plan;
  char* dst = reads_ ? piece.memory : step.scratch;
  const char* src = reads_ ? step.scratch : piece.memory;
  const Stores stores = !reads_ ? Stores::cached : device_is_next_ ? Stores::streaming : stores_;
  if (piece.conversion) {
    host_convert(plan, *piece.conversion, dst, src, {1, stores});
  } else {
    host_copy(plan_copy({plan.axes, piece.element}), dst + plan.dst_offset, src + plan.src_offset,
              {1, stores});
  }
  if (reads_ || !device_is_next_) return;
  const int64_t element = piece.conversion ? piece.conversion->from.itemsize() : piece.element;
  release_lines(
      dense_bytes({CopyMethod::gather, element, plan.axes}, memory_side_, src + plan.src_offset));
}

void FileMover::finish() {
  make_calls();
  for (const Step& step : steps_) take_step(step);
  for (const std::span<const char> bytes : released_) release_lines(bytes);
  steps_.clear();
  released_.clear();
  scratch_used_ = 0;
}

}  // namespace usm

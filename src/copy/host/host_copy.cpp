#include "copy/host/host_copy.hpp"

#include <algorithm>
#include <cstring>

#include "base/workers.hpp"
#include "copy/host/lines.hpp"
#include "copy/host/tiles.hpp"

namespace usm {
namespace hostcopy {
namespace {

// Below these, setting up tiles costs more than it saves.
constexpr int64_t fewest_tiled_cells = 1024;
constexpr int64_t least_tiled_line_bytes = 24 << 10;
constexpr int64_t least_tiled_line_cells = 32;
constexpr int64_t least_streamed_bytes = 4 << 10;
// A thread's share must outlast the time that it takes to wake.
constexpr int64_t least_bytes_per_thread = 512 << 10;
// More than these add nothing to what one socket's memory delivers.
constexpr int most_chosen_threads = 16;
// An output of this size, with its source, would push everything else out of a shared cache.
constexpr int64_t large_output_bytes = 8 << 20;
constexpr int64_t large_lined_bytes = 12 << 20;
// With no source to speak of, the output has the cache to itself.
constexpr int64_t large_filled_bytes = 24 << 20;
// Short scattered stores wait for their lines, so they gain from streaming once they leave L2.
constexpr int64_t large_relaid_bytes = 3 << 20;

// True if the bytes are too few to share among threads or to stream.
bool is_plain(int64_t nbytes, HostCopyOptions options) {
  return nbytes <
         (options.stores == Stores::streaming ? least_streamed_bytes : 2 * least_bytes_per_thread);
}

void fill_piece(const CellCopy& fill, char* dst, uint8_t value, int64_t bytes) {
  const int64_t head = bytes_to_line(dst);
  if (!fill.streaming || bytes < head + line_bytes) {
    std::memset(dst, value, bytes);
    return;
  }
  const int64_t tail = (bytes - head) % line_bytes;
  std::memset(dst, value, head);
  fill.kernels->stream_fill(dst + head, value, bytes - head - tail);
  std::memset(dst + bytes - tail, value, tail);
}

void run_fill(char* dst, uint8_t value, int64_t nbytes, HostCopyOptions options) {
  CellCopy fill{dst, nullptr, nbytes, {}, nbytes};
  choose_resources(fill, options, nbytes, nbytes);
  Tiling tiling;
  tiling.columns = nbytes;
  tiling.tile_columns = fill.threads == 1 ? nbytes : 256 << 10;
  tiling.column_shift = fill.threads == 1 ? 0 : bytes_into_line(dst);
  walk_tiles(fill, tiling, [&](TileWalk& walk) {
    while (walk.next()) fill_piece(fill, dst + walk.tile().column, value, walk.tile().columns);
    if (fill.streaming) fill.kernels->fence();
  });
}

// Whether the source's columns fall in so few sets of the cache that they push one another out.
bool has_crowded_columns(const Axis& along) {
  return along.src_stride % 512 == 0 && along.extent > 32;
}

// The other engines pass each byte through a buffer. That hides the latency of memory, but within
// the cache it pays only where a vector holds many cells.
bool is_quickest_in_lines(const Lines& lines, HostCopyOptions options) {
  const CellCopy& copy = lines.copy();
  if (options.stores != Stores::by_size) return !copy.streaming && lines.is_vectorised();
  const Axis along = copy.axes.back();
  // Lines that read in order, or a whole lane at a time, gain little from the other engines.
  const bool keeps_up = std::abs(along.src_stride) <= 2 * line_bytes || copy.cell >= lane_bytes;
  if (copy.streaming && !(keeps_up && copy.nbytes < large_lined_bytes)) return false;
  if (lines.is_vectorised()) return true;
  const int64_t least_cell = along.dst_stride == copy.cell ? 4 : 8;
  return copy.cell >= least_cell && (along.src_stride == 0 || !has_crowded_columns(along));
}

bool is_fill_of_bytes(const CellCopy& copy) {
  return copy.cell == 1 && copy.axes.size() == 1 && copy.axes[0].dst_stride == 1 &&
         copy.axes[0].src_stride == 0;
}

void run_cell_copy(CellCopy& copy, HostCopyOptions options) {
  const bool is_small = is_plain(copy.nbytes, options);
  if (copy.axes.empty() && is_small) return copy_run(copy.dst, copy.src, copy.cell);
  if (is_fill_of_bytes(copy)) return host_fill_bytes(copy.dst, *copy.src, copy.nbytes, options);
  choose_resources(copy, options, copy.nbytes, copy.nbytes);
  const bool has_few_cells = is_small && copy.nbytes < fewest_tiled_cells * copy.cell;
  if (copy.cell >= long_cell_bytes && !has_few_cells) return copy_long_cells(copy);
  const Lines lines(copy);
  if (is_small && copy.nbytes < fewest_tiled_cells * std::max<int64_t>(lines.copy().cell, 2)) {
    return copy_in_loops(lines);
  }
  if (is_quickest_in_lines(lines, options)) {
    const bool gains_from_tiles = copy.nbytes >= least_tiled_line_bytes &&
                                  lines.copy().axes.back().extent >= least_tiled_line_cells;
    return gains_from_tiles || copy.threads > 1 ? copy_scattered(lines) : copy_in_loops(lines);
  }
  if (copy.kernels != nullptr && (try_copy_transposed(copy) || try_copy_shuffled(copy))) return;
  copy_scattered(lines);
}

}  // namespace

void choose_resources(CellCopy& copy, HostCopyOptions options, int64_t moved_bytes,
                      int64_t written_bytes) {
  copy.kernels = vector_kernels();
  const bool repeats = !copy.src || (!copy.axes.empty() && copy.axes.back().src_stride == 0);
  const int64_t large = repeats                        ? large_filled_bytes
                        : copy.cell >= long_cell_bytes ? large_output_bytes
                                                       : large_relaid_bytes;
  copy.streaming = copy.kernels != nullptr &&
                   (options.stores == Stores::by_size ? written_bytes >= large
                                                      : options.stores == Stores::streaming);
  const int64_t most = options.threads > 0 ? options.threads : most_chosen_threads;
  const int64_t useful = std::min(most, moved_bytes / least_bytes_per_thread);
  if (useful > 1) copy.threads = static_cast<int>(std::min<int64_t>(useful, thread_count()));
}

}  // namespace hostcopy

void host_copy(const CopyPlan& plan, void* dst, const void* src, HostCopyOptions options) {
  if (plan.method == CopyMethod::nothing) return;
  hostcopy::CellCopy copy{static_cast<char*>(dst) + plan.dst_offset,
                          static_cast<const char*>(src) + plan.src_offset, plan.element, plan.axes,
                          plan.nbytes()};
  copy.grow_cell();
  hostcopy::run_cell_copy(copy, options);
}

void host_copy_bytes(void* dst, const void* src, size_t size, HostCopyOptions options) {
  const auto nbytes = static_cast<int64_t>(size);
  if (hostcopy::is_plain(nbytes, options)) {
    if (size != 0)
      hostcopy::copy_run(static_cast<char*>(dst), static_cast<const char*>(src), nbytes);
    return;
  }
  hostcopy::CellCopy copy{
      static_cast<char*>(dst), static_cast<const char*>(src), nbytes, {}, nbytes};
  hostcopy::run_cell_copy(copy, options);
}

void host_fill_bytes(void* dst, uint8_t value, size_t size, HostCopyOptions options) {
  const auto nbytes = static_cast<int64_t>(size);
  if (!hostcopy::is_plain(nbytes, options)) {
    hostcopy::run_fill(static_cast<char*>(dst), value, nbytes, options);
  } else if (size != 0) {
    std::memset(dst, value, size);
  }
}

const char* host_copy_isa() {
  const hostcopy::VectorKernels* kernels = hostcopy::vector_kernels();
  return kernels != nullptr ? kernels->name : "scalar";
}

}  // namespace usm

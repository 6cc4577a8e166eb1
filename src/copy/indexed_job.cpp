#include "copy/indexed_job.hpp"

#include <algorithm>
#include <atomic>

#include "base/blocking.hpp"
#include "base/workers.hpp"
#include "copy/host/prefault.hpp"
#include "copy/staging/indexed_piece.hpp"
#include "copy/staging/pipeline.hpp"
#include "copy/staging/tuning.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

// Work is counted in bytes, and a short run as the whole cache line that is fetched for it.
constexpr int64_t least_run_work = 64;
constexpr int64_t indexed_piece_work = 256 << 10;
constexpr int64_t least_indexed_work_per_thread = 256 << 10;
constexpr int64_t most_indexing_threads = 16;

}  // namespace

void run_indexed_on_host(const IndexedEnd& rows, const CopyPlan& plan,
                         const std::optional<Converting>& converting, char* dst, const char* src) {
  const Indexing& indexing = rows.indexing;
  const Conversion* conversion = converting ? &converting->conversion : nullptr;
  const CoefficientWalk walk = converting ? converting->walk : CoefficientWalk{};
  const int64_t written_element = conversion ? conversion->to.itemsize() : plan.element;
  const Stores stores =
      count_of(plan.axes) * written_element >= staging_tuning::least_streamed_bytes
          ? Stores::streaming
          : Stores::cached;
  const auto move = [&](const ConversionPlan& piece) {
    move_indexed_piece(rows, {piece, plan.element, conversion, dst, src}, stores,
                       [&](const HostPiece& plain) { move_host_piece(plain, stores); });
  };
  const int64_t table_element =
      !conversion || indexing.is_of_destination() ? written_element : conversion->from.itemsize();
  const int64_t slowness =
      divide_up(least_run_work, contiguous_in_table(indexing, plan.axes, table_element));
  const int64_t work = plan.nbytes() * slowness;
  if (work < 2 * least_indexed_work_per_thread) {
    return move(walk.over(plan.axes, plan.dst_offset, plan.src_offset));
  }

  const Blocking blocking;
  if (!indexing.is_of_destination()) {
    prefault(dense_bytes({plan.method, written_element, plan.axes}, &Axis::dst_stride,
                         dst + plan.dst_offset));
  }
  // Where rows interleave, pieces with a few lines of each of many rows would share none of them.
  const Chunks pieces(plan, other_side(indexing.side), indexed_piece_work / slowness, false,
                      indexing.has_separate_rows ? Chunks::usual_minor_bytes : plan.element);
  const auto threads = static_cast<int>(std::min<int64_t>(
      {work / least_indexed_work_per_thread, most_indexing_threads, thread_count()}));
  constexpr int64_t pieces_in_round = uninterrupted_bytes / indexed_piece_work;
  for (int64_t first = 0; first < pieces.count(); first += pieces_in_round) {
    if (first != 0) check_interrupt();
    const int64_t end = std::min(first + pieces_in_round, pieces.count());
    std::atomic<int64_t> next{first};
    run_parallel(threads, [&](int) {
      for (int64_t index = next++; index < end; index = next++) {
        move(pieces.conversion_plan(index, walk));
      }
    });
  }
}

}  // namespace usm

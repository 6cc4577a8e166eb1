#include "copy/file_job.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "base/blocking.hpp"
#include "base/workers.hpp"
#include "copy/file/mover.hpp"
#include "copy/file_shares.hpp"
#include "copy/host/prefault.hpp"
#include "copy/row_indices.hpp"
#include "copy/staging/indexed_piece.hpp"
#include "copy/staging/tuning.hpp"
#include "layout/axes.hpp"
#include "memory/file.hpp"
#include "os/paging.hpp"

namespace usm {
namespace {

using FileClock = std::chrono::steady_clock;
using staging_tuning::kib;
using staging_tuning::mib;

// Between two looks for Ctrl-C. A disk's speed is not known, so this is a time and not a size.
constexpr std::chrono::milliseconds file_round_time{100};
// As much as a thread's scratch holds.
constexpr int64_t file_share_bytes = mib;
constexpr int64_t least_staged_round_bytes = 128 * mib;
constexpr int64_t least_file_bytes_per_thread = 256 * kib;
constexpr int most_file_threads = 16;
constexpr int most_writing_threads = 4;

// Rows that indices choose may lie any distance apart.
Axes axes_in_file(const StagedMove& move, Side side) {
  Axes axes = move.plan.axes;
  const IndexedEnd* rows = move.rows_on(side);
  for (Axis& axis : axes) {
    if (rows && rows->indexing.crosses_positions(axis)) axis.*side = INT64_MAX / 2;
  }
  return axes;
}

// For the side that is a file, and the source if both are.
FilePiece piece_of(const StagedMove& move) {
  const CopyPlan& plan = move.plan;
  const bool reads = move.files.source != nullptr;
  const CoefficientWalk walk = move.converting ? move.converting->walk : CoefficientWalk{};
  return {reads ? move.files.source : move.files.sink,
          static_cast<int64_t>((reads ? move.src : move.dst).offset),
          static_cast<char*>((reads ? move.dst : move.src).pointer),
          walk.over(plan.axes, plan.dst_offset, plan.src_offset),
          plan.element,
          move.converting ? &move.converting->conversion : nullptr,
          move.files.most_gap,
          move.files.exact_from};
}

// One thread's work on moves that need no staging.
class FileWorker {
 public:
  explicit FileWorker(Stores stores) : stores_(stores) {}

  void move(std::span<const StagedMove> parts) {
    FileMover reader(FileMover::Direction::read, stores_);
    for (const StagedMove& part : parts) {
      if (!part.files.sink) add_file_piece(reader, piece_of(part), part.rows);
    }
    reader.finish();
    FileMover writer(FileMover::Direction::write, stores_);
    for (const StagedMove& part : parts) {
      if (!part.files.source) add_file_piece(writer, piece_of(part), part.rows);
    }
    writer.finish();
    for (const StagedMove& part : parts) {
      if (part.files.source && part.files.sink) move_between_files(part);
    }
  }

 private:
  // The elements wait in the destination's type and order.
  void move_between_files(const StagedMove& part) {
    if (!between_) between_ = std::make_unique_for_overwrite<char[]>(file_share_bytes);
    const CopyShape shape{part.plan.axes, element_in(part, &Axis::dst_stride)};
    const Packing packing = pack_like(shape, &Axis::dst_stride, true);
    FilePiece reading = piece_of(part);
    reading.memory = between_.get() + packing.offset;
    reading.plan.axes = with_packed(shape, &Axis::dst_stride, packing).axes;
    reading.plan.dst_offset = 0;
    FileMover reader(FileMover::Direction::read, Stores::cached);
    reader.add(reading);
    reader.finish();
    FileMover writer(FileMover::Direction::write, Stores::cached);
    writer.add({part.files.sink,
                static_cast<int64_t>(part.dst.offset) + part.plan.dst_offset,
                reading.memory,
                {with_packed(shape, &Axis::src_stride, packing).axes},
                shape.itemsize,
                nullptr,
                0});
    writer.finish();
  }

  const Stores stores_;
  std::unique_ptr<char[]> between_;
};

// Writes to one file take turns in the kernel, so more threads help only with other work.
int most_threads_for(const StagedMove& move) {
  if (!move.files.sink) return most_file_threads;
  const bool only_writes =
      !move.files.source && !move.converting && move.plan.method == CopyMethod::run;
  return only_writes ? 1 : most_writing_threads;
}

// A thread then has whole pages of the destination to itself, and fills each just after the kernel
// has cleared it.
bool is_read_as_one_run(const StagedMove& move) {
  return !move.files.sink && move.plan.method == CopyMethod::run;
}

void run_files_on_host(std::span<const StagedMove> moves) {
  int64_t bytes = 0;
  int64_t cost = 0;
  int most_threads = 1;
  int64_t least_share = least_file_bytes_per_thread;
  int64_t most_share = huge_page_bytes;
  for (const StagedMove& move : moves) {
    bytes += move.plan.nbytes();
    cost += cost_of(move);
    most_threads = std::max(most_threads, most_threads_for(move));
    if (is_read_as_one_run(move)) continue;
    most_share = file_share_bytes;
    if (move.files.sink) continue;
    // A share of a transpose has many rows of the file, so a small one means short reads.
    if (move.plan.method == CopyMethod::transpose) least_share = file_share_bytes;
    const CopyPlan written{move.plan.method, element_in(move, &Axis::dst_stride), move.plan.axes};
    prefault(dense_bytes(written, &Axis::dst_stride,
                         static_cast<char*>(move.dst.pointer) + move.plan.dst_offset));
  }
  const auto threads = static_cast<int>(
      std::clamp<int64_t>(cost / least_share, 1, std::min(most_threads, thread_count())));
  const int64_t share = std::clamp(cost / threads / 2, least_share, most_share);
  FileShares shares(moves, share);
  ShortLock lock;
  std::atomic<bool> has_failed{false};
  while (true) {
    const auto end = FileClock::now() + file_round_time;
    run_parallel(threads, [&](int) {
      FileWorker worker(bytes >= staging_tuning::least_streamed_bytes ? Stores::streaming
                                                                      : Stores::cached);
      std::vector<StagedMove> parts;
      try {
        do {
          std::unique_lock guard(lock);
          shares.take(share, parts);
          guard.unlock();
          worker.move(parts);
        } while (!parts.empty() && !has_failed && FileClock::now() < end);
      } catch (const std::exception&) {
        has_failed = true;
        throw;
      }
    });
    if (shares.is_finished()) return;
    check_interrupt();
  }
}

// Rounds grow while they are quick, since the link is idle between two of them.
void run_files_staged(const StagedCopy& whole) {
  FileShares shares(whole.moves, least_staged_round_bytes);
  StagedCopy round{whole.sink, whole.source, {}};
  for (int64_t cost = least_staged_round_bytes;;) {
    const auto start = FileClock::now();
    shares.take(cost, round.moves);
    run_staged(round);
    if (shares.is_finished()) return;
    const auto rounds = file_round_time / (FileClock::now() - start + FileClock::duration(1));
    cost = rounds == 0 ? cost / 2 : cost * std::min<int64_t>(rounds, 8);
    cost = std::clamp(cost, least_staged_round_bytes, 2 * uninterrupted_bytes);
    check_interrupt();
  }
}

}  // namespace

const OpenFile* FileJob::keep_open(const End& end) {
  if (end.kind != EndKind::file) return nullptr;
  const Ref<OpenFile> file = file_of(*end.memory).opened();
  return files_.try_emplace(file->descriptor(), file).first->second.get();
}

void FileJob::add(const Move& move, Engine engine) {
  StagedMove added{move.plan, move.dst.address, move.src.address, move.converting, rows_of(move)};
  MoveFiles& files = added.files = {keep_open(move.dst), keep_open(move.src)};
  if (files.sink) files.sink->check_writing();
  for (const Side side : {&Axis::dst_stride, &Axis::src_stride}) {
    const bool reads = side == &Axis::src_stride;
    if ((reads ? files.source : files.sink) == nullptr) continue;
    const FileWindow window(axes_in_file(added, side), side, element_in(added, side),
                            reads ? widest_read_gap : 0);
    files.most_gap = window.widest_gap;
    files.slowness = std::max(files.slowness, cost_of(window) / move.plan.nbytes());
  }
  const auto staging_for = [&](const End& end) -> Staging* {
    if (engine != Engine::staging || end.kind != EndKind::device) return nullptr;
    return &staging_of(end.memory->allocation->context(), end.memory->allocation->device());
  };
  Staging* sink = staging_for(move.dst);
  Staging* source = staging_for(move.src);
  auto group = std::ranges::find_if(groups_, [&](const StagedCopy& known) {
    return known.sink == sink && known.source == source;
  });
  if (group == groups_.end()) group = groups_.insert(group, {sink, source, {}});
  group->add(std::move(added));
}

void FileJob::run() const {
  for (const StagedCopy& group : groups_) {
    group.sink || group.source ? run_files_staged(group) : run_files_on_host(group.moves);
  }
}

}  // namespace usm

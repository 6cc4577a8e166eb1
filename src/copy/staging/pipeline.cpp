#include "copy/staging/pipeline.hpp"

#include <chrono>

#include "base/blocking.hpp"
#include "base/workers.hpp"
#include "copy/file/mover.hpp"
#include "copy/host/cache_lines.hpp"
#include "copy/host/host_convert.hpp"
#include "copy/host/host_copy.hpp"
#include "copy/host/prefault.hpp"
#include "copy/staging/conveyor.hpp"
#include "copy/staging/file_tuning.hpp"
#include "copy/staging/indexed_piece.hpp"
#include "copy/staging/tuning.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

// Counts the process's staged copies, which divide the threads among them.
class RunningCopy {
 public:
  RunningCopy() { ++count_; }
  ~RunningCopy() { --count_; }
  RunningCopy(const RunningCopy&) = delete;
  RunningCopy& operator=(const RunningCopy&) = delete;

  bool is_alone() const { return count_ == 1; }
  int share_of_threads() const { return static_cast<int>(divide_up(thread_count(), count_)); }

 private:
  struct Count : std::atomic<int> {
    Count() : std::atomic<int>(0) {}
  };
  std::atomic<int>& count_ = per_process<Count>();
};

bool is_behind_link(const Staging* staging) {
  return staging && staging->device.traits().wants_staging;
}

// The bytes that pass through buffers, or with `as_host_works`, the most that host threads touch
// on one side.
int64_t bytes_of(const StagedCopy& copy, bool as_host_works = false) {
  int64_t bytes = 0;
  for (const StagedMove& move : copy.moves) {
    const int64_t written =
        copy.sink || as_host_works ? move.element_on_host(&Axis::dst_stride) : 0;
    const int64_t read = copy.source || as_host_works ? move.element_on_host(&Axis::src_stride) : 0;
    bytes += count_of(move.plan.axes) * std::max(written, read);
  }
  return bytes;
}

int threads_for(const StagedCopy& copy) {
  const auto is_run = [](const StagedMove& move) {
    return move.plan.method == CopyMethod::run && !move.is_converted_by(Converter::host);
  };
  const bool is_plain_upload = !copy.source && std::ranges::all_of(copy.moves, is_run);
  return staging_tuning::threads(bytes_of(copy, true), is_plain_upload);
}

// Such rows have a loop of their own, which always streams.
bool has_short_rows(const StagedMove& move) {
  return move.rows && contiguous_in_table(move.rows->indexing, move.plan.axes, move.plan.element) <
                          least_lone_row_bytes;
}

staging_tuning::Pace pace_of(const StagedCopy& copy, int64_t bytes) {
  if (!copy.has_files() && copy.rows_on_host(copy.moves[0]) &&
      bytes >= staging_tuning::least_cached_upload_bytes) {
    return staging_tuning::pace_of_many_rows(bytes);
  }
  if (!copy.has_files()) {
    return {staging_tuning::sizes(bytes), staging_tuning::slots, threads_for(copy)};
  }
  int64_t cost = 0;
  for (const StagedMove& move : copy.moves) cost += move.plan.nbytes() * move.files.slowness;
  return staging_tuning::pace_with_file(bytes, std::max(cost, bytes), copy.sink == nullptr);
}

SideTraits traits_of(const Staging* staging, const StagedCopy& copy) {
  const auto is_worth = [](const StagedMove& move) { return is_worth_rearranging(move.plan); };
  return {staging != nullptr, is_behind_link(staging) &&
                                  std::ranges::any_of(copy.moves, is_worth) &&
                                  staging->has_kernels()};
}

class Pipeline {
 public:
  explicit Pipeline(const StagedCopy& copy)
      : copy_(copy),
        bytes_(bytes_of(copy)),
        pace_(pace_of(copy, bytes_)),
        cutter_(copy.moves, traits_of(copy.sink, copy), traits_of(copy.source, copy), pace_.sizes),
        stores_(is_behind_link(copy.sink) || bytes_ >= staging_tuning::least_streamed_bytes
                    ? Stores::streaming
                    : Stores::cached) {}

  // False if a device that was to convert is too full. Some of the copy may have been done.
  bool run() {
    if (!copy_.sink && !copy_.has_files()) prefault_destinations();
    while (run_stretch()) {
      if (cutter_.is_finished()) return true;
      check_interrupt();
    }
    return false;
  }

 private:
  void prefault_destinations() const {
    std::vector<std::span<char>> runs;
    for (const StagedMove& move : copy_.moves) {
      if (move.chain) {
        for (const RunChain::Link& link : move.chain->links()) {
          runs.emplace_back(link.host, link.bytes);
        }
        continue;
      }
      char* zero = static_cast<char*>(move.dst.pointer) + move.plan.dst_offset;
      const int64_t element = move.element_on_host(&Axis::dst_stride);
      prefault(dense_bytes({move.plan.method, element, move.plan.axes}, &Axis::dst_stride, zero));
    }
    prefault_all(std::move(runs));
  }

  bool some_convert_at(Converter place) const {
    return std::ranges::any_of(copy_.moves,
                               [&](const StagedMove& move) { return move.is_converted_by(place); });
  }

  // Buffers are held for one stretch, and not while a signal handler runs, which may copy too.
  bool run_stretch() {
    const auto loads = static_cast<size_t>(divide_up(bytes_, pace_.sizes.load_bytes));
    const Uninterruptible holding_buffers;
    const RunningCopy running;
    Sides sides(copy_.sink, copy_.source, std::min(loads, pace_.slots));
    if (some_convert_at(Converter::sink) && !sides.has_scratch(&Axis::dst_stride)) return false;
    if (some_convert_at(Converter::source) && !sides.has_scratch(&Axis::src_stride)) return false;
    const bool chooses_stores =
        is_behind_link(copy_.sink) && !copy_.source && !copy_.has_files() &&
        !has_short_rows(copy_.moves[0]) && !some_convert_at(Converter::host) &&
        bytes_ >= staging_tuning::least_cached_upload_bytes && can_demote_lines();
    if (chooses_stores) stores_ = copy_.sink->upload_stores.next();

    const size_t resting = sides.slots() == pace_.slots ? pace_.resting : 0;
    const auto copy_piece = [this](const Box& box, int64_t index, char* dst, const char* src) {
      if (copy_.rows_on_host(*box.move)) return copy_indexed_piece(box, index, dst, src);
      if (box.move->is_converted_by(Converter::host)) {
        return convert_on_host(box.pieces.conversion_plan(index, box.walk),
                               box.move->converting->conversion, dst, src);
      }
      const Chunk piece = box.pieces[index];
      copy_on_host(plan_copy(piece.shape), dst + piece.dst_offset, src + piece.src_offset);
    };
    const auto copy_part = [&](size_t slot, std::span<const Box> boxes, int64_t piece) {
      if (copy_.has_files()) return copy_file_part(sides, slot, boxes, piece, resting != 0);
      for (const Box& box : boxes) {
        if (box.move->chain) {
          copy_chain_piece(box, piece,
                           (copy_.sink ? sides.sink() : sides.source()).element_zero(slot, box));
          continue;
        }
        copy_piece(box, piece, sides.sink().element_zero(slot, box),
                   sides.source().element_zero(slot, box));
      }
    };
    // A little over, so that a round size does not leave a short stretch at its end.
    Conveyor conveyor(cutter_, sides.sink(), sides.source(), sides.slots(),
                      uninterrupted_bytes / 4 * 5, copy_part, resting);
    const auto start = std::chrono::steady_clock::now();
    bool was_alone = true;
    try {
      do {
        was_alone &= running.is_alone();
      } while (conveyor.take_turn(std::min(pace_.threads, running.share_of_threads()),
                                  pace_.turn_bytes));
      conveyor.finish();
    } catch (const std::exception&) {
      sides.abandon_work();
      throw;
    }
    if (chooses_stores && was_alone &&
        conveyor.cut_bytes() >= staging_tuning::least_cached_upload_bytes) {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      copy_.sink->upload_stores.record(stores_,
                                       static_cast<double>(conveyor.cut_bytes()) / time.count());
    }
    return true;
  }

  void copy_chain_piece(const Box& box, int64_t index, char* buffer) const {
    const Chunk piece = box.pieces[index];
    const auto zero = static_cast<int64_t>(box.dst.address.offset);
    const int64_t begin = zero + piece.dst_offset;
    const int64_t end = begin + count_of(piece.shape.axes) * piece.shape.itemsize;
    box.move->chain->for_each_link(begin, end, [&](const RunChain::Link& link) {
      char* packed = buffer + (link.start - zero);
      copy_on_host({CopyMethod::run, 1, {{link.bytes, 1, 1}}}, copy_.sink ? packed : link.host,
                   copy_.sink ? link.host : packed);
    });
  }

  void copy_indexed_piece(const Box& box, int64_t index, char* dst, const char* src) const {
    const StagedMove& move = *box.move;
    const bool converts = move.is_converted_by(Converter::host);
    const HostPiece piece{
        box.pieces.conversion_plan(index, converts ? box.walk : CoefficientWalk{}),
        box.pieces[index].shape.itemsize, converts ? &move.converting->conversion : nullptr, dst,
        src};
    const Stores stores = is_behind_link(copy_.sink) ? Stores::streaming : stores_;
    move_indexed_piece(*move.rows, piece, stores, [this](const HostPiece& plain) {
      plain.conversion ? convert_on_host(plain.plan, *plain.conversion, plain.dst, plain.src)
                       : copy_on_host(plain.plain_plan(), plain.dst, plain.src);
    });
  }

  void copy_file_part(Sides& sides, size_t slot, std::span<const Box> boxes, int64_t index,
                      bool rests) const {
    const bool reads = copy_.sink != nullptr;
    FileMover mover(reads ? FileMover::Direction::read : FileMover::Direction::write, stores_,
                    !rests && is_behind_link(reads ? copy_.sink : copy_.source));
    for (const Box& box : boxes) {
      const StagedMove& move = *box.move;
      const Chunk piece = box.pieces[index];
      const bool converts = move.is_converted_by(Converter::host);
      add_file_piece(
          mover,
          {reads ? move.files.source : move.files.sink,
           static_cast<int64_t>((reads ? box.src : box.dst).address.offset),
           (reads ? sides.sink() : sides.source()).element_zero(slot, box),
           converts ? box.pieces.conversion_plan(index, box.walk)
                    : CoefficientWalk().over(piece.shape.axes, piece.dst_offset, piece.src_offset),
           piece.shape.itemsize, converts ? &move.converting->conversion : nullptr,
           move.files.most_gap, move.files.exact_from},
          copy_.rows_on_host(move));
    }
    mover.finish();
  }

  void copy_on_host(const CopyPlan& plan, char* dst, const char* src) const {
    // Between two links, the stores are streaming ones, which leave nothing in the cache either.
    if (is_behind_link(copy_.source)) return copy_from_device_buffer(plan, dst, src, stores_);
    if (is_behind_link(copy_.sink)) return copy_to_device_buffer(plan, dst, src, stores_);
    host_copy(plan, dst, src, {1, stores_});
  }

  void convert_on_host(const ConversionPlan& plan, const Conversion& conversion, char* dst,
                       const char* src) const {
    host_convert(plan, conversion, dst, src,
                 {1, is_behind_link(copy_.sink) ? Stores::streaming : stores_});
    if (!is_behind_link(copy_.source)) return;
    release_lines(dense_bytes({CopyMethod::gather, conversion.from.itemsize(), plan.axes},
                              &Axis::src_stride, src + plan.src_offset));
  }

  const StagedCopy& copy_;
  const int64_t bytes_;
  const staging_tuning::Pace pace_;
  LoadCutter cutter_;
  Stores stores_;
};

}  // namespace

void StagedCopy::add(StagedMove move, int64_t together) {
  if (move.converting) {
    const Conversion& conversion = move.converting->conversion;
    const Converter preferred = preferred_converter(
        conversion, std::max(together, count_of(move.plan.axes)), sink != nullptr);
    const Staging* device = preferred == Converter::sink ? sink : source;
    if (preferred != Converter::host && !(rows_on_host(move) && move.has_interleaved_rows()) &&
        is_behind_link(device) && device->can_convert(conversion)) {
      move.converter = preferred;
    }
  }
  moves.push_back(std::move(move));
}

void StagedCopy::add_run(int64_t bytes, const Address& dst, const Address& src) {
  if (moves.empty() || !moves[0].chain) {
    StagedMove chained{{CopyMethod::run, 16, {{0, 16, 16}}}, {}, {}};
    chained.chain = std::make_shared<RunChain>();
    moves.insert(moves.begin(), std::move(chained));
  }
  StagedMove& move = moves[0];
  move.chain->add(bytes, sink ? dst : src, static_cast<char*>((sink ? src : dst).pointer));
  move.plan.axes[0].extent = move.chain->bytes() / move.plan.element;
}

void rouse_threads_for(const StagedCopy& copy) { rouse_workers(threads_for(copy)); }

void run_staged(const StagedCopy& copy) {
  if (Pipeline(copy).run()) return;
  StagedCopy by_host = copy;
  for (StagedMove& move : by_host.moves) move.converter = Converter::host;
  Pipeline(by_host).run();
}

}  // namespace usm

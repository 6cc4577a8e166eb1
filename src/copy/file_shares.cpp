#include "copy/file_shares.hpp"

#include <algorithm>
#include <utility>

#include "copy/file/window.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

// A part's description is about as large as a small tensor, and should stay in the cache.
constexpr size_t most_parts_taken = 2048;
// Between two files, short runs on either side would each be a system call.
constexpr int64_t least_run_between_files = 2048;

// The kernel's own reading ahead is the fastest way through a long stretch, but it runs on beyond
// the end. So it is left to do all but the end, and that too where little of the file follows.
std::vector<int64_t> limits_of_read_ahead(std::span<const StagedMove* const> moves) {
  std::vector<int64_t> limits(moves.size());
  const OpenFile* file = nullptr;
  int64_t file_end = 0;
  Extent stretch;
  size_t first = 0;
  const auto end_stretch = [&](size_t end) {
    const bool ends_file = file_end - stretch.end <= stretch.size() / 16;
    std::fill(limits.begin() + first, limits.begin() + end,
              ends_file ? INT64_MAX : stretch.end - furthest_read_ahead);
    first = end;
  };
  for (size_t index = 0; index < moves.size(); ++index) {
    const StagedMove& move = *moves[index];
    const int64_t element = element_in(move, &Axis::src_stride);
    const FileWindow window(move.plan.axes, &Axis::src_stride, element, widest_read_gap);
    if (!move.files.source || move.rows_on(&Axis::src_stride) ||
        (window.runs > 1 && window.run_bytes < furthest_read_ahead)) {
      end_stretch(index);
      first = index + 1;
      continue;
    }
    const Extent reach = reach_of(move.plan.axes, &Axis::src_stride, element);
    const int64_t zero = static_cast<int64_t>(move.src.offset) + move.plan.src_offset;
    const Extent read{zero + reach.begin, zero + reach.end};
    if (index != first && move.files.source == file && read.begin >= stretch.begin &&
        read.begin - stretch.end <= widest_read_gap) {
      stretch.end = std::max(stretch.end, read.end);
      continue;
    }
    end_stretch(index);
    stretch = read;
    if (std::exchange(file, move.files.source) != move.files.source) file_end = file->size();
  }
  end_stretch(moves.size());
  return limits;
}

}  // namespace

int64_t element_in(const StagedMove& move, Side side) {
  if (!move.converting) return move.plan.element;
  const Conversion& conversion = move.converting->conversion;
  return (side == &Axis::dst_stride ? conversion.to : conversion.from).itemsize();
}

FileShares::FileShares(std::span<const StagedMove> moves, int64_t part_cost)
    : part_cost_(part_cost) {
  for (const StagedMove& move : moves) moves_.push_back(&move);
  std::ranges::sort(moves_, {}, [](const StagedMove* move) {
    const Address& address = move->files.sink ? move->dst : move->src;
    return std::pair(reinterpret_cast<uintptr_t>(address.base), address.offset);
  });
  exact_from_ = limits_of_read_ahead(moves_);
}

void FileShares::take(int64_t cost, std::vector<StagedMove>& parts) {
  parts.clear();
  while (!is_finished() && parts.size() < most_parts_taken) {
    cost -= std::min(cost_of(*moves_[move_]), part_cost_);
    if (cost < 0 && !parts.empty()) return;
    parts.push_back(next_part());
  }
}

StagedMove FileShares::next_part() {
  StagedMove part = *moves_[move_];
  part.files.exact_from = exact_from_[move_];
  if (cost_of(part) <= part_cost_) {
    ++move_;
    return part;
  }
  const MoveFiles& files = part.files;
  if (chunk_ == 0) {
    chunks_.emplace(
        part.plan, files.leading_side(), part_cost_ / files.slowness, false,
        files.source && files.sink ? least_run_between_files : Chunks::usual_minor_bytes);
  }
  const Chunk chunk = (*chunks_)[chunk_];
  part.dst = be::advance(part.dst, chunk.dst_offset);
  part.src = be::advance(part.src, chunk.src_offset);
  if (part.converting) {
    CoefficientWalk& walk = part.converting->walk;
    walk = walk.from(chunks_->start_along(walk.axis, chunk_));
    part.plan = {part.plan.method, part.plan.element, chunk.shape.axes};
  } else {
    part.plan = plan_copy(chunk.shape);
  }
  if (++chunk_ == chunks_->count()) {
    chunk_ = 0;
    ++move_;
  }
  return part;
}

}  // namespace usm

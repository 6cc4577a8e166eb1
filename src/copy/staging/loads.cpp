#include "copy/staging/loads.hpp"

#include "layout/axes.hpp"

namespace usm {
namespace {

// Below this, the host changes a layout sooner than a kernel can be found and started.
constexpr int64_t least_rearranged_bytes = int64_t{256} << 10;
// Each box begins at an address that suits vectors, kernels and the link.
constexpr int64_t box_alignment = 256;
// A box's description takes far more room than a tiny array does.
constexpr size_t most_boxes_in_load = 256;

// Small boxes share a part, so that a thread seldom has to ask for more work.
void list_parts(Load& load, int64_t part_bytes) {
  bool is_last_open = false;
  for (size_t index = 0; index < load.boxes.size(); ++index) {
    const Box& box = load.boxes[index];
    const int64_t pieces = box.pieces.count();
    if (pieces == 1 && is_last_open &&
        box.start - load.boxes[load.parts.back().first].start < part_bytes) {
      ++load.parts.back().end;
      continue;
    }
    for (int64_t piece = 0; piece < pieces; ++piece)
      load.parts.push_back({index, index + 1, piece});
    is_last_open = pieces == 1;
  }
}

}  // namespace

bool is_worth_rearranging(const CopyPlan& plan) {
  return plan.method != CopyMethod::run && plan.nbytes() >= least_rearranged_bytes;
}

LoadCutter::LoadCutter(std::span<const StagedMove> moves, SideTraits sink, SideTraits source,
                       Sizes sizes)
    : moves_(moves), sink_(sink), source_(source), sizes_(sizes) {
  begin_move();
}

// A buffer holds a box in its own side's order, unless that side's device changes the layout.
void LoadCutter::begin_move() {
  if (is_finished()) return;
  const CopyPlan& plan = moves_[move_].plan;
  sink_rearranges_ = sink_.can_rearrange && is_worth_rearranging(plan);
  const bool source_rearranges =
      !sink_rearranges_ && source_.can_rearrange && is_worth_rearranging(plan);
  sink_order_ = sink_rearranges_ ? &Axis::src_stride : &Axis::dst_stride;
  source_order_ = source_rearranges ? &Axis::dst_stride : &Axis::src_stride;
  const Side lead = sink_.is_buffered && !source_rearranges ? sink_order_ : source_order_;
  chunks_.emplace(plan, lead, sizes_.load_bytes, sink_rearranges_);
  chunk_ = 0;
}

bool LoadCutter::add_box(Load& load) const {
  const StagedMove& move = moves_[move_];
  const Chunk chunk = (*chunks_)[chunk_];
  BoxEnd dst{be::advance(move.dst, chunk.dst_offset), {}};
  BoxEnd src{be::advance(move.src, chunk.src_offset), {}};
  CopyShape on_host = chunk.shape;
  if (source_.is_buffered) {
    src.packing = pack_like(chunk.shape, source_order_, false);
    on_host = with_packed(on_host, &Axis::src_stride, src.packing);
  }
  if (sink_.is_buffered) {
    dst.packing = pack_like(chunk.shape, sink_order_, !sink_rearranges_);
    on_host =
        without_repeats(with_packed(on_host, &Axis::dst_stride, dst.packing), &Axis::dst_stride);
  }
  const int64_t start = round_up(load.bytes, box_alignment);
  const int64_t end = start + std::max(dst.packing.bytes, src.packing.bytes);
  if (end > sizes_.load_bytes) return false;
  load.boxes.push_back({chunk.shape, dst, src, start,
                        Chunks(plan_copy(on_host), &Axis::dst_stride, sizes_.part_bytes)});
  load.bytes = end;
  return true;
}

void LoadCutter::cut_next(Load& load) {
  load.boxes.clear();
  load.parts.clear();
  load.bytes = 0;
  while (!is_finished() && load.bytes < sizes_.load_bytes &&
         load.boxes.size() < most_boxes_in_load && add_box(load)) {
    if (++chunk_ < chunks_->count()) continue;
    ++move_;
    begin_move();
  }
  list_parts(load, sizes_.part_bytes);
}

}  // namespace usm

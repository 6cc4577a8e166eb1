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

int64_t StagedMove::element_on_host(Side side) const {
  if (!converting) return plan.element;
  const bool is_converted =
      side == &Axis::dst_stride ? converter != Converter::sink : converter == Converter::source;
  return (is_converted ? converting->conversion.to : converting->conversion.from).itemsize();
}

LoadCutter::LoadCutter(std::span<const StagedMove> moves, SideTraits sink, SideTraits source,
                       Sizes sizes)
    : moves_(moves), sink_(sink), source_(source), sizes_(sizes) {
  begin_move();
}

// A buffer holds a box in its own side's order, unless that side's device changes the layout, which
// one that converts always does.
void LoadCutter::begin_move() {
  if (is_finished()) return;
  const StagedMove& move = moves_[move_];
  const bool source_converts = move.is_converted_by(Converter::source);
  const bool sink_converts = move.is_converted_by(Converter::sink);
  const bool walks_columns = move.has_interleaved_rows() &&
                             !(move.rows_on(&Axis::dst_stride) ? sink_ : source_).is_buffered;
  const bool is_worth = is_worth_rearranging(move.plan) && !walks_columns;
  const bool sink_rearranges =
      sink_converts || (!source_converts && sink_.can_rearrange && is_worth);
  const bool source_rearranges =
      source_converts || (!sink_rearranges && source_.can_rearrange && is_worth);
  sink_order_ = sink_rearranges ? &Axis::src_stride : &Axis::dst_stride;
  source_order_ = source_rearranges ? &Axis::dst_stride : &Axis::src_stride;

  // Once they have taken different coefficients, repeats are no longer alike.
  const int varying = move.converting ? move.converting->walk.axis : -1;
  const bool repeats_differ = varying >= 0 && move.plan.axes[varying].src_stride == 0;
  source_holds_repeats_ = repeats_differ && source_converts;
  sink_holds_repeats_ = !sink_rearranges || (repeats_differ && !sink_converts);

  CopyPlan buffered = move.plan;
  buffered.element = std::max(sink_.is_buffered ? move.element_on_host(&Axis::dst_stride) : 0,
                              source_.is_buffered ? move.element_on_host(&Axis::src_stride) : 0);
  // Each run in a file is a system call, so a file leads.
  const Side lead = move.files                                ? move.files.leading_side()
                    : sink_.is_buffered && !source_rearranges ? sink_order_
                                                              : source_order_;
  chunks_.emplace(buffered, lead, sizes_.load_bytes, !sink_holds_repeats_);
  chunk_ = 0;
}

bool LoadCutter::add_box(Load& load) const {
  const StagedMove& move = moves_[move_];
  const Chunk chunk = (*chunks_)[chunk_];
  BoxEnd dst{be::advance(move.dst, chunk.dst_offset), {}};
  BoxEnd src{be::advance(move.src, chunk.src_offset), {}};
  const auto packed = [&](Side side, Side order, bool with_repeats) {
    return pack_like({chunk.shape.axes, move.element_on_host(side)}, order, with_repeats);
  };
  CopyShape on_host = chunk.shape;
  if (source_.is_buffered) {
    src.packing = packed(&Axis::src_stride, source_order_, source_holds_repeats_);
    on_host = with_packed(on_host, &Axis::src_stride, src.packing);
  }
  if (sink_.is_buffered) {
    dst.packing = packed(&Axis::dst_stride, sink_order_, sink_holds_repeats_);
    on_host =
        without_repeats(with_packed(on_host, &Axis::dst_stride, dst.packing), &Axis::dst_stride);
  }
  const int64_t start = round_up(load.bytes, box_alignment);
  const int64_t end = start + std::max(dst.packing.bytes, src.packing.bytes);
  if (end > sizes_.load_bytes) return false;
  const CopyPlan host_plan = move.is_converted_by(Converter::host)
                                 ? CopyPlan{CopyMethod::gather, on_host.itemsize, on_host.axes}
                                 : plan_copy(on_host);
  const CoefficientWalk walk = move.converting ? move.converting->walk : CoefficientWalk{};
  // A small tile of a file would be many short reads.
  const bool is_file_tile = move.files && host_plan.method == CopyMethod::transpose;
  const int64_t part_bytes = sizes_.part_bytes * (is_file_tile ? 4 : 1);
  load.boxes.push_back({chunk.shape, dst, src, start,
                        Chunks(host_plan, move.files.leading_side(), part_bytes), &move,
                        walk.from(chunks_->start_along(walk.axis, chunk_))});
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

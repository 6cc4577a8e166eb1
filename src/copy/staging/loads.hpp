// Cuts staged moves into loads that each fill one buffer, and loads into parts for threads. Pure.
#pragma once

#include <memory>
#include <vector>

#include "copy/device/indexed.hpp"
#include "copy/file/move_files.hpp"
#include "copy/staging/chunks.hpp"
#include "copy/staging/converter.hpp"
#include "copy/staging/run_chain.hpp"
#include "device/backend.hpp"

namespace usm {

struct StagedMove {
  CopyPlan plan;
  Address dst;  // of element zero
  Address src;
  std::optional<Converting> converting = {};
  const IndexedEnd* rows = nullptr;
  Converter converter = Converter::host;
  MoveFiles files = {};
  // If there is one, the plan is a run as long as it, and the addresses' offsets are places in it.
  std::shared_ptr<RunChain> chain = {};

  bool is_converted_by(Converter place) const { return converting && converter == place; }
  const IndexedEnd* rows_on(Side side) const {
    return rows && rows->indexing.side == side ? rows : nullptr;
  }
  // A buffer in the order of such a table would have host threads walk down its columns.
  bool has_interleaved_rows() const { return rows && !rows->indexing.has_separate_rows; }
  // The size of an element as host threads meet it on that side: in its buffer, if it has one.
  int64_t element_on_host(Side side) const;
};

// What cutting needs to know of the source, or of the sink.
struct SideTraits {
  bool is_buffered = false;    // host threads meet it in a staging buffer
  bool can_rearrange = false;  // its device changes a layout far faster than its link carries bytes
};

// Whether a move is large and irregular enough for a device to change its layout.
bool is_worth_rearranging(const CopyPlan& plan);

struct BoxEnd {
  Address address;  // of the box's element zero
  Packing packing;  // in the buffer, if that side is buffered
};

// As much of one move as goes into a load.
struct Box {
  CopyShape shape;
  BoxEnd dst;
  BoxEnd src;
  int64_t start;  // in the buffers
  // What host threads copy, with each buffered side as it is packed.
  Chunks pieces;
  const StagedMove* move;
  CoefficientWalk walk;  // along the axes of `shape`, and of the pieces that host threads convert

  const BoxEnd& on(Side side) const { return side == &Axis::dst_stride ? dst : src; }
};

// A thread's share of a load: the same piece of each box from `first` up to `end`.
struct Part {
  size_t first;
  size_t end;
  int64_t piece;
};

struct Load {
  std::vector<Box> boxes;
  std::vector<Part> parts;
  int64_t bytes = 0;  // of buffer
};

class LoadCutter {
 public:
  struct Sizes {
    int64_t load_bytes;
    int64_t part_bytes;
  };
  LoadCutter(std::span<const StagedMove> moves, SideTraits sink, SideTraits source, Sizes sizes);

  bool is_finished() const { return move_ == moves_.size(); }
  void cut_next(Load& load);

 private:
  void begin_move();
  bool add_box(Load& load) const;

  const std::span<const StagedMove> moves_;
  const SideTraits sink_;
  const SideTraits source_;
  const Sizes sizes_;

  size_t move_ = 0;
  std::optional<Chunks> chunks_;
  int64_t chunk_ = 0;
  // Whether that side's buffer holds a copy for each time that the source repeats.
  bool sink_holds_repeats_ = false;
  bool source_holds_repeats_ = false;
  Side sink_order_ = nullptr;
  Side source_order_ = nullptr;
};

}  // namespace usm

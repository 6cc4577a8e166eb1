#include "copy/device/chains.hpp"

#include <cstdlib>

namespace usm::kernel {
namespace {

// Moves the axis that carries a chain on, if there is one, from `chains.others` to its end.
bool lengthen_chain(Chains& chains, bool of_source) {
  Axes& chain = of_source ? chains.src : chains.dst;
  const int64_t stride = count_of(chain) * chains.cell * chains.piece.element;
  const Axis* next =
      std::find_if(chains.others.begin(), chains.others.end(), [&](const Axis& axis) {
        return (of_source ? std::abs(axis.src_stride) : axis.dst_stride) == stride;
      });
  if (next == chains.others.end() || chain.size() == TILE_RANK) return false;
  Axis axis = *next;
  chains.others.erase(next - chains.others.begin());
  if (of_source && axis.src_stride < 0) {
    chains.piece.dst.offset += (axis.extent - 1) * axis.dst_stride;
    chains.piece.src.offset += (axis.extent - 1) * axis.src_stride;
    axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
  }
  chain.push_back(axis);
  return true;
}

}  // namespace

std::optional<Chains> find_chains(const Piece& piece) {
  if (piece.limits.threads < tuning::threads) return std::nullopt;
  Chains chains{piece, 1, {}, {}, piece.axes};
  if (const Axis& first = piece.axes.front();
      first.dst_stride == piece.element && first.src_stride == piece.element) {
    chains.cell = first.extent;
    chains.others.erase(0);
  }
  if (!lengthen_chain(chains, false) || !lengthen_chain(chains, true)) return std::nullopt;
  // An axis that both chains lead to goes to the shorter, but long stored rows count for more.
  for (bool dst_grows = true, src_grows = true; dst_grows || src_grows;) {
    const bool src_lags = count_of(chains.src) * 2 < count_of(chains.dst);
    if (src_grows && (src_lags || !dst_grows)) {
      src_grows = lengthen_chain(chains, true);
    } else {
      dst_grows = lengthen_chain(chains, false);
    }
  }
  chains.piece.axes = {{chains.cell, piece.element, piece.element}};
  for (const Axes* axes : {&chains.dst, &chains.src, &chains.others}) {
    for (const Axis& axis : *axes) chains.piece.axes.push_back(axis);
  }
  return chains;
}

}  // namespace usm::kernel

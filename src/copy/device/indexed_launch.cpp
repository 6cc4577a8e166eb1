#include "copy/device/indexed_launch.hpp"

#include <algorithm>

#include "copy/device/patch.hpp"
#include "layout/casting.hpp"

namespace usm::kernel {
namespace {

// Each load waits for that of its index, so a thread keeps more in flight than in a plain copy.
constexpr int64_t indexed_slots = 4;

KernelLaunch begin_indexed_launch(const Indexing& indexing) {
  KernelLaunch launch;
  launch.variant.kind = KernelKind::indexed;
  launch.variant.slots = indexed_slots;
  launch.variant.takes_indices = true;
  launch.variant.indexes_dst = indexing.is_of_destination();
  return launch;
}

KernelLaunch launch_by_elements(const Indexing& indexing, const Piece& piece) {
  KernelLaunch launch = begin_indexed_launch(indexing);
  GatherParameters& parameters = launch.parameters.gather = {};
  describe_launch(piece, piece.axes, usual_threads(piece) * indexed_slots, parameters.launch,
                  parameters.steps, launch);
  launch.variant.wide = true;  // One kernel then serves every number of indices.
  return launch;
}

KernelLaunch launch_by_vectors(const Indexing& indexing, const Piece& piece,
                               const Conversion& conversion) {
  const Axis& row = piece.axes[0];
  const bool is_dense = row.dst_stride == piece.element && row.src_stride == piece.src_element &&
                        !indexing.crosses_positions(row);
  Patch vector{is_dense ? vector_bytes / wider_element(piece) : 1};
  while (row.extent % vector.inner != 0) vector.inner /= 2;
  Axes starts = patches_of(piece, vector);
  starts.push_back({2, vector.inner * piece.element, vector.inner * piece.src_element});

  KernelLaunch launch = begin_indexed_launch(indexing);
  describe_conversion(piece, conversion, vector, usual_threads(piece) * indexed_slots, launch);
  launch.variant.wide = true;
  ConvertingVariant& variant = launch.variant.converting;
  variant.dst_access = static_cast<uint8_t>(widest_access(piece.dst, starts, &Axis::dst_stride));
  variant.src_access = static_cast<uint8_t>(widest_access(piece.src, starts, &Axis::src_stride));
  return launch;
}

}  // namespace
}  // namespace usm::kernel

namespace usm {

kernel::RowIndexing row_indexing_of(const Indexing& indexing, int64_t first_index,
                                    int64_t row_zero) {
  const bool is_signed = family_of(indexing.type) == Family::signed_integer;
  const int64_t index_bytes = DType{indexing.type}.itemsize();
  const uint64_t sign_bit = uint64_t{is_signed} << (8 * index_bytes - 1);
  const auto extent = static_cast<uint64_t>(indexing.extent);
  return {first_index,
          sign_bit,
          extent - 2 * sign_bit,
          extent,
          indexing.pitch,
          (int64_t{1} << (indexing.spacing_bits - 1)) - row_zero,
          static_cast<uint32_t>(indexing.spacing_bits),
          static_cast<uint32_t>(index_bytes)};
}

void for_each_indexed_launch(const Indexing& indexing, const CopyPlan& plan, KernelMemory dst,
                             KernelMemory src, const KernelLimits& limits, SubmitLaunch submit) {
  kernel::Piece piece{plan.axes, plan.element, plan.element, dst, src, limits};
  std::ranges::reverse(piece.axes);
  kernel::for_each_small_piece(std::move(piece), [&](const kernel::Piece& part) {
    submit(kernel::launch_by_elements(indexing, part));
  });
}

void for_each_indexed_launch(const Indexing& indexing, const ConversionPlan& plan,
                             const Conversion& conversion, KernelMemory dst, KernelMemory src,
                             const KernelLimits& limits, SubmitLaunch submit) {
  kernel::for_each_small_piece(kernel::piece_of(plan, conversion, dst, src, limits),
                               [&](const kernel::Piece& part) {
                                 submit(kernel::launch_by_vectors(indexing, part, conversion));
                               });
}

}  // namespace usm

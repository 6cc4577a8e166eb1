#include "copy/device/launch.hpp"

#include "copy/device/chains.hpp"
#include "copy/device/piece.hpp"

namespace usm::kernel {
namespace {

static_assert(sizeof(TileParameters) + 2 * sizeof(u64) <= 1024);

void choose_gather(const Piece& piece, KernelLaunch& launch) {
  auto& parameters = launch.parameters.gather = {};
  launch.variant.kind = KernelKind::gather;
  launch.variant.slots = tuning::of(tuning::gather_slots, piece.element);
  describe_launch(piece, piece.axes, usual_threads(piece) * launch.variant.slots, parameters.launch,
                  parameters.steps, launch);
}

bool choose_rows(const Piece& piece, KernelLaunch& launch) {
  const Axis& row = piece.axes.front();
  const int64_t element = piece.element;
  const int64_t row_bytes = row.extent * element;
  if (row.dst_stride != element || element > tuning::largest_rows_element) return false;
  if (row_bytes < 2 * vector_bytes) return false;

  Axes items = with_remaining_axes({{1, 0, 0}}, piece, 0);
  const bool aligned = starts_aligned(piece.dst, items, &Axis::dst_stride);
  items.front().extent =
      divide_up(row_bytes + (aligned ? 0 : vector_bytes - element), vector_bytes);
  if (items.size() == 1) items.push_back({1, 0, 0});

  auto& parameters = launch.parameters.rows = {};
  parameters.src_stride = row.src_stride;
  parameters.row_length = static_cast<u32>(row.extent);
  parameters.row_vectors = static_cast<u32>(items.front().extent);
  launch.variant.kind = KernelKind::rows;
  launch.variant.form = row.src_stride == 0                        ? KernelForm::repeated
                        : row.src_stride == element && element < 4 ? KernelForm::shifted
                                                                   : KernelForm::strided;
  launch.variant.slots = tuning::rows_slots;
  describe_launch(piece, items, usual_threads(piece) * launch.variant.slots, parameters.launch,
                  parameters.steps, launch);
  return true;
}

// `read` is contiguous in the source, and the first axis in the destination.
bool choose_channels(const Piece& piece, size_t read, KernelLaunch& launch) {
  const int64_t element = piece.element;
  const bool split = piece.axes[read].extent < piece.axes.front().extent;
  const Axis& channel = piece.axes[split ? read : 0];
  const Axis& pixel = piece.axes[split ? 0 : read];
  const int64_t plane_stride = split ? channel.dst_stride : channel.src_stride;
  if ((split ? pixel.src_stride : pixel.dst_stride) != channel.extent * element) return false;
  if (channel.extent > tuning::of(split ? tuning::most_split : tuning::most_joined, element))
    return false;
  // Stores are slow when a thread has more than a sector, so joining takes fewer pixels. That
  // fills whole vectors for powers of two, which are also what a tile's banks suit least.
  if (!split && !std::has_single_bit(static_cast<uint64_t>(channel.extent))) return false;
  const int64_t unit = std::max<int64_t>(element, 4);
  const int64_t plane_bytes =
      split ? vector_bytes : std::max(unit, 2 * vector_bytes / channel.extent);
  const int64_t pixels = plane_bytes / element;
  if (pixel.extent % pixels != 0 || plane_stride % plane_bytes != 0) return false;
  const Axes items = with_remaining_axes({tiles_along(pixel, pixels)}, piece, read);
  if (!starts_aligned(piece.dst, items, &Axis::dst_stride)) return false;
  if (!starts_aligned(piece.src, items, &Axis::src_stride, plane_bytes)) return false;

  auto& parameters = launch.parameters.channels = {};
  parameters.plane_stride = plane_stride;
  launch.variant.kind = KernelKind::channels;
  launch.variant.form = split ? KernelForm::split : KernelForm::join;
  launch.variant.slots = static_cast<uint8_t>(plane_bytes / unit);
  launch.variant.channels = static_cast<uint8_t>(channel.extent);
  describe_launch(piece, items, usual_threads(piece), parameters.launch, parameters.steps, launch);
  return true;
}

// As above.
bool choose_transpose(const Piece& piece, size_t read, KernelLaunch& launch) {
  const Axis& written = piece.axes.front();
  const Axis& loaded = piece.axes[read];
  const int64_t per_vector = vector_bytes / piece.element;
  const int src_vectors = tuning::of(tuning::transpose_src_vectors, piece.element);
  const int dst_vectors = tuning::of(tuning::transpose_dst_vectors, piece.element);
  const int64_t src_side = src_vectors * per_vector;
  const int64_t dst_side = dst_vectors * per_vector;
  if (src_vectors == 0 || piece.limits.threads < tuning::threads) return false;
  if (count_of(piece.axes) * piece.element >= tuning::least_shaped_transpose) return false;
  if (piece.limits.local_bytes < src_side * dst_side * piece.element) return false;
  if (written.extent % per_vector != 0 || loaded.extent % per_vector != 0) return false;
  if (written.src_stride % vector_bytes != 0 || loaded.dst_stride % vector_bytes != 0) return false;

  Axes items = with_remaining_axes({tiles_along(written, dst_side), tiles_along(loaded, src_side)},
                                   piece, read);
  const int64_t covered = items[0].extent * dst_side * items[1].extent * src_side;
  if (written.extent * loaded.extent * 100 < covered * tuning::least_transpose_fill) return false;
  if (!starts_aligned(piece.dst, items, &Axis::dst_stride)) return false;
  if (!starts_aligned(piece.src, items, &Axis::src_stride)) return false;
  if (items.size() == 2) items.push_back({1, 0, 0});

  auto& parameters = launch.parameters.transpose = {};
  parameters.dst_pitch = loaded.dst_stride;
  parameters.src_pitch = written.src_stride;
  parameters.dst_length = static_cast<u32>(written.extent);
  parameters.src_length = static_cast<u32>(loaded.extent);
  parameters.dst_tiles = static_cast<u32>(items[0].extent);
  parameters.src_tiles = static_cast<u32>(items[1].extent);
  launch.variant.kind = KernelKind::transpose;
  launch.variant.src_vectors = static_cast<uint8_t>(src_vectors);
  launch.variant.dst_vectors = static_cast<uint8_t>(dst_vectors);
  describe_launch(piece, items, 1, parameters.launch, parameters.steps, launch);
  return true;
}

bool choose_special(const Piece& piece, KernelLaunch& launch) {
  if (count_of(piece.axes) < tuning::least_special_elements) return false;
  const Axis& first = piece.axes.front();
  const size_t read = fastest_in_source(piece.axes);
  const bool reads_along_rows = read == 0 || first.src_stride == 0;
  if (reads_along_rows && first.extent * piece.element >= tuning::long_row) {
    return choose_rows(piece, launch);
  }
  if (read != 0 && first.dst_stride == piece.element &&
      piece.axes[read].src_stride == piece.element &&
      (choose_channels(piece, read, launch) || choose_transpose(piece, read, launch))) {
    return true;
  }
  if (const std::optional<Chains> chains = find_chains(piece);
      chains && (choose_planes(*chains, launch) || choose_staggered(*chains, launch))) {
    return true;
  }
  return choose_tile(piece, launch) || (piece.element < 4 && choose_rows(piece, launch));
}

}  // namespace
}  // namespace usm::kernel

namespace usm {

void for_each_launch(const CopyPlan& plan, KernelMemory dst, KernelMemory src,
                     const KernelLimits& limits, FunctionRef<void(const KernelLaunch&)> launch) {
  if (plan.method == CopyMethod::nothing) return;
  kernel::Piece piece{plan.axes, plan.element, plan.element, dst, src, limits};
  std::reverse(piece.axes.begin(), piece.axes.end());
  kernel::for_each_small_piece(std::move(piece), [&](const kernel::Piece& part) {
    KernelLaunch chosen;
    if (!kernel::choose_special(part, chosen)) kernel::choose_gather(part, chosen);
    launch(chosen);
  });
}

}  // namespace usm

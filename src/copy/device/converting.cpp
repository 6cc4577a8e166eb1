// From a conversion's plan to kernel launches.
#include "copy/device/patch.hpp"

#include <utility>

#include "copy/device/rule.hpp"

namespace usm::kernel {
namespace {

static_assert(sizeof(ConvertParameters) <= sizeof(TileParameters));

void describe_coefficients(const Piece& piece, const Conversion& conversion, const Patch& patch,
                           const Axes& patches, KernelLaunch& launch) {
  ConvertParameters& parameters = launch.parameters.convert;
  ConvertingVariant& variant = launch.variant.converting;
  launch.table = piece.coefficients;
  variant.table =
      launch.table.count * words_per_coefficient(conversion) > COEFFICIENT_WORDS_AT_HAND;
  if (!variant.table) write_coefficients(conversion, launch.table, parameters.coefficients);
  if (launch.table.count == 1) return;

  const auto axis = static_cast<size_t>(piece.varying);
  const bool is_outer = axis != 0 && axis == patch.outer_axis;
  const int64_t side = axis == 0 ? patch.inner : is_outer ? patch.outer : 1;
  variant.varies = side == 1 ? Varies::across : is_outer ? Varies::outer : Varies::inner;
  const size_t step = is_outer ? 1 : axis + (axis != 0 && axis < patch.outer_axis ? 1 : 0);
  int64_t faster = 1;
  for (size_t index = 0; index < step; ++index) faster *= patches[index].extent;
  // Each step divides by the extent before its own.
  Step steps[3] = {};
  write_steps({{faster, 0, 0}, {patches[step].extent, 0, 0}, {1, 0, 0}}, steps);
  parameters.varying = {
      {steps[1], steps[2]}, static_cast<u32>(patches[step].extent), static_cast<u32>(side)};
}

// A source that runs backwards is read forwards where the destination is not the worse for it, as
// when BGR pixels go to RGB planes.
Piece read_forwards(Piece piece) {
  const size_t read = fastest_in_source(piece.axes);
  Axis& axis = piece.axes[read];
  if (read == 0 || axis.src_stride > 0 || piece.axes[0].extent <= tuning::most_converted_channels) {
    return piece;
  }
  piece.dst.offset += (axis.extent - 1) * axis.dst_stride;
  piece.src.offset += (axis.extent - 1) * axis.src_stride;
  axis = {axis.extent, -axis.dst_stride, -axis.src_stride};
  if (std::cmp_equal(read, piece.varying)) {
    piece.coefficients.first += (axis.extent - 1) * piece.coefficients.step;
    piece.coefficients.step = -piece.coefficients.step;
  }
  return piece;
}

// The elements before the first aligned one, where all rows are long and begin alike.
int64_t unaligned_head(const Piece& piece) {
  const Axis& row = piece.axes[0];
  if (row.dst_stride != piece.element || row.extent < 64 * vector_bytes) return 0;
  const auto address = piece.dst.address + static_cast<uint64_t>(piece.dst.offset);
  const auto head = static_cast<int64_t>((0 - address) % vector_bytes);
  KernelMemory body = piece.dst;
  body.offset += head;
  const bool helps = starts_aligned(body, with_remaining_axes({}, piece, 0), &Axis::dst_stride);
  return helps && head % piece.element == 0 ? head / piece.element : 0;
}

// Whether neighbouring blocks would lie far apart in the source.
bool is_scattered(const Piece& piece) {
  const Axis& row = piece.axes[0];
  const size_t read = fastest_in_source(piece.axes);
  const Axis& loaded = piece.axes[read];
  if (piece.axes.size() == 1) return false;
  if (row.extent <= tuning::most_converted_channels) {
    return read > 1 || piece.axes[1].extent < tuning::least_converted_row;
  }
  const bool has_pixels = loaded.extent <= tuning::most_converted_channels &&
                          std::abs(row.src_stride) <= 2 * loaded.extent * loaded.src_stride;
  return row.extent < tuning::least_converted_row ||
         !(read == 0 || row.src_stride == 0 || has_pixels);
}

// The tile of plain copies, which can span many short axes.
bool choose_converting_tile(const Piece& piece, const Conversion& conversion,
                            KernelLaunch& launch) {
  if (piece.coefficients.count > 1 ||
      !starts_aligned(piece.dst, piece.axes, &Axis::dst_stride, piece.element) ||
      !starts_aligned(piece.src, piece.axes, &Axis::src_stride, piece.src_element) ||
      !choose_tile(piece, launch)) {
    return false;
  }
  launch.variant.converts = true;
  ConvertingVariant& variant = launch.variant.converting = variant_of(conversion);
  variant.dst_access = static_cast<uint8_t>(piece.element);
  variant.src_access = static_cast<uint8_t>(piece.src_element);
  if (conversion.coefficients) {
    write_coefficients(conversion, piece.coefficients, launch.parameters.tile.coefficients);
  }
  return true;
}

bool is_fast_transpose(const Piece& piece, const ConvertingVariant& variant) {
  return std::min(variant.dst_access, variant.src_access) >= tuning::least_transposed_access &&
         2 * wider_element(piece) * variant.inner * variant.outer >= tuning::converted_tile;
}

void launch_conversion(const Piece& given, const Conversion& conversion,
                       FunctionRef<void(const KernelLaunch&)> submit) {
  const auto in_blocks = [&](const Piece& part, const Patch& block) {
    KernelLaunch launch;
    choose_blocks(part, conversion, block, launch);
    submit(launch);
  };
  if (count_of(given.axes) < tuning::least_special_elements) return in_blocks(given, {});
  Piece piece = read_forwards(given);
  if (is_scattered(piece)) {
    KernelLaunch launch;
    const bool transposes = choose_converting_transpose(piece, conversion, launch);
    if (transposes && is_fast_transpose(piece, launch.variant.converting)) return submit(launch);
    // This kernel cannot write backwards.
    if (KernelLaunch tile; choose_converting_tile(given, conversion, tile)) return submit(tile);
    if (transposes) return submit(launch);
  }
  // What lies round the whole blocks goes an element at a time.
  if (const int64_t head = unaligned_head(piece)) {
    in_blocks(part_of(piece, 0, 0, head), {});
    piece = part_of(piece, 0, head, piece.axes[0].extent - head);
  }
  const Patch block = shape_block(piece);
  for (const auto& [axis, side] :
       {std::pair{size_t{0}, block.inner}, {block.outer_axis, block.outer}}) {
    const int64_t extent = piece.axes[axis].extent;
    if (extent % side == 0) continue;
    in_blocks(part_of(piece, axis, extent / side * side, extent % side), {});
    piece = part_of(piece, axis, 0, extent / side * side);
  }
  in_blocks(piece, block);
}

}  // namespace

Piece piece_of(const ConversionPlan& plan, const Conversion& conversion, KernelMemory dst,
               KernelMemory src, const KernelLimits& limits) {
  Piece piece{plan.axes, conversion.to.itemsize(), conversion.from.itemsize(), dst, src, limits};
  std::reverse(piece.axes.begin(), piece.axes.end());
  piece.coefficients.first = plan.first_coefficient;
  if (conversion.coefficients && plan.varying_axis >= 0) {
    piece.varying = static_cast<int>(plan.axes.size()) - 1 - plan.varying_axis;
    piece.coefficients.step = plan.coefficient_step;
    piece.coefficients.count = plan.axes[plan.varying_axis].extent;
  }
  return piece;
}

int64_t widest_access(KernelMemory memory, const Axes& axes, int64_t Axis::*stride) {
  int64_t access = vector_bytes;
  while (!starts_aligned(memory, axes, stride, access)) access /= 2;
  return access;
}

Axes patches_of(const Piece& piece, const Patch& patch) {
  Axes leading{tiles_along(piece.axes[0], patch.inner)};
  if (patch.outer_axis != 0) {
    leading.push_back(tiles_along(piece.axes[patch.outer_axis], patch.outer));
  }
  Axes patches = with_remaining_axes(leading, piece, patch.outer_axis);
  // A step that is never taken says nothing about alignment.
  for (Axis& axis : patches) {
    if (axis.extent == 1) axis = {1, 0, 0};
  }
  return patches;
}

void describe_conversion(const Piece& piece, const Conversion& conversion, const Patch& patch,
                         int64_t patches_per_group, KernelLaunch& launch) {
  ConvertParameters& parameters = launch.parameters.convert = {};
  Axes patches = patches_of(piece, patch);
  launch.variant.converts = true;
  launch.variant.converting = variant_of(conversion);
  launch.variant.converting.inner = static_cast<uint16_t>(patch.inner);
  launch.variant.converting.outer = static_cast<uint16_t>(patch.outer);
  if (conversion.coefficients) describe_coefficients(piece, conversion, patch, patches, launch);
  for (const size_t index : {0, 1}) {
    const Axis& axis = piece.axes[index == 0 ? 0 : patch.outer_axis];
    parameters.dst_strides[index] = axis.dst_stride;
    parameters.src_strides[index] = axis.src_stride;
    parameters.extents[index] = static_cast<u32>(axis.extent);
    parameters.tiles[index] =
        static_cast<u32>(divide_up(axis.extent, index ? patch.outer : patch.inner));
  }
  if (launch.variant.kind == KernelKind::convert_transpose) {
    if (patches.size() == 2) patches.push_back({1, 0, 0});
  } else {
    for (size_t index = patches.size(); index-- > 0 && patches.size() > 1;) {
      if (patches[index].extent == 1) patches.erase(index);
    }
  }
  describe_launch(piece, patches, patches_per_group, parameters.launch, parameters.steps, launch);
}

}  // namespace usm::kernel

namespace usm {

void for_each_launch(const ConversionPlan& plan, const Conversion& conversion, KernelMemory dst,
                     KernelMemory src, const KernelLimits& limits,
                     FunctionRef<void(const KernelLaunch&)> launch) {
  kernel::for_each_small_piece(
      kernel::piece_of(plan, conversion, dst, src, limits),
      [&](const kernel::Piece& part) { kernel::launch_conversion(part, conversion, launch); });
}

}  // namespace usm

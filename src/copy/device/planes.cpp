// Fills in the parameters of kernels/planes.cl.
#include <numeric>

#include "copy/device/chains.hpp"

namespace usm::kernel {
namespace {

constexpr int64_t bytes_across_banks = 128;

// A batch of images, each of which is a run of pixels on one side and planes on the other.
struct Images {
  Images(const Chains& chains, bool split)
      : split(split),
        element(chains.piece.element),
        unit(std::max<int64_t>(element, 4)),
        channel_axes(split ? chains.src : chains.dst),
        channels(count_of(channel_axes)),
        batch(chains.others) {
    const Axes& along_pixels = split ? chains.dst : chains.src;
    pixel_axis = along_pixels.front();
    for (size_t axis = 1; axis < along_pixels.size(); ++axis) batch.push_back(along_pixels[axis]);
  }

  int64_t pixel_bytes() const { return channels * element; }
  int64_t plane_bytes() const { return pixel_axis.extent * element; }

  bool suit_planes() const {
    const int64_t bytes = plane_bytes() * channels;
    if ((split ? pixel_axis.src_stride : pixel_axis.dst_stride) != pixel_bytes()) return false;
    if (bytes < tuning::least_image) return false;
    if (split) {
      return channels <= tuning::most_split_planes && plane_bytes() >= tuning::least_split_plane;
    }
    if (pixel_bytes() >= tuning::wide_pixel && pixel_bytes() % vector_bytes == 0) return false;
    return channels <= MOST_PLANES && plane_bytes() >= tuning::least_joined_plane;
  }

  // Whether each run of pixels, or each plane, begins at a multiple of `alignment`.
  bool are_aligned(KernelMemory memory, int64_t Axis::*stride, bool as_planes,
                   int64_t alignment) const {
    return starts_aligned(memory, batch, stride, alignment) &&
           (!as_planes || starts_aligned(memory, channel_axes, stride, alignment));
  }

  bool split;
  int64_t element;
  int64_t unit;
  Axes channel_axes;
  int64_t channels;
  Axes batch;
  Axis pixel_axis{};
};

// With room for the padding, and for what a tile keeps before its first pixel.
int64_t planes_tile_bytes(const Images& images, int64_t slots) {
  const int64_t kept = (slots * tuning::threads + 65) * vector_bytes;
  return divide_up(kept + kept / bytes_across_banks * images.unit, vector_bytes) * vector_bytes;
}

// Sets the variant's slots, lanes and local memory. False if the device has too little of that.
bool size_planes_tile(const Images& images, const KernelLimits& limits, KernelVariant& variant) {
  // Each plane needs a chunk. Fewer lanes make more chunks, and shorter ones.
  const auto slots_for = [&](int64_t lanes) {
    return std::max(tuning::least_planes_slots,
                    round_up(divide_up(images.channels * lanes, tuning::threads), 2));
  };
  const auto fits = [&](int64_t slots) {
    return slots <= tuning::most_planes_slots &&
           planes_tile_bytes(images, slots) + MOST_PLANES * int64_t{8} <= limits.local_bytes;
  };
  int64_t lanes = 32;
  while (lanes > 8 && (!fits(slots_for(lanes)) ||
                       images.plane_bytes() + 4 * images.element <= lanes * vector_bytes / 2)) {
    lanes /= 2;
  }
  const int64_t slots = slots_for(lanes);
  if (!fits(slots)) return false;
  variant.slots = static_cast<uint8_t>(slots);
  variant.lanes = static_cast<uint16_t>(lanes);
  variant.tile_bytes = static_cast<uint16_t>(planes_tile_bytes(images, slots));
  return true;
}

// Cuts each plane into like runs, which leave room in their chunks for the halo.
void cut_planes(const Piece& piece, const Images& images, const KernelVariant& variant,
                PlanesParameters& out) {
  constexpr int64_t sector = tuning::sector;
  const bool split = images.split;
  const int64_t element = images.element;
  const bool stores_aligned = images.are_aligned(piece.dst, &Axis::dst_stride, split, sector);
  const bool aligned = stores_aligned && images.are_aligned(piece.src, &Axis::src_stride, !split,
                                                            split ? vector_bytes : sector);
  const bool staggers = split ? !stores_aligned : !aligned;
  const int64_t halo =
      staggers ? divide_up(sector - element, split ? element : images.pixel_bytes()) : 0;
  // The first vector or unit that is loaded may begin before the halo.
  const int64_t head =
      split ? divide_up(vector_bytes - element, images.pixel_bytes()) : images.unit / element - 1;
  const int64_t step = split || aligned ? sector : images.unit;
  const int64_t spare = aligned ? 0 : divide_up((halo + head) * element, step) * step;
  const int64_t chunk_bytes = variant.lanes * vector_bytes;
  const int64_t most_chunks = variant.slots * tuning::threads / variant.lanes / images.channels;
  const int64_t covered = images.plane_bytes() + halo * element;
  const int64_t tiles = divide_up(covered, most_chunks * chunk_bytes - spare);
  const int64_t run_bytes = divide_up(divide_up(covered, tiles), step) * step;

  out.tile_pixels = static_cast<u32>(run_bytes / element);
  out.tiles = static_cast<u32>(tiles);
  out.tile_step = dividing_by(tiles);
  out.halo = static_cast<u32>(halo);
  out.skew_mask = static_cast<u32>(staggers ? sector - 1 : 0);
  out.chunks = static_cast<u32>(divide_up(run_bytes + (split ? 0 : spare), chunk_bytes));
  out.chunk_fraction = fraction_of(out.chunks);
}

void pad_planes_tile(const Images& images, int64_t lanes, PlanesParameters& out) {
  int64_t pitch = lanes * images.channels * images.unit;
  if (images.channels % 2 == 0 && pitch % bytes_across_banks == 0) {
    const int64_t period = std::lcm(images.channels * images.unit, bytes_across_banks);
    out.padding_fraction = static_cast<u32>(divide_up(int64_t{1} << 32, period));
    pitch += pitch / period * images.unit;
  }
  out.lanes_pitch = static_cast<u32>(pitch);
}

}  // namespace

bool choose_planes(const Chains& chains, KernelLaunch& launch) {
  if (chains.cell > 1) return false;
  const Piece& piece = chains.piece;
  Images images(chains, count_of(chains.src) < count_of(chains.dst));
  if (images.split && !images.suit_planes()) images = Images(chains, false);
  if (!images.suit_planes() || !size_planes_tile(images, piece.limits, launch.variant))
    return false;

  auto& parameters = launch.parameters.planes = {};
  parameters.channels = static_cast<u32>(images.channels);
  parameters.pixels = static_cast<u32>(images.pixel_axis.extent);
  cut_planes(piece, images, launch.variant, parameters);
  pad_planes_tile(images, launch.variant.lanes, parameters);
  Axes planes;
  for (const Axis& axis : images.channel_axes) {
    planes.push_back({axis.extent, images.split ? axis.dst_stride : axis.src_stride, 0});
  }
  parameters.channel_rank = static_cast<u32>(planes.size());
  write_steps(planes, parameters.channel_steps);

  launch.variant.kind = KernelKind::planes;
  launch.variant.form = images.split ? KernelForm::split : KernelForm::join;
  describe_launch(piece, images.batch, 1, parameters.launch, parameters.steps, launch);
  launch.groups *= parameters.tiles;
  return true;
}

}  // namespace usm::kernel

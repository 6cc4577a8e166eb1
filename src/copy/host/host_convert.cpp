// A conversion is a plain copy to a packed array of the source's type, which never exists: the
// engines' runs are diverted, converted while they are in the cache, and stored where they belong.
#include "copy/host/host_convert.hpp"

#include "copy/host/convert/run_converter.hpp"

namespace usm {
namespace hostcopy {
namespace {

// Below this, setting up tiles costs more than it saves.
constexpr int64_t fewest_tiled_elements = 1024;
// Processors' own prefetchers stop at each page, and while later steps leave the source alone.
constexpr int64_t read_ahead_bytes = 4096;

class ConvertingDiversion final : public Diversion {
 public:
  ConvertingDiversion(const ConversionJob& job, const CellCopy& packing)
      : job_(job),
        origin_(packing.dst),
        read_ahead_(packing.cell >= long_cell_bytes ? read_ahead_bytes : 0) {}

  std::unique_ptr<RunSink> open(int64_t slots) const override {
    return std::make_unique<Sink>(*this, slots);
  }

 private:
  class Sink final : public RunSink {
   public:
    Sink(const ConvertingDiversion& owner, int64_t slots)
        : owner_(owner), converter_(owner.job_, slots) {}

    void write(int64_t slot, char* dst, const char* src, int64_t bytes,
               int64_t prefetch_by) override {
      const int size_bits = __builtin_ctzll(owner_.job_.from_size);
      converter_.write(slot, (dst - owner_.origin_) >> size_bits, src, bytes >> size_bits,
                       prefetch_by != 0 ? prefetch_by : owner_.read_ahead_);
    }

   private:
    const ConvertingDiversion& owner_;
    RunConverter converter_;
  };

  const ConversionJob& job_;
  const char* origin_;
  int64_t read_ahead_;  // 0 for the engines whose runs come from a buffer
};

// The packed array's cache lines begin where the destination's do, since tiles are cut at them.
CellCopy packing_of(const ConversionPlan& plan, const Conversion& conversion, char* dst,
                    const char* src) {
  const int64_t itemsize = conversion.from.itemsize();
  const int64_t into_line = bytes_into_line(dst);
  CellCopy packing{dst - into_line + into_line / conversion.to.itemsize() * itemsize,
                   src,
                   itemsize,
                   {},
                   itemsize};
  for (size_t index = plan.axes.size(); index-- > 0;) {
    const Axis axis{plan.axes[index].extent, packing.nbytes, plan.axes[index].src_stride};
    packing.nbytes *= axis.extent;
    if (!packing.axes.empty() && continues(axis, packing.axes.front())) {
      packing.axes.front().extent *= axis.extent;
    } else {
      packing.axes.insert(0, axis);
    }
  }
  packing.grow_cell();
  return packing;
}

// Nothing beyond the source is prefetched: in staging, that is another thread's piece.
void convert_one_run(const ConversionJob& job, const char* src, int64_t count) {
  RunConverter converter(job, 1);
  const int64_t far_from_end =
      std::max<int64_t>(count - read_ahead_bytes / job.from_size, 0) / step_values * step_values;
  converter.write(0, 0, src, far_from_end, read_ahead_bytes);
  converter.write(0, far_from_end, src + far_from_end * job.from_size, count - far_from_end, 0);
}

// Any layout, a block of consecutive elements at a time.
void convert_gathered(const ConversionJob& job, const ConversionPlan& plan,
                      const CellCopy& packing) {
  constexpr int64_t gathered_bytes = 4096;
  const ElementRuns src_runs(plan.axes, &Axis::src_stride, job.from_size);
  const auto convert_block = [&](RunConverter& converter, int64_t index, int64_t count) {
    alignas(line_bytes) std::array<char, gathered_bytes> gathered;
    src_runs.gather(gathered.data(), packing.src, index, count);
    converter.write(0, index, gathered.data(), count, 0);
  };
  Tiling tiling;
  tiling.columns = packing.nbytes / job.from_size;
  tiling.tile_columns = gathered_bytes / job.from_size;
  if (tiling.columns <= tiling.tile_columns) {
    RunConverter converter(job, 1);
    return convert_block(converter, 0, tiling.columns);
  }
  walk_tiles(packing, tiling, [&](TileWalk& walk) {
    RunConverter converter(job, 1);
    while (walk.next()) convert_block(converter, walk.tile().column, walk.tile().columns);
  });
}

bool try_convert_in_engine(const ConversionJob& job, CellCopy packing) {
  const ConvertingDiversion diversion(job, packing);
  packing.diversion = &diversion;
  if (packing.cell < long_cell_bytes) {
    return packing.kernels != nullptr &&
           (try_copy_transposed(packing) || try_copy_shuffled(packing));
  }
  if (packing.cell < step_values * job.from_size) return false;
  copy_long_cells(packing);
  return true;
}

void run_conversion(const ConversionPlan& plan, const Conversion& conversion, char* dst,
                    const char* src, HostCopyOptions options) {
  CellCopy packing = packing_of(plan, conversion, dst + plan.dst_offset, src + plan.src_offset);
  const int64_t count = count_of(plan.axes);
  const int64_t written = count * conversion.to.itemsize();
  choose_resources(packing, options, std::max(packing.nbytes, written), written);
  const ConversionJob job(plan, conversion, dst, packing);
  if (packing.axes.empty() && packing.threads == 1) return convert_one_run(job, packing.src, count);
  if (count >= fewest_tiled_elements && try_convert_in_engine(job, packing)) return;
  convert_gathered(job, plan, packing);
}

}  // namespace
}  // namespace hostcopy

void host_convert(const ConversionPlan& plan, const Conversion& conversion, void* dst,
                  const void* src, HostCopyOptions options) {
  if (count_of(plan.axes) == 0) return;
  hostcopy::run_conversion(simplified(plan), conversion, static_cast<char*>(dst),
                           static_cast<const char*>(src), options);
}

}  // namespace usm

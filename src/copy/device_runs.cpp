#include "copy/device_runs.hpp"

#include <vector>

#include "base/blocking.hpp"
#include "copy/captured.hpp"
#include "copy/device/batch_tables.hpp"
#include "copy/overlap_many.hpp"
#include "memory/records/profile_hooks.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

struct RunOnDevice {
  Allocation* written;
  Allocation* read;
  Address dst;
  Address src;
  int64_t items;  // elements if it is cast, else bytes
  bool is_cast;
};

bool is_dense_on_device_of(const Array& array, const Queue& queue) {
  const Allocation& allocation = *array.memory.allocation;
  return array.memory.queue.get() == &queue && allocation.kind() == USMEM_KIND_DEVICE &&
         allocation.address().pointer && &allocation.device() == &queue.device() &&
         is_c_contiguous(array.layout);
}

bool is_run_on_device(const Array& dst, const Array& src, const CastOptions& options,
                      const Queue& queue) {
  // Any cast between Booleans makes each true byte 1.
  const bool stays_boolean = dst.dtype.scalar == Scalar::boolean && dst.dtype == src.dtype;
  return dst.layout.shape == src.layout.shape && !dst.memory.readonly &&
         (!stays_boolean || options.asks_nothing()) && is_dense_on_device_of(dst, queue) &&
         is_dense_on_device_of(src, queue);
}

// The first cast of a batch sets `cast`, and the others must be the same.
bool joins_cast(std::optional<Conversion>& cast, DType to, DType from, Casting casting) {
  if (cast) return cast->to == to && cast->from == from;
  cast = Conversion{to, from};
  return to.scalar != from.scalar && allows_cast(to.scalar, from.scalar, casting);
}

}  // namespace

void prefetch_after(std::span<const ArrayPair> pairs, size_t position) {
  constexpr size_t ahead = 6;
  if (position + 2 * ahead >= pairs.size()) return;
  const auto prefetch_lines = [](const void* start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 64)
      __builtin_prefetch(static_cast<const char*>(start) + at);
  };
  for (const auto side : {&ArrayPair::dst, &ArrayPair::src}) {
    prefetch_lines(pairs[position + 2 * ahead].*side, sizeof(Array) + 63);
    prefetch_lines((pairs[position + ahead].*side)->memory.allocation.get(),
                   sizeof(Allocation) + 63);
  }
}

std::optional<Event> try_copy_device_runs(std::span<const ArrayPair> pairs,
                                          const CastOptions& options, const Schedule& schedule) {
  if (pairs.size() < least_tabled_copies || options.saturate || trace::is_recording()) return {};
  const Array& first = *pairs[0].dst;
  Queue& queue = first.queue();
  const DeviceTraits& traits = queue.device().traits();
  if ((schedule.queue && schedule.queue != &queue) || traits.runs_on_host ||
      traits.has_only_host_memory || !is_run_on_device(first, *pairs[0].src, options, queue)) {
    return {};
  }
  std::vector<RunOnDevice> runs;
  std::vector<EndRange> ranges;
  std::optional<Conversion> cast;
  runs.reserve(pairs.size());
  ranges.reserve(2 * pairs.size());
  for (size_t position = 0; position < pairs.size(); ++position) {
    prefetch_after(pairs, position);
    const auto [dst, src] = pairs[position];
    if (!is_run_on_device(*dst, *src, options, queue)) return {};
    const bool is_cast = dst->dtype != src->dtype;
    if (is_cast && !joins_cast(cast, dst->dtype, src->dtype, options.casting)) return {};
    const int64_t items = is_cast ? dst->layout.count() : dst->layout.nbytes();
    if (items == 0) continue;
    runs.push_back({dst->memory.allocation.get(), src->memory.allocation.get(), dst->address(),
                    src->address(), items, is_cast});
    for (const Array* end : {dst, src}) {
      const auto begin = reinterpret_cast<uintptr_t>(end->address().pointer);
      ranges.push_back({begin, begin + end->layout.nbytes(), ranges.size()});
    }
  }
  if (runs.size() < least_tabled_copies || !are_destinations_alone(ranges) ||
      capturing_queue_for(first.memory, schedule.queue)) {
    return {};
  }
  const Blocking blocking;
  CopyKernels& kernels = copy_kernels_of(queue.context(), queue.device());
  if (!kernels.available() || (cast && !kernels.can_convert(*cast))) return {};
  Submission work(queue, schedule.depends);
  for (const RunOnDevice& run : runs) {
    work.use(*run.written, Access::write);
    work.use(*run.read, Access::read);
  }
  work.begin();
  TabledCopies copies(kernels, queue.backend(), queue.handle());
  for (const RunOnDevice& run : runs) {
    if (cast && run.is_cast) {
      copies.add_run(run.items, *cast, run.dst, run.src);
    } else {
      copies.add_run(run.items, run.dst, run.src);
    }
  }
  copies.finish();
  if (!schedule.wait) return work.event();
  work.wait_unrecorded();
  return Event();
}

}  // namespace usm

// Checks the pairs of a batch, and makes an item of each.
#include "copy/batch.hpp"

#include <vector>

#include "copy/batch_execution.hpp"
#include "copy/copy.hpp"
#include "copy/device_runs.hpp"

namespace usm {
namespace {

void describe_pair(Item& item, const Array& dst, const Array& src, Casting casting) {
  if (dst.dtype.scalar != src.dtype.scalar) check_cast(dst.dtype.scalar, src.dtype.scalar, casting);
  check_destination(dst);
  const Layout& layout = dst.layout;
  set_ends(item, dst, 0, src);
  Axes& axes = item.shape.axes;
  const auto add_axes = [&](const Dims& src_strides) {
    for (size_t axis = 0; axis < layout.rank(); ++axis) {
      axes.push_back({layout.shape[axis], layout.strides[axis], src_strides[axis]});
    }
  };
  if (layout.shape == src.layout.shape) return add_axes(src.layout.strides);
  add_axes(broadcast_strides(src.layout, layout.shape));
}

Event copy_pairs(std::span<const ArrayPair> pairs, const CastOptions& options,
                 const Schedule& schedule, Destinations destinations) {
  if (options.scale || options.bias) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "a batch of pairs takes no 'scale' or 'bias'; stack or concatenate the arrays, or copy "
         "each by itself");
  }
  if (auto done = try_copy_device_runs(pairs, options, schedule)) return std::move(*done);
  const auto describe = [&](size_t position, Item& item) {
    prefetch_after(pairs, position);
    try {
      describe_pair(item, *pairs[position].dst, *pairs[position].src, options.casting);
    } catch (const Error& error) {
      throw ItemError("pair", position, error);
    }
  };
  Batch batch{pairs.size(), describe, {}, destinations};
  if (!options.asks_nothing()) batch.conversions.by_working_type[0] = {options.saturate, {}};
  return carry_out_batch(batch, schedule);
}

std::vector<ArrayPair> paired(std::span<const Array> dsts, std::span<const Array> srcs) {
  check_pair_counts(dsts.size(), srcs.size());
  std::vector<ArrayPair> pairs(dsts.size());
  for (size_t index = 0; index < pairs.size(); ++index) pairs[index] = {&dsts[index], &srcs[index]};
  return pairs;
}

}  // namespace

void check_pair_counts(size_t dsts, size_t srcs) {
  if (dsts == srcs) return;
  fail(USMEM_ERROR_INVALID_VALUE, "cannot pair ", dsts, " destinations with ", srcs,
       " sources; the two lists must be equally long");
}

void copy_many(std::span<const ArrayPair> pairs, const CastOptions& options, Queue* queue,
               Destinations destinations) {
  copy_pairs(pairs, options, {queue, {}, true}, destinations);
}

Event copy_many_async(std::span<const ArrayPair> pairs, const CastOptions& options, Queue* queue,
                      std::span<const Event> depends, Destinations destinations) {
  return copy_pairs(pairs, options, {queue, depends, false}, destinations);
}

void copy_many(std::span<const Array> dsts, std::span<const Array> srcs, const CastOptions& options,
               Queue* queue, Destinations destinations) {
  copy_many(paired(dsts, srcs), options, queue, destinations);
}

Event copy_many_async(std::span<const Array> dsts, std::span<const Array> srcs,
                      const CastOptions& options, Queue* queue, std::span<const Event> depends,
                      Destinations destinations) {
  return copy_many_async(paired(dsts, srcs), options, queue, depends, destinations);
}

}  // namespace usm

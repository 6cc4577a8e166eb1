// Checks the pairs of a batch, and makes an item of each.
#include "copy/batch.hpp"

#include <vector>

#include "copy/batch_execution.hpp"
#include "copy/copy.hpp"
#include "copy/overlap_many.hpp"

namespace usm {
namespace {

void add_pair(Batch& batch, const Array& dst, const Array& src, Casting casting) {
  if (dst.dtype.scalar != src.dtype.scalar) check_cast(dst.dtype.scalar, src.dtype.scalar, casting);
  check_destination(dst);
  const Layout& layout = dst.layout;
  Axes& axes = batch.add(dst, 0, src).shape.axes;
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
  Batch batch(pairs.size());
  if (!options.asks_nothing()) batch.conversions.fill(RequestedConversion{options.saturate, {}});
  for (size_t position = 0; position < pairs.size(); ++position) {
    try {
      add_pair(batch, *pairs[position].dst, *pairs[position].src, options.casting);
    } catch (const Error& error) {
      throw ItemError("pair", position, error);
    }
  }
  if (destinations == Destinations::fresh) return carry_out_batch(batch, {}, schedule);
  const Overlaps overlaps = find_overlaps(batch.items);
  if (overlaps.destinations) {
    const auto [earlier, later] = *overlaps.destinations;
    throw ItemError("pair", later,
                    Error(USMEM_ERROR_INVALID_VALUE,
                          concat("the destination shares bytes with that of pair ", earlier,
                                 "; give each pair a destination of its own")));
  }
  return carry_out_batch(batch, overlaps.sources, schedule);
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

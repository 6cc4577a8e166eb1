// A batch of contiguous arrays within one device, which needs no plans and no route.
#pragma once

#include <optional>
#include <span>

#include "copy/batch.hpp"

namespace usm {

// Nothing, and nothing done, unless every pair is a run in device memory of one queue, all casts
// are alike, and no destination meets another end. Any other batch, and so every faulty one, takes
// the general path.
std::optional<Event> try_copy_device_runs(std::span<const ArrayPair> pairs,
                                          const CastOptions& options, const Schedule& schedule);

// Thousands of arrays lie all over the heap, and waiting for each would take most of the time.
void prefetch_after(std::span<const ArrayPair> pairs, size_t position);

}  // namespace usm

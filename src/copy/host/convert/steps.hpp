// A conversion as a few steps, each a vector loop over one of the element rules.
#pragma once

#include "copy/host/vector_kernels.hpp"
#include "layout/conversion.hpp"
#include "layout/element_rules.hpp"

namespace usm::hostcopy {

// Steps take this many values at a time, which fills whole cache lines with any type.
inline constexpr int64_t step_values = 64;

// `count` is step_values or more, and `in` does not overlap `out`. Unless `prefetch_by` is 0, `in`
// is prefetched that many bytes on. With `streaming`, `out` begins a cache line and step_values
// divides `count`.
using Step = void (*)(char* out, const char* in, int64_t count, int64_t prefetch_by, bool streaming,
                      const rules::Parameters& parameters);

struct Steps {
  SmallVector<Step, 8> list;       // never empty
  rules::Parameters parameters;    // without the coefficients
  int64_t values_per_element = 1;  // 2 from complex to complex
  int64_t widest_value = 1;        // in bytes, that any step reads or writes
};

// With `scales_each`, the steps read coefficients for every value, and not just the first.
Steps steps_for(const Conversion& conversion, bool scales_each, InstructionSet instructions);

}  // namespace usm::hostcopy

// A conversion as a few steps, each a vector loop over one of the element rules.
#pragma once

#include "copy/host/vector_kernels.hpp"
#include "layout/conversion.hpp"
#include "layout/element_rules.hpp"

namespace usm::hostcopy {

// Steps take this many values at a time, which fills whole cache lines with any type.
inline constexpr int64_t step_values = 64;

struct StepRun {
  char* out;
  const char* in;       // does not overlap `out`
  int64_t count;        // step_values or more
  int64_t prefetch_by;  // bytes beyond those being read, or 0
  bool streaming;       // then `out` begins a line, and step_values divides `count`
};
using Step = void (*)(const StepRun& run, const rules::Parameters& parameters);

struct Steps {
  SmallVector<Step, 8> list;       // never empty
  rules::Parameters parameters;    // without the coefficients
  int64_t values_per_element = 1;  // 2 from complex to complex
  int64_t widest_value = 1;        // in bytes, that any step reads or writes
};

// With `scales_each`, the steps read coefficients for every value, and not just the first.
Steps steps_for(const Conversion& conversion, bool scales_each, InstructionSet instructions);

}  // namespace usm::hostcopy

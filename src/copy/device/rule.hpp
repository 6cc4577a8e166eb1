// A conversion as kernels/numbers.cl has it, and what that asks of a device. Pure: no devices.
#pragma once

#include "copy/device/launch.hpp"

namespace usm::kernel {

// The part of a variant that no layout changes.
ConvertingVariant variant_of(const Conversion& conversion);
Rule rule_of(const ConvertingVariant& variant);
bool uses_float64(const Rule& rule);

// What a device's own floating-point arithmetic does.
struct Arithmetic {
  bool rounds_to_nearest = false;  // with infinities and NaNs
  bool keeps_subnormals = false;   // of float32; every float64 keeps its own
  bool has_float64 = false;
};

bool is_exact(const Conversion& conversion, const Arithmetic& arithmetic);

// The words that each coefficient takes in ConvertParameters or in a table.
int64_t words_per_coefficient(const Conversion& conversion);
void write_coefficients(const Conversion& conversion, const CoefficientRange& range, u64* words);

}  // namespace usm::kernel

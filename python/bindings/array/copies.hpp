// How copy() reads its two operands.
#pragma once

#include "array/array.hpp"
#include "copy/cast_options.hpp"

namespace usm::py {

Array destination_from(nb::handle object);
// Python's numbers have no element type, so they take the destination's. This may therefore widen
// the casting in `options`.
Array source_from(nb::handle object, DType dtype, CastOptions& options);

}  // namespace usm::py

// What a caller asks of a converting copy, and the checks of it that every language shares.
#pragma once

#include "copy/request.hpp"
#include "layout/casting.hpp"
#include "memory/array.hpp"

namespace usm {

struct CastOptions {
  Casting casting = Casting::no;
  bool saturate = false;
  // Real numbers that the host can read, which broadcast to the destination and vary along at most
  // one axis, the same for both. Either permits any cast between real types. Read during the call.
  const Array* scale = nullptr;
  const Array* bias = nullptr;

  bool asks_nothing() const { return casting == Casting::no && !saturate && !scale && !bias; }
};

struct CheckedCast {
  RequestedConversion conversion;
  int varying_axis = -1;
};

// Throws USMEM_ERROR_INVALID_TYPE for types that the options do not allow, and
// USMEM_ERROR_INVALID_VALUE for a scale or bias that does not fit the destination's `shape`.
CheckedCast checked_cast(DType to, DType from, const Dims& shape, const CastOptions& options);

}  // namespace usm

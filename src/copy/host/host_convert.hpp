// Converting copies on the host.
#pragma once

#include "copy/host/host_copy.hpp"
#include "layout/conversion.hpp"

namespace usm {

// `dst` and `src` point at the caller's element zero, at any alignment, and do not overlap. The
// plan need not be simplified. Complex converts only to complex or bool, and takes no coefficients.
// The thread's floating-point modes change nothing, and they and its flags are left as they were.
void host_convert(const ConversionPlan& plan, const Conversion& conversion, void* dst,
                  const void* src, HostCopyOptions options = {});

}  // namespace usm

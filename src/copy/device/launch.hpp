// From a copy plan to kernel launches. Pure: no devices.
#pragma once

#include "base/function_ref.hpp"
#include "copy/device/variant.hpp"
#include "layout/conversion.hpp"

namespace usm {

namespace kernel {
using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;
// Keeps the parameters within the 1024 bytes that every OpenCL device takes.
inline constexpr int RANK = 20;
#include "../../../kernels/parameters.h"
}  // namespace kernel

struct KernelLimits {
  int64_t threads = 256;  // in a group
  int64_t local_bytes = 32768;
  int64_t parameter_bytes = 1024;
  bool reaches_any_pointer = false;  // and not only the allocations of its arguments
  int64_t cache_bytes = 0;
};

// Evenly spaced indices into a conversion's coefficients.
struct CoefficientRange {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 1;

  bool operator==(const CoefficientRange&) const = default;
};

struct KernelLaunch {
  KernelVariant variant;
  size_t groups = 0;
  size_t parameter_bytes = 0;
  CoefficientRange table;  // what the kernel's table holds, if it has one
  union {
    kernel::TileParameters tile{};  // the largest
    kernel::GatherParameters gather;
    kernel::RowsParameters rows;
    kernel::ChannelsParameters channels;
    kernel::TransposeParameters transpose;
    kernel::StaggeredParameters staggered;
    kernel::PlanesParameters planes;
    kernel::ConvertParameters convert;
  } parameters;
};

// One side of a copy, as a kernel gets it.
struct KernelMemory {
  uint64_t address = 0;  // of the memory argument; only the low bits matter
  int64_t offset = 0;    // from there to the plan's element zero
  // A buffer made over host memory may lie at that address, or be an aligned copy of it.
  uint64_t possible_skew = 0;
};

// Kernels count in 31 bits and walk a bounded rank, so a huge plan takes several launches.
void for_each_launch(const CopyPlan& plan, KernelMemory dst, KernelMemory src,
                     const KernelLimits& limits, FunctionRef<void(const KernelLaunch&)> launch);

// The same for a conversion, whose plan is simplified.
void for_each_launch(const ConversionPlan& plan, const Conversion& conversion, KernelMemory dst,
                     KernelMemory src, const KernelLimits& limits,
                     FunctionRef<void(const KernelLaunch&)> launch);

}  // namespace usm

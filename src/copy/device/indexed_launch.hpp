// From a copy with an indexed side to launches of kernels/indexed.cl. Pure: no devices.
#pragma once

#include "copy/device/launch.hpp"
#include "layout/indexing.hpp"

namespace usm {

namespace kernel {
#include "../../../kernels/indexed_parameters.h"
}  // namespace kernel

// `first_index` is where the indices begin in their memory argument, and `row_zero` where the copy
// would begin in the table's, if its first index were 0.
kernel::RowIndexing row_indexing_of(const Indexing& indexing, int64_t first_index,
                                    int64_t row_zero);

using SubmitLaunch = FunctionRef<void(const KernelLaunch&)>;

// As for_each_launch. The indexed side's offset is apparent, and its skew includes the pitch.
void for_each_indexed_launch(const Indexing& indexing, const CopyPlan& plan, KernelMemory dst,
                             KernelMemory src, const KernelLimits& limits, SubmitLaunch submit);
void for_each_indexed_launch(const Indexing& indexing, const ConversionPlan& plan,
                             const Conversion& conversion, KernelMemory dst, KernelMemory src,
                             const KernelLimits& limits, SubmitLaunch submit);

}  // namespace usm

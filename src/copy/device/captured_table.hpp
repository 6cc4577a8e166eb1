// Tables that the kernels of a captured copy read.
#pragma once

#include "base/function_ref.hpp"
#include "order/capture.hpp"

namespace usm {

// Device memory that the graph keeps, holding what `write` puts in `bytes` of host memory. It is
// uploaded once, now: a table that is reused would hold other values at a replay.
Address captured_table(CapturedCall& call, size_t bytes, FunctionRef<void(void*)> write);

}  // namespace usm

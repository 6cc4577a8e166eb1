// The CUDA graph captures that PyTorch and CuPy have under way on this thread.
#pragma once

#include "copy/captured.hpp"
#include "exchange/dlpack/abi.hpp"
#include "support/common.hpp"

namespace usm::py {

// Within this scope, a copy that names no queue and is not on a queue of usmem's own joins the
// capture of PyTorch's or CuPy's current stream, as those libraries' own operations do.
class FollowsCapture {
 public:
  explicit FollowsCapture(bool follows = true);

 private:
  CallersCapture scope_;
};

// `values` were read from `object` for a copy into `dst`. If that is a number, a list or a tuple,
// and the copy is captured, the graph gets the values as they are now.
void fix_if_captured(nb::handle object, Array& values, const Array& dst, Queue* asked);

// For a CUDA array of PyTorch or CuPy: that library's current stream, if it is under capture.
Ref<Queue> capturing_queue_of_producer(nb::handle object, dl::Place place);

}  // namespace usm::py

// A typed, strided view of memory.
#pragma once

#include "layout/dtype.hpp"
#include "layout/layout.hpp"
#include "memory/memory.hpp"

namespace usm {

struct Array {
  Memory memory;
  int64_t offset = 0;  // bytes from the start of `memory` to the element at index zero
  Layout layout;
  DType dtype;

  Queue& queue() const { return *memory.queue; }
  Address address() const { return be::advance(memory.address(), offset); }
};

// `layout` must be dense, with no negative stride: see dense_layout() and dense_like().
Array allocate_array(Queue& queue, usmem_kind kind, Layout layout, DType dtype,
                     int64_t alignment = 0);
// Checks the layout, and that its elements lie within `memory`.
Array view_array(Memory memory, int64_t offset, Layout layout, DType dtype);

}  // namespace usm

// The same memory in another process of this machine.
#pragma once

#include <string>
#include <string_view>

#include "memory/array.hpp"

namespace usm {

// As allocate() and allocate_array(), but not from a pool. Every alignment is met.
Memory allocate_shareable(Queue& queue, usmem_kind kind, size_t nbytes, int64_t alignment = 0);
Array allocate_shareable(Queue& queue, usmem_kind kind, Layout layout, DType dtype);

// Waits for the work pending on the memory. The handle opens while this process holds the memory.
std::string share(const Array& array);
std::string share(const Memory& memory);

struct Opened {
  Array array;    // its memory holds just the bytes from its lowest to its highest element
  bool is_array;  // else it was shared as plain memory
};
Opened open_shared(std::string_view handle);

}  // namespace usm

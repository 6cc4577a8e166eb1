// Allocations that are known by their address alone, as malloc's are.
#pragma once

#include "memory/memory.hpp"

namespace usm {

// Throws USMEM_ERROR_UNSUPPORTED for memory that has no address, as does keep_raw().
void* required_pointer(const Memory& memory);

// Holds the memory's allocation until take_raw() is given the address that this returns.
void* keep_raw(Memory&& memory);

// Null unless `pointer` came from keep_raw() and has not been taken since.
Ref<Allocation> take_raw(void* pointer) noexcept;

}  // namespace usm

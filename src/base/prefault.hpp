// Brings a range of a new array into memory in one system call, not a fault for each page.
#pragma once

#include <cstddef>

namespace usm {

// Only a hint: it changes no data, and does nothing if the range looks present already.
void prefault(void* start, size_t size) noexcept;

}  // namespace usm

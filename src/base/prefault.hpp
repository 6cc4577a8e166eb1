// Brings a range of a new array into memory in one system call, not a fault for each page.
#pragma once

#include <span>

namespace usm {

// For one of several threads that write adjacent parts of `whole`. A huge page goes to the part in
// which it begins, since two threads that fault it at once would each clear one.
// Only a hint: it changes no data, and does nothing if the range looks present already.
void prefault_part(std::span<char> whole, std::span<char> part) noexcept;

}  // namespace usm

// Brings in a new array's pages before it is written.
#pragma once

#include <span>

namespace usm {

// Threads that write side by side would each clear the same huge page, and all but one in vain.
// Here each takes pages of its own. Can be interrupted.
void prefault(std::span<char> bytes);

}  // namespace usm

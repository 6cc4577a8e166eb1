// Brings in a new array's pages before it is written.
#pragma once

#include <span>
#include <vector>

namespace usm {

// Threads that write side by side would each clear the same huge page, and all but one in vain.
// Here each takes pages of its own. Can be interrupted.
void prefault(std::span<char> bytes);
// The same for many arrays, of which those that lie side by side count as one.
void prefault_all(std::vector<std::span<char>> arrays);

}  // namespace usm

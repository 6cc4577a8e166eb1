// Whether pages are in memory, and bringing them in.
#pragma once

#include <cstddef>
#include <span>

namespace usm {

inline constexpr size_t huge_page_bytes = size_t{2} << 20;

// Both are hints. Where the kernel refuses, pages come in when they are first written.
bool is_resident(const char* address) noexcept;
void populate(std::span<char> bytes) noexcept;

}  // namespace usm

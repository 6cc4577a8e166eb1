// Memory straight from the operating system.
#pragma once

#include <cstddef>

namespace usm::builtin {

inline constexpr size_t huge_page = size_t{2} << 20;

size_t whole_pages(size_t size);
// Large ranges are aligned to huge pages and advised to use them. Throws if the system refuses.
void* map_pages(size_t size);
void unmap_pages(void* start, size_t size);

}  // namespace usm::builtin

#include "base/prefault.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace usm {

void prefault(void* start, size_t size) noexcept {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<uintptr_t>(start);
  const uintptr_t first = address / page * page;
  unsigned char present = 1;
  mincore(reinterpret_cast<void*>((address + size / 2) / page * page), page, &present);
  if ((present & 1) == 0) {
    madvise(reinterpret_cast<void*>(first), address + size - first, populate_write);
  }
}

}  // namespace usm

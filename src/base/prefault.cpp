#include "base/prefault.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace usm {

void prefault_part(std::span<char> whole, std::span<char> part) noexcept {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14
  constexpr uintptr_t huge_page = uintptr_t{2} << 20;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  // Parts smaller than a huge page would leave all the work to a few of the threads.
  const uintptr_t unit = part.size() >= huge_page ? huge_page : page;
  const auto low = reinterpret_cast<uintptr_t>(whole.data());
  const auto border = [&](const char* pointer) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    return address == low ? low : std::min((address + unit - 1) / unit * unit, low + whole.size());
  };
  const uintptr_t first = border(part.data()) / page * page;
  const uintptr_t end = border(part.data() + part.size());
  unsigned char present = 1;
  mincore(reinterpret_cast<void*>((first + (end - first) / 2) / page * page), page, &present);
  if ((present & 1) == 0) madvise(reinterpret_cast<void*>(first), end - first, populate_write);
}

}  // namespace usm

#include "os/paging.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace usm {
namespace {

char* start_of_page(const char* address) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) / page * page);
}

}  // namespace

bool is_resident(const char* address) noexcept {
  unsigned char present = 1;
  mincore(start_of_page(address), 1, &present);
  return (present & 1) != 0;
}

void populate(std::span<char> bytes) noexcept {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14
  char* first = start_of_page(bytes.data());
  madvise(first, bytes.data() + bytes.size() - first, populate_write);
}

}  // namespace usm

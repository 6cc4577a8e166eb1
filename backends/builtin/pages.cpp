#include "builtin/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "os/descriptor.hpp"

namespace usm::builtin {

size_t whole_pages(size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

void* map_pages(size_t size) {
  size = whole_pages(size);
  // The first touch of a huge page clears all of it, which a small slab may never need.
  const size_t slack = size > huge_page ? huge_page : 0;
  void* mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail(USMEM_ERROR_OUT_OF_MEMORY, "mmap failed: ", errno_text());
  if (slack == 0) return mapped;

  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % huge_page;
  char* start = static_cast<char*>(mapped) + before;
  if (before != 0) unmap_pages(mapped, before);
  unmap_pages(start + size, slack - before);
  madvise(start, size, MADV_HUGEPAGE);  // only advice: a kernel without huge pages refuses it
  return start;
}

void unmap_pages(void* start, size_t size) {
  if (munmap(start, size) != 0) fail(USMEM_ERROR_DRIVER, "munmap failed: ", errno_text());
}

}  // namespace usm::builtin

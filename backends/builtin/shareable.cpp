#include "builtin/shareable.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "builtin/pages.hpp"
#include "os/descriptor.hpp"

namespace usm::builtin {

void allocate_shareable(usmem_be_handle device, usmem_kind kind, size_t size, usmem_be_address* out,
                        size_t* mapped_size, int32_t* descriptor) {
  size = whole_pages(size);
  Descriptor file(memfd_create("usmem", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Sealed, since a process that shrank the file would make the others fault.
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, "making a memory file failed: ", errno_text());
  }
  map_shareable(device, kind, file.get(), size, out);
  *mapped_size = size;
  *descriptor = file.leak();
}

void map_shareable(usmem_be_handle /*device*/, usmem_kind kind, int32_t descriptor,
                   size_t mapped_size, usmem_be_address* out) {
  struct stat about {};
  if (fstat(descriptor, &about) != 0 || std::cmp_not_equal(about.st_size, mapped_size)) {
    fail(USMEM_ERROR_INVALID_VALUE, "the shared memory does not have the ", mapped_size,
         " bytes that its handle says");
  }
  // A range of this size is aligned to a huge page, and the file takes the place of its start.
  const size_t reserved = std::max(mapped_size, 2 * huge_page);
  char* start = static_cast<char*>(map_pages(reserved));
  if (mmap(start, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) ==
      MAP_FAILED) {
    const std::string reason = errno_text();
    unmap_pages(start, reserved);
    fail(USMEM_ERROR_OUT_OF_MEMORY, "mmap failed: ", reason);
  }
  if (reserved > mapped_size) unmap_pages(start + mapped_size, reserved - mapped_size);
  madvise(start, mapped_size, MADV_HUGEPAGE);  // only advice
  *out = {start, 0, start, kind};
}

void unmap_shareable(usmem_be_handle /*device*/, const usmem_be_address* memory,
                     size_t mapped_size) {
  unmap_pages(memory->pointer, mapped_size);
}

}  // namespace usm::builtin

#include "soname.hpp"

#include <link.h>

#include <atomic>
#include <sycl/version.hpp>
#include <usmem/backend.hpp>

namespace usm::sycl_be {
namespace {

std::string_view soname_of(const dl_phdr_info& library) {
  for (int i = 0; i < library.dlpi_phnum; ++i) {
    const auto& segment = library.dlpi_phdr[i];
    if (segment.p_type != PT_DYNAMIC) continue;
    uintptr_t strings = 0;
    const ElfW(Dyn)* name = nullptr;
    for (auto* tag = reinterpret_cast<const ElfW(Dyn)*>(library.dlpi_addr + segment.p_vaddr);
         tag->d_tag != DT_NULL; ++tag) {
      if (tag->d_tag == DT_STRTAB) strings = tag->d_un.d_ptr;
      if (tag->d_tag == DT_SONAME) name = tag;
    }
    if (strings == 0 || name == nullptr) break;
    // The loader relocates this entry only where the segment is writable.
    if (strings < library.dlpi_addr) strings += library.dlpi_addr;
    return reinterpret_cast<const char*>(strings + name->d_un.d_val);
  }
  return {};
}

// The second form is that of the preview ABI, and of copies that auditwheel has renamed.
bool is_sycl_runtime(std::string_view soname) {
  return soname.starts_with("libsycl.so") ||
         (soname.starts_with("libsycl-") && !soname.starts_with("libsycl-jit"));
}

// How many libraries the process has ever loaded.
uint64_t load_count() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* out) {
        *static_cast<uint64_t*>(out) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

void require_one_runtime() {
  static std::atomic<uint64_t> checked_at{0};
  const uint64_t loads = load_count();
  if (checked_at.load(std::memory_order_relaxed) == loads) return;

  struct Search {
    std::string ours = concat("libsycl.so.", __LIBSYCL_MAJOR_VERSION);
    std::string other;
  } search;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* data) {
        auto& state = *static_cast<Search*>(data);
        const std::string_view soname = soname_of(*library);
        if (!is_sycl_runtime(soname) || soname == state.ours) return 0;
        state.other = concat(soname, " (", library->dlpi_name, ")");
        return 1;
      },
      &search);
  if (!search.other.empty()) {
    fail(USMEM_ERROR_EXCHANGE, "the SYCL plug-in was built for ", search.ours,
         ", but this process holds ", search.other,
         "; SYCL objects cannot pass between them, so install packages that use one runtime");
  }
  checked_at.store(loads, std::memory_order_relaxed);
}

}  // namespace usm::sycl_be

#include "copy/host/prefault.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/blocking.hpp"
#include "base/workers.hpp"
#include "os/paging.hpp"

namespace usm {
namespace {

constexpr size_t least_prefaulted_bytes = size_t{4} << 20;
constexpr size_t uninterrupted_prefault_bytes = size_t{1} << 30;
constexpr int most_prefaulting_threads = 16;

// An array is mostly either new or written all over, so a few looks tell.
bool has_absent_pages(std::span<char> bytes) {
  for (size_t eighth = 1; eighth < 8; eighth += 2) {
    if (!is_resident(&bytes[bytes.size() / 8 * eighth])) return true;
  }
  return false;
}

void populate_on_threads(std::span<char> bytes) {
  const size_t skew = reinterpret_cast<uintptr_t>(bytes.data()) % huge_page_bytes;
  const size_t pages = (skew + bytes.size() - 1) / huge_page_bytes + 1;
  std::atomic<size_t> next{0};
  run_parallel(static_cast<int>(std::min<size_t>(pages, most_prefaulting_threads)), [&](int) {
    for (size_t page = next++; page < pages; page = next++) {
      const size_t begin = std::max(page * huge_page_bytes, skew) - skew;
      const size_t end = std::min((page + 1) * huge_page_bytes - skew, bytes.size());
      populate(bytes.subspan(begin, end - begin));
    }
  });
}

}  // namespace

void prefault(std::span<char> bytes) {
  if (bytes.size() < least_prefaulted_bytes) return;
  for (size_t at = 0; at < bytes.size(); at += uninterrupted_prefault_bytes) {
    if (at != 0) check_interrupt();
    const auto part = bytes.subspan(at, std::min(uninterrupted_prefault_bytes, bytes.size() - at));
    if (has_absent_pages(part)) populate_on_threads(part);
  }
}

void prefault_all(std::vector<std::span<char>> arrays) {
  // A pool's blocks this small lie in slabs of their own, of one huge page at most.
  constexpr size_t least_joined_bytes = size_t{256} << 10;
  // A gap that is shorter than any page lies in its neighbours' pages.
  constexpr uintptr_t least_page_bytes = 4096;
  std::erase_if(arrays, [](std::span<char> bytes) { return bytes.size() < least_joined_bytes; });
  const auto start_of = [](std::span<char> bytes) {
    return reinterpret_cast<uintptr_t>(bytes.data());
  };
  std::ranges::sort(arrays, {}, start_of);
  for (size_t next = 0; next < arrays.size();) {
    std::span<char> joined = arrays[next++];
    for (; next < arrays.size(); ++next) {
      const uintptr_t offset = start_of(arrays[next]) - start_of(joined);
      if (offset >= joined.size() + least_page_bytes) break;
      joined = {joined.data(), std::max(joined.size(), offset + arrays[next].size())};
    }
    prefault(joined);
  }
}

}  // namespace usm

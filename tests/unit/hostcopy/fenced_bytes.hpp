#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace usm::testing {

// Address space with an unreadable page on each side. Only the pages that are touched cost memory.
class FencedBytes {
 public:
  explicit FencedBytes(int64_t size) : size_((size + page_ - 1) / page_ * page_) {
    void* mapped = mmap(nullptr, size_ + 2 * page_, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    begin_ = static_cast<char*>(mapped) + page_;
    if (mapped == MAP_FAILED || mprotect(begin_, size_, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
  }
  ~FencedBytes() { munmap(begin_ - page_, size_ + 2 * page_); }
  char* begin() const { return begin_; }
  char* end() const { return begin_ + size_; }

 private:
  int64_t page_ = sysconf(_SC_PAGESIZE);
  int64_t size_;
  char* begin_;
};

}  // namespace usm::testing

// A file as an allocation, so that its regions are arrays, which views and copies take.
#pragma once

#include "base/open_file.hpp"
#include "memory/array.hpp"

namespace usm {

// Its address has no pointer, and an offset that is a position in the file. The base stands for the
// file itself, whichever descriptor reaches it. The host must never be given such an address, so an
// array in a file goes to nothing but views and copies.
class FileAllocation final : public Allocation {
 public:
  explicit FileAllocation(Ref<OpenFile> file);

  const std::string& path() const { return path_; }
  // Throws USMEM_ERROR_INVALID_VALUE once it is closed.
  Ref<OpenFile> opened();
  bool is_closed();
  // Copies that have begun keep the descriptor until they end.
  void close();

 private:
  const std::string path_;
  ShortLock lock_;
  Ref<OpenFile> file_;
};

inline bool is_in_file(const Allocation& allocation) {
  const Address& address = allocation.address();
  return address.pointer == nullptr && address.base != nullptr && allocation.is_pageable();
}
inline bool is_in_file(const Array& array) { return is_in_file(*array.memory.allocation); }
// Only where is_in_file() holds.
inline FileAllocation& file_of(const Memory& memory) {
  return static_cast<FileAllocation&>(*memory.allocation);
}

// Element zero is at `offset`. Checks the layout, and that no element lies before the file's start.
Array file_region(FileAllocation& file, int64_t offset, Layout layout, DType dtype);
// Throws if the region's file is closed, not open for reading, or too short. A copy would find that
// only once it had begun.
void check_file_source(const Array& region);

}  // namespace usm

// Compiled kernels on disk. No failure here is an error: it only costs a compile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace usm {

// USMEM_CACHE_DIR, else usmem in the user's cache folder. Empty if there is none.
std::string kernel_cache_directory();

// Safe under concurrent threads and processes: a file appears whole, by a rename.
class KernelCache {
 public:
  // Room for about a thousand kernels.
  static constexpr uintmax_t usual_capacity = uintmax_t{128} << 20;

  explicit KernelCache(std::string directory, uintmax_t capacity = usual_capacity)
      : directory_(std::move(directory)), capacity_(capacity) {}

  // `key` is everything that the binary depends on. A damaged file is not found.
  std::optional<std::string> find(std::string_view key) const;
  // Then removes the least recently used kernels, until the rest fit the capacity.
  void keep(std::string_view key, std::string_view binary) const;

 private:
  std::string path_of(std::string_view key) const;
  void trim() const;

  std::string directory_;
  uintmax_t capacity_;
};

}  // namespace usm

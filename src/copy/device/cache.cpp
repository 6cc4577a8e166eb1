// A file is a checksum of the rest, the key's size, the whole key, and the binary.
#include "copy/device/cache.hpp"

#include <cstdint>
#include <cstdio>

#include "base/process.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace usm {
namespace {

constexpr size_t cache_digits = 16;
constexpr int64_t largest_cache_file = int64_t{64} << 20;

std::string cache_number(uint64_t number) {
  std::string text(cache_digits, '0');
  for (size_t digit = cache_digits; digit-- > 0; number >>= 4) {
    text[digit] = "0123456789abcdef"[number & 15];
  }
  return text;
}

// FNV-1a.
std::string cache_checksum(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return cache_number(hash);
}

std::string cache_heading(std::string_view key) { return cache_number(key.size()).append(key); }

// Copies work without a cache, so only a folder that the user asked for is worth a word.
void warn_of_chosen_directory(const std::string& directory) {
  static std::atomic<bool> has_warned{false};
  const std::string why = errno_text();
  if (environment("USMEM_CACHE_DIR") != directory || has_warned.exchange(true)) return;
  std::fprintf(stderr,
               "usmem: USMEM_CACHE_DIR is '%s', where kernels cannot be kept: %s; set it to a "
               "writable folder, or unset it\n",
               directory.c_str(), why.c_str());
}

}  // namespace

std::string kernel_cache_directory() {
  if (const auto chosen = environment("USMEM_CACHE_DIR")) return *chosen;
  const auto shared = environment("XDG_CACHE_HOME");
  if (shared && shared->front() == '/') return *shared + "/usmem";
  const auto home = environment("HOME");
  return home ? *home + "/.cache/usmem" : "";
}

std::string KernelCache::path_of(std::string_view key) const {
  return directory_ + "/" + cache_checksum(key) + ".kernel";
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  if (directory_.empty()) return std::nullopt;
  // A binary may be host code, so a file that another user could have written is not trusted.
  const std::string file = read_own_file(path_of(key), largest_cache_file);
  if (file.size() < cache_digits) return std::nullopt;
  const std::string_view rest = std::string_view(file).substr(cache_digits);
  const std::string heading = cache_heading(key);
  if (!file.starts_with(cache_checksum(rest)) || !rest.starts_with(heading)) return std::nullopt;
  return std::string(rest.substr(heading.size()));
}

void KernelCache::keep(std::string_view key, std::string_view binary) const {
  if (directory_.empty()) return;
  const std::string rest = cache_heading(key).append(binary);
  const std::string file = cache_checksum(rest) + rest;
  const std::string path = path_of(key);
  make_own_directories(directory_);
  if (!try_replace_file(path, file)) warn_of_chosen_directory(directory_);
}

}  // namespace usm

// A file is a checksum of the rest, the key's size, the whole key, and the binary.
// Its time of modification is when it was last used.
#include "copy/device/cache.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "base/process.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace usm {
namespace {

constexpr size_t cache_digits = 16;
constexpr std::string_view cache_alphabet = "0123456789abcdef";
constexpr std::string_view cache_suffix = ".kernel";
constexpr int64_t largest_cache_file = int64_t{64} << 20;

std::string cache_number(uint64_t number) {
  std::string text(cache_digits, '0');
  for (size_t digit = cache_digits; digit-- > 0; number >>= 4) {
    text[digit] = cache_alphabet[number & 15];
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

// Of a kernel, or of the draft that a process left when it was killed.
bool is_cache_name(std::string_view name) {
  if (name.find_first_not_of(cache_alphabet) != cache_digits) return false;
  name.remove_prefix(cache_digits);
  if (!name.starts_with(cache_suffix)) return false;
  name.remove_prefix(cache_suffix.size());
  return name.empty() || (name.size() == sizeof ".XXXXXX" - 1 && name.front() == '.');
}

// The folder may be one that the user keeps other things in, so a name alone is not enough.
bool begins_as_cache_file(const std::string& path) {
  const std::string start = read_own_file(path, largest_cache_file).substr(0, 2 * cache_digits);
  return start.size() == 2 * cache_digits &&
         start.find_first_not_of(cache_alphabet) == std::string::npos;
}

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
  return directory_ + "/" + cache_checksum(key).append(cache_suffix);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  if (directory_.empty()) return std::nullopt;
  // A binary may be host code, so a file that another user could have written is not trusted.
  const std::string file = read_own_file(path_of(key), largest_cache_file);
  if (file.size() < cache_digits) return std::nullopt;
  const std::string_view rest = std::string_view(file).substr(cache_digits);
  const std::string heading = cache_heading(key);
  if (!file.starts_with(cache_checksum(rest)) || !rest.starts_with(heading)) return std::nullopt;
  touch_file(path_of(key));
  return std::string(rest.substr(heading.size()));
}

void KernelCache::keep(std::string_view key, std::string_view binary) const {
  if (directory_.empty()) return;
  const std::string rest = cache_heading(key).append(binary);
  const std::string file = cache_checksum(rest) + rest;
  const std::string path = path_of(key);
  make_own_directories(directory_);
  if (!try_replace_file(path, file)) return warn_of_chosen_directory(directory_);
  trim();
}

// Takes no lock. A reader keeps a file that it has open, and the worst that a race does is to
// remove a kernel just after its use, which costs a compile.
void KernelCache::trim() const {
  std::vector<OwnFile> files = list_own_files(directory_);
  std::erase_if(files, [](const OwnFile& file) { return !is_cache_name(file.name); });
  std::ranges::sort(files, std::greater<>(), &OwnFile::modified_ns);
  uintmax_t total = 0;
  for (const OwnFile& file : files) {
    total += file.size;
    const std::string path = directory_ + "/" + file.name;
    if (total > capacity_ && begins_as_cache_file(path)) std::remove(path.c_str());
  }
}

}  // namespace usm

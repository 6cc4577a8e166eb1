// Small files that belong to this user alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace usm {

// Empty unless it is a regular file of at most that size, which no other user can write.
std::string read_own_file(const std::string& path, int64_t most_bytes);
// Makes those that are missing, where it can.
void make_own_directories(const std::string& path);
// The file appears whole or not at all. False, with errno set, if its folder takes no new file.
bool try_replace_file(const std::string& path, std::string_view bytes);
// Sets its time of modification to the present, where it can.
void touch_file(const std::string& path);

struct OwnFile {
  std::string name;
  uintmax_t size = 0;
  int64_t modified_ns = 0;
};

// This user's regular files, without links. Empty if the folder cannot be read.
std::vector<OwnFile> list_own_files(const std::string& directory);

}  // namespace usm

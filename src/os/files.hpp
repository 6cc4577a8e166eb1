// Small files that belong to this user alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace usm {

// Empty unless it is a regular file of at most that size, which no other user can write.
std::string read_own_file(const std::string& path, int64_t most_bytes);
// Makes those that are missing, where it can.
void make_own_directories(const std::string& path);
// The file appears whole or not at all. False, with errno set, if its folder takes no new file.
bool try_replace_file(const std::string& path, std::string_view bytes);

}  // namespace usm

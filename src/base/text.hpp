// Small string helpers for settings and messages.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace usm {

// The parts between separators, in lower case and without surrounding spaces.
std::vector<std::string> split_words(std::string_view text, char separator);
std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");
// "512 bytes", "1073741824 bytes (1.0 GiB)".
std::string describe_bytes(size_t bytes);
// "1 allocation", "2 allocations".
std::string counted(size_t count, std::string_view noun);

}  // namespace usm

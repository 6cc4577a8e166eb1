#include "base/text.hpp"

#include "base/error.hpp"

namespace usm {

std::vector<std::string> split_words(std::string_view text, char separator) {
  constexpr std::string_view spaces = " \t\r\n";
  std::vector<std::string> words;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    std::string word(text.substr(start, end - start));
    word.erase(word.find_last_not_of(spaces) + 1);
    word.erase(0, word.find_first_not_of(spaces));
    for (char& letter : word) {
      if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    words.push_back(std::move(word));
    start = end + 1;
  }
  return words;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != &words.front()) text += separator;
    text += word;
  }
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string describe_bytes(size_t bytes) {
  if (bytes < (size_t{1} << 20)) return concat(bytes, " bytes");
  const bool large = bytes >= (size_t{1} << 30);
  const size_t tenths = ((bytes >> (large ? 20 : 10)) * 10 + 512) >> 10;
  return concat(bytes, " bytes (", tenths / 10, '.', tenths % 10, large ? " GiB)" : " MiB)");
}

}  // namespace usm

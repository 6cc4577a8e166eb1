#include <algorithm>
#include <map>

#include "device/discovery.hpp"
#include "device/filter.hpp"
#include "layout/dtype.hpp"
#include "proof/fuzz/target.hpp"

namespace usm::fuzz {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Trims the word, and returns its place in backend:type:number, from 1; or 0 if it has none.
int place_in_filter(std::string& word) {
  word.erase(0, word.find_first_not_of(" \t\r\n"));
  word.erase(word.find_last_not_of(" \t\r\n") + 1);
  if (is_among(word, {"builtin", "cuda", "opencl", "level_zero", "hip", "test"})) return 1;
  if (is_among(word, {"cpu", "gpu", "accelerator", "custom"})) return 2;
  if (word.empty() || word.find_first_not_of("0123456789") != std::string::npos) return 0;
  word.erase(0, std::min(word.find_first_not_of('0'), word.size() - 1));
  return word.size() < 20 || (word.size() == 20 && word <= "18446744073709551615") ? 3 : 0;
}

// Each word followed by ':' and each alternative by ','; nothing if the text is malformed.
std::optional<std::string> plain_filters(std::string_view text) {
  std::string plain;
  std::string word;
  int last_place = 0;
  for (const char letter : std::string(text) + ',') {
    if (letter != ':' && letter != ',') {
      word += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
      continue;
    }
    const int place = place_in_filter(word);
    if (place <= last_place) return std::nullopt;
    last_place = letter == ',' ? 0 : place;
    plain += std::exchange(word, "") + (letter == ',' ? ":," : ":");
  }
  return plain;
}

void check_typestr(std::string_view text, DType dtype) {
  const std::string plain = typestr_of(dtype).value_or("?");
  require(parse_typestr(plain) == dtype, "a type string reads back as its type");
  require(text.ends_with(plain.substr(1)) && text.size() <= plain.size(), "only the mark differs");
  require(plain.substr(2) == std::to_string(dtype.itemsize()), "the digits are the size");
  require(dtype.swapped == (text[0] == '>' && dtype.itemsize() > 1), "'>' is the other order");
}

// The sizes are those of Python's struct module on a 64-bit, little-endian machine.
void check_buffer_format(std::string_view text, DType dtype) {
  require(parse_buffer_format(buffer_format_of(dtype)) == dtype, "a format reads back");
  const bool standard = is_among(text.substr(0, 1), {"<", ">", "=", "!"});
  const std::map<int64_t, std::string> letters_of_size{{1, "?bBc"},
                                                       {2, "hHe"},
                                                       {4, standard ? "iIflL" : "iIf"},
                                                       {8, standard ? "qQnNdF" : "qQnNdFlL"},
                                                       {16, "D"}};
  const bool is_pair = text.find('Z') != std::string_view::npos;
  require(letters_of_size.at(dtype.itemsize() / (is_pair ? 2 : 1)).find(text.back()) !=
              std::string::npos,
          "the letter gives the size");
  require(dtype.swapped == ((text[0] == '>' || text[0] == '!') && dtype.itemsize() > 1),
          "'>' and '!' are the other order");
}

}  // namespace

void filter_strings(Input& input) {
  const std::string_view text = input.text();
  const std::optional<std::string> expected = plain_filters(text);
  require(is_refused([&] { parse_filters(text); }) == !expected, "only a bad filter is refused");
  const std::vector<Filter> filters = parse_filters(text);
  std::string found;
  for (const Filter& filter : filters) {
    if (!filter.backend.empty()) found += filter.backend + ':';
    if (filter.type) found += concat(device_type_name(*filter.type), ':');
    if (filter.number) found += concat(*filter.number, ':');
    found += ',';
  }
  require(found == expected, "a filter says what its text says");
  const Device& device = select_device(text);
  require(std::any_of(filters.begin(), filters.end(),
                      [&](const Filter& filter) { return filter.matches(device); }),
          "the chosen device matches");
}

void type_strings(Input& input) {
  const std::string_view text = input.text();
  const auto from_typestr = parse_typestr(text);
  const auto from_format = parse_buffer_format(text);
  const auto from_name = scalar_from_name(text);
  if (from_typestr) check_typestr(text, *from_typestr);
  if (from_format) check_buffer_format(text, *from_format);
  if (from_name) require(scalar_name(*from_name) == text, "a name reads back");
  if (!from_typestr && !from_format && !from_name) fail(USMEM_ERROR_INVALID_TYPE, "not a type");
}

}  // namespace usm::fuzz

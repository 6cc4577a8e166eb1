#include "profile/report/json.hpp"

#include "base/error.hpp"

namespace usm::trace {

Json::Json(const std::string& text) : text_("\"") {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      text_ += concat('\\', letter);
    } else if (static_cast<uint8_t>(letter) < 0x20 || letter == '<' || letter == '&') {
      text_ += concat("\\u00", digits[letter >> 4], digits[letter & 15]);
    } else {
      text_ += letter;
    }
  }
  text_ += '"';
}

Json Json::raw(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::decimal(int64_t value, size_t places) {
  std::string digits = std::to_string(value);
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  return raw(digits.insert(digits.size() - places, 1, '.'));
}

Json Json::object(std::initializer_list<Field> fields) {
  std::string text = "{";
  for (const auto& [key, value] : fields) {
    text.append(text.size() > 1 ? ",\"" : "\"").append(key).append("\":").append(value.text_);
  }
  return raw(std::move(text) + '}');
}

Json Json::array(const std::vector<Json>& items) {
  std::string text = "[";
  for (const Json& item : items) text.append(text.size() > 1 ? "," : "").append(item.text_);
  return raw(std::move(text) + ']');
}

}  // namespace usm::trace

// Builds JSON text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace usm::trace {

class Json {
 public:
  using Field = std::pair<std::string_view, Json>;

  Json() : text_("null") {}
  template <class Integer>
  requires std::is_integral_v<Integer> Json(Integer value) : text_(std::to_string(value)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  // Valid UTF-8. What HTML gives a meaning is escaped too, so the result can stand in a page.
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}

  // `value` with its last `places` digits after the point. It is not negative.
  static Json decimal(int64_t value, size_t places);
  static Json object(std::initializer_list<Field> fields);
  static Json array(const std::vector<Json>& items);

  const std::string& text() const { return text_; }

 private:
  static Json raw(std::string text);
  std::string text_;
};

}  // namespace usm::trace

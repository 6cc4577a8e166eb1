#include "device/filter.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "roster.hpp"

namespace usm {
namespace {

std::string public_driver_names() {
  std::vector<std::string> names;
  for (const DriverFacts& driver : known_drivers) {
    const auto hides_it = [&](const BackendFacts& backend) {
      return backend.is_for_tests && backend.name == driver.name;
    };
    if (std::ranges::none_of(known_backends, hides_it)) names.emplace_back(driver.name);
  }
  return join(names);
}

std::optional<size_t> parse_device_number(const std::string& word) {
  size_t number = 0;
  const char* end = word.data() + word.size();
  const auto parsed = std::from_chars(word.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

Filter parse_filter(const std::string& alternative, std::string_view whole) {
  const std::vector<std::string> words = split_words(alternative, ':');
  auto word = words.begin();
  Filter filter;
  if (std::ranges::find(known_drivers, *word, &DriverFacts::name) != known_drivers.end()) {
    filter.backend = *word++;
  }
  if (word != words.end()) filter.type = parse_device_type(*word);
  if (filter.type) ++word;
  if (word != words.end()) filter.number = parse_device_number(*word);
  if (filter.number) ++word;
  if (word != words.end()) {
    fail(USMEM_ERROR_NO_DEVICE, "cannot read '", *word, "' in the filter string '", whole,
         "'; write backend:type:number with any part left out, such as 'cuda:gpu:0' or 'cpu'. "
         "Back ends: ",
         public_driver_names(), ". Types: cpu, gpu, accelerator");
  }
  return filter;
}

}  // namespace

std::optional<DeviceType> parse_device_type(std::string_view name) {
  for (const DeviceType type :
       {DeviceType::cpu, DeviceType::gpu, DeviceType::accelerator, DeviceType::custom}) {
    if (name == device_type_name(type)) return type;
  }
  return std::nullopt;
}

std::vector<Filter> parse_filters(std::string_view text) {
  std::vector<Filter> filters;
  for (const std::string& alternative : split_words(text, ',')) {
    filters.push_back(parse_filter(alternative, text));
  }
  return filters;
}

}  // namespace usm

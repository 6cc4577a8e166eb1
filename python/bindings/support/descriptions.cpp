#include "support/descriptions.hpp"

#include <algorithm>

namespace usm::py {
namespace {

constexpr Description no_description;
constexpr Description descriptions[]{
#include "descriptions.inc"
};

}  // namespace

const Description& description_of(std::string_view name) {
  const auto* found = std::ranges::lower_bound(descriptions, name, {}, &Description::name);
  return found != std::end(descriptions) && found->name == name ? *found : no_description;
}

const Description& description_of(std::string_view owner, std::string_view member) {
  return description_of(std::string(owner).append(".").append(member));
}

std::string signed_doc(std::string_view name) {
  const Description& description = description_of(name);
  std::string_view signature = description.signature;
  if (signature.empty()) return description.text;
  signature.remove_prefix(std::string_view("def ").size());
  std::string doc = description.plain_signature;
  return doc.append("\n--\n\n").append(signature).append("\n\n").append(description.text);
}

}  // namespace usm::py

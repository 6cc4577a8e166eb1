// The containers that trees are made of: taking one apart, and making another like it.
#pragma once

#include "support/common.hpp"

namespace usm::py {

// What a container held at one moment.
struct Container {
  enum class Kind : uint8_t {
    list,
    other_list,  // a deque or a UserList
    tuple,
    dict,           // or UserDict
    file_mapping,   // of open_file(), which only a plain dict can imitate
    other_mapping,  // whose copy may share its storage, even a file, so is never written to
  };

  // Nothing for a leaf.
  static std::optional<Container> open(nb::handle object);

  size_t size() const { return values.size(); }
  nb::handle at(size_t slot) const { return list_item(values.ptr(), slot); }
  // As Python writes it: ['bias'], [3] or .field.
  std::string step_to(size_t slot) const;
  // One of the same class, with the same keys and attributes, that holds `values` as they are now.
  nb::object rebuilt() const;

  nb::object object;
  Kind kind;
  nb::object keys;  // a list; invalid for a sequence
  nb::list values;
};

}  // namespace usm::py

// Signatures and docstrings. The build makes their table from the stubs in usmem/_usmem/.
#pragma once

#include <string>
#include <string_view>

namespace usm::py {

// A field is empty where the stubs say nothing, and none is ever freed.
struct Description {
  std::string_view name;             // "asarray", "Array" or "Array.reshape"
  const char* signature = "";        // "def reshape(*shape: ShapeLike, ...) -> Array"
  const char* plain_signature = "";  // without types, as CPython's __text_signature__ must be
  const char* text = "";
};

const Description& description_of(std::string_view name);
const Description& description_of(std::string_view owner, std::string_view member);

// For a class, or a function that nanobind did not make. Its __doc__ then starts with the typed
// signature, as that of nanobind's functions does.
std::string signed_doc(std::string_view name);

}  // namespace usm::py

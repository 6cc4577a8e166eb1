// The native calls that led here, and the files they lie in.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace usm {

// Gives `go_on` an address within each call, from the innermost out, until it returns false.
void walk_calls(std::function<bool(uintptr_t call)> go_on);

struct CodeOrigin {
  std::string_view library;  // empty in the program itself
  std::string_view file;     // the library's or the program's
  uintptr_t offset;          // as addr2line takes it
  std::string function;      // empty if unknown
};
std::optional<CodeOrigin> origin_of_code(uintptr_t address);

}  // namespace usm

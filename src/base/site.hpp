// The place in the user's program from which a call came.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace usm::trace {

// Lives as long as the process. Its texts are valid UTF-8 without control characters.
struct Site {
  std::string file;      // a source file, or a program or library with "+0x" and an offset
  std::string function;  // empty if unknown
  int32_t line;          // 0 in native code

  // "train.py:12 in load", with the whole path.
  std::string text() const;
};

// The same object for the same arguments. Once the table is full, one site stands for new ones.
const Site& site_at(std::string_view file, std::string_view function, int32_t line);
bool is_overflow_site(const Site& site);

// An interpreter's hook gives null on a thread whose frames it cannot read.
using SiteHook = const Site* (*)() noexcept;
void set_site_hook(SiteHook hook) noexcept;

// The hook's answer, else the nearest native caller outside usmem. Hold no ShortLock.
const Site& current_site();

}  // namespace usm::trace

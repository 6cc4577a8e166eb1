// Fuzz targets, for our own driver and for libFuzzer. A target may throw usm::Error, which is a
// refusal; any other exception is a finding.
#pragma once

#include <array>
#include <string_view>

#include "base/error.hpp"

namespace usm::fuzz {

// Once the bytes run out, it gives zeros.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  std::string_view text() { return std::exchange(rest_, {}); }
  uint8_t byte() {
    if (rest_.empty()) return 0;
    const auto first = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }
  size_t below(size_t limit) { return byte() % limit; }
  bool rarely() { return byte() >= 240; }

  // Mostly from 0 to below `usual`; else negative, near a power of two, or anything.
  int64_t number(size_t usual) {
    if (!rarely()) return static_cast<int64_t>(below(usual));
    const uint8_t form = byte();
    uint64_t bits = 0;
    if (form % 4 == 0) {
      for (int part = 0; part < 8; ++part) bits = bits << 8 | byte();
    } else {
      constexpr std::array powers{0, 2, 16, 31, 32, 59, 60, 61, 62, 63};
      bits = uint64_t{1} << powers[below(powers.size())];
      bits += below(5) - 2;
    }
    return static_cast<int64_t>(form & 4 ? 0 - bits : bits);
  }
  int64_t signed_number(size_t usual) {
    const auto bits = static_cast<uint64_t>(number(usual));
    return static_cast<int64_t>(below(4) == 3 ? 0 - bits : bits);
  }

 private:
  std::string_view rest_;
};

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

template <class Action>
bool is_refused(const Action& action) {
  try {
    action();
    return false;
  } catch (const Error&) {
    return true;
  }
}

struct Target {
  const char* name;
  void (*run)(Input&);
  // Pieces that inputs are made of, with a space between; null for a target that reads numbers.
  const char* words;
};

void filter_strings(Input& input);
void type_strings(Input& input);
void layouts(Input& input);
void copies(Input& input);
void conversions(Input& input);
void dlpack_structs(Input& input);
void arrow_structs(Input& input);
void share_handles(Input& input);

inline constexpr Target targets[] = {
    {"filter_strings", filter_strings,
     "cuda builtin opencl level_zero hip test cpu GPU accelerator custom : : : , 0 12 - \t "
     "18446744073709551616"},
    {"type_strings", type_strings, "< > | = @ ! ^ b i u f c Z d l L q n e ? 1 2 4 8 16 i4 f8"},
    {"layouts", layouts, nullptr},
    {"copies", copies, nullptr},
    {"conversions", conversions, nullptr},
    {"dlpack_structs", dlpack_structs, nullptr},
    {"arrow_structs", arrow_structs, nullptr},
    {"share_handles", share_handles, nullptr},
};

}  // namespace usm::fuzz

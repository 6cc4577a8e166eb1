// SipHash-2-4: a keyed checksum that cannot be forged without its key.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace usm {

using SipKey = std::array<uint64_t, 2>;

uint64_t siphash(const SipKey& key, std::string_view bytes);
// Of the first eight bytes, or of all if there are fewer.
uint64_t little_endian_word(std::string_view bytes);

}  // namespace usm

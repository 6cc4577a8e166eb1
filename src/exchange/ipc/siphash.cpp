#include "exchange/ipc/siphash.hpp"

#include <bit>

namespace usm {

uint64_t little_endian_word(std::string_view bytes) {
  uint64_t word = 0;
  for (size_t i = 0; i < 8 && i < bytes.size(); ++i) {
    word |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  }
  return word;
}

uint64_t siphash(const SipKey& key, std::string_view bytes) {
  uint64_t a = key[0] ^ 0x736f6d6570736575;
  uint64_t b = key[1] ^ 0x646f72616e646f6d;
  uint64_t c = key[0] ^ 0x6c7967656e657261;
  uint64_t d = key[1] ^ 0x7465646279746573;
  const auto mix = [](uint64_t& sum, uint64_t& rotated, int bits) {
    sum += rotated;
    rotated = std::rotl(rotated, bits) ^ sum;
  };
  const auto rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      mix(a, b, 13);
      mix(c, d, 16);
      a = std::rotl(a, 32);
      mix(c, b, 17);
      mix(a, d, 21);
      c = std::rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    rounds(2);
    a ^= word;
  };
  const uint64_t length = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(little_endian_word(bytes));
  absorb(little_endian_word(bytes) | length << 56);
  c ^= 0xff;
  rounds(4);
  return a ^ b ^ c ^ d;
}

}  // namespace usm

#include "exchange/ipc/share_handle.hpp"
#include "proof/fuzz/oracle.hpp"
#include "proof/fuzz/target.hpp"

namespace usm::fuzz {
namespace {

constexpr SipKey exporter_key{3, 4};

ShareHandle any_handle(Input& input) {
  ShareHandle handle{input.byte(), input.byte()};
  handle.size = input.rarely() ? input.number(256) : 4000;
  handle.mapped_size = input.rarely() ? input.number(256) : 4096;
  handle.start = input.number(256);
  handle.backend = "builtin";
  handle.device = std::string(1 + input.below(64), 'd');
  handle.dtype.scalar = static_cast<Scalar>(input.below(scalar_count));
  handle.layout.itemsize = handle.dtype.itemsize();
  for (size_t axes = input.rarely() ? input.below(70) : input.below(4); axes > 0; --axes) {
    handle.layout.shape.push_back(input.number(6));
    handle.layout.strides.push_back(input.signed_number(100));
  }
  return handle;
}

bool fits_its_allocation(const ShareHandle& handle) {
  const std::optional<Extent> extent = true_extent(handle.layout);
  return extent && Wide{handle.start} + extent->size() <= handle.size &&
         handle.size <= handle.mapped_size && handle.mapped_size != 0 &&
         handle.mapped_size <= INT64_MAX;
}

// Gives damaged bytes a right length and checksum, so that their fields are read.
void reseal(std::string& bytes) {
  if (bytes.size() < 16) return;
  bytes[5] = static_cast<char>(bytes.size());
  bytes[6] = static_cast<char>(bytes.size() >> 8);
  bytes.resize(bytes.size() - 8);
  uint64_t checksum = siphash({}, bytes);
  for (int left = 8; left > 0; --left, checksum >>= 8) bytes += static_cast<char>(checksum);
}

}  // namespace

void share_handles(Input& input) {
  const ShareHandle original = any_handle(input);
  const std::string whole = encode_share_handle(original, exporter_key);
  require(is_refused([&] { parse_share_handle(whole); }) == !fits_its_allocation(original),
          "a whole handle is refused if and only if its view does not fit");

  std::string bytes = whole;
  for (size_t edits = input.below(4); edits > 0; --edits) {
    const size_t at = (input.byte() + 256 * input.below(5)) % (bytes.size() + 1);
    const size_t removed = input.rarely() ? input.byte() : 1;
    bytes.replace(at, removed, input.rarely() ? input.below(20) : 1,
                  static_cast<char>(input.byte()));
  }
  require(bytes == whole || is_refused([&] { parse_share_handle(bytes); }), "damage is noticed");
  reseal(bytes);
  require(is_signed_with(bytes, exporter_key) == (bytes == whole), "a change voids the signature");
  const ShareHandle handle = parse_share_handle(bytes);
  require(fits_its_allocation(handle), "an accepted view fits its allocation");
  const size_t before_hashes = bytes.size() - 16;
  require(encode_share_handle(handle, {}).compare(0, before_hashes, bytes, 0, before_hashes) == 0,
          "an accepted handle encodes as the same bytes");
}

}  // namespace usm::fuzz

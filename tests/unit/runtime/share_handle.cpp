// Handles that are well formed, checksum and all, but that no exporter issued.
#include <gtest/gtest.h>

#include <numeric>

#include "device/discovery.hpp"
#include "exchange/ipc/handover.hpp"
#include "exchange/ipc/sharing.hpp"

namespace usm {
namespace {

template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.status() == USMEM_ERROR_INVALID_VALUE ? error.what() : "";
  }
  return "";
}

TEST(ShareHandle, SipHashGivesItsPublishedValues) {
  const SipKey key{0x0706050403020100, 0x0f0e0d0c0b0a0908};
  std::string message(15, '\0');
  std::iota(message.begin(), message.end(), '\0');
  EXPECT_EQ(siphash(key, message), 0xa129ca6149be45e5U);
  EXPECT_EQ(siphash(key, ""), 0x726fdb47dd0e0e31U);
}

TEST(ShareHandle, TheLongestOneFits) {
  ShareHandle handle{.size = 1, .mapped_size = 1, .backend = std::string(64, 'b')};
  handle.device = handle.backend;
  for (size_t axis = 0; axis < max_rank; ++axis) handle.layout.shape.push_back(1);
  handle.layout.strides = handle.layout.shape;
  const std::string bytes = encode_share_handle(handle, {});
  EXPECT_LE(bytes.size(), max_share_handle_bytes);
  EXPECT_EQ(encode_share_handle(parse_share_handle(bytes), {}), bytes);
}

TEST(ShareHandle, ChangedFieldsAreRefused) {
  Memory memory = allocate_shareable(default_queue_of(host_device()), USMEM_KIND_HOST, 100);
  memory.readonly = true;
  const std::string bytes = share(memory);
  const ShareHandle issued = parse_share_handle(bytes);
  EXPECT_TRUE(request_descriptor(issued, bytes));

  ShareHandle changed = issued;
  changed.readonly = false;
  const std::string writable = encode_share_handle(changed, {});
  EXPECT_TRUE(refusal_of([&] { open_shared(writable); }).ends_with("did not issue it"));
  EXPECT_TRUE(
      refusal_of([&] { request_descriptor(changed, writable); }).ends_with("did not issue it"));

  for (const auto change : {+[](ShareHandle& handle) { handle.start = 1; },
                            +[](ShareHandle& handle) { handle.start = UINT64_MAX; },
                            +[](ShareHandle& handle) { handle.size = handle.mapped_size + 1; },
                            +[](ShareHandle& handle) { handle.kind = USMEM_KIND_UNKNOWN; },
                            +[](ShareHandle& handle) { handle.dtype.swapped = true; },
                            +[](ShareHandle& handle) { handle.layout.shape[0] = -1; },
                            +[](ShareHandle& handle) { handle.layout.strides[0] = INT64_MIN; }}) {
    change(changed = issued);
    EXPECT_NE(refusal_of([&] { parse_share_handle(encode_share_handle(changed, {})); }), "");
  }
}

}  // namespace
}  // namespace usm

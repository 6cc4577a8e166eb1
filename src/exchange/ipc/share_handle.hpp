// The bytes of a share handle. Pure functions: nothing here touches a device or another process.
#pragma once

#include <usmem/types.h>

#include "exchange/ipc/siphash.hpp"
#include "layout/dtype.hpp"
#include "layout/layout.hpp"

namespace usm {

inline constexpr size_t max_share_handle_bytes = 1280;

struct ShareHandle {
  uint64_t exporter = 0;  // names the socket of the process that made the handle
  uint64_t segment = 0;
  uint64_t size = 0;  // of the whole allocation
  uint64_t mapped_size = 0;
  std::string backend;
  std::string device;  // its "sharing_id"
  usmem_kind kind = USMEM_KIND_DEVICE;
  bool is_array = false;  // else plain bytes
  bool readonly = false;
  uint64_t start = 0;  // of the view's lowest element
  DType dtype;
  Layout layout;
};

// `key` is the exporter's secret, by which it knows its own handles.
std::string encode_share_handle(const ShareHandle& handle, const SipKey& key);
// Throws USMEM_ERROR_INVALID_VALUE unless the handle is whole and its view fits its allocation.
ShareHandle parse_share_handle(std::string_view bytes);
// Whether these bytes were encoded with this key, and not changed since.
bool is_signed_with(std::string_view bytes, const SipKey& key);

}  // namespace usm

// Memory that other processes can open.
#include "exchange/ipc/sharing.hpp"

#include "capi/barrier.hpp"
#include "exchange/ipc/share_handle.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

static_assert(sizeof(usmem_share_handle::bytes) >= max_share_handle_bytes);

template <class Shared>
void write_share_handle(const Shared& shared, usmem_share_handle* out) {
  usmem_share_handle& result = need(out, "out");
  const std::string bytes = share(shared);
  result = {};
  result.size = bytes.copy(reinterpret_cast<char*>(result.bytes), sizeof result.bytes);
}

Array open_share_handle(const void* bytes, size_t size) {
  return open_shared({&need(static_cast<const char*>(bytes), "bytes"), size}).array;
}

}  // namespace

usmem_status usmem_allocate_shareable(usmem_queue queue, usmem_kind kind, size_t size,
                                      usmem_memory* out) {
  return barrier([&] {
    usmem_memory& result = need(out, "out");
    put(result, allocate_shareable(get(queue), checked_kind(kind), size));
  });
}

usmem_status usmem_memory_share(const usmem_memory* memory, usmem_share_handle* out) {
  return barrier([&] { write_share_handle(get(memory), out); });
}

usmem_status usmem_array_share(usmem_array array, usmem_share_handle* out) {
  return barrier([&] { write_share_handle(get(array), out); });
}

usmem_status usmem_memory_open_shared(const void* bytes, size_t size, usmem_memory* out) {
  return barrier([&] {
    usmem_memory& result = need(out, "out");
    put(result, open_share_handle(bytes, size).memory);
  });
}

usmem_status usmem_array_open_shared(const void* bytes, size_t size, usmem_array* out) {
  return barrier([&] {
    usmem_array& result = need(out, "out");
    result = wrap(open_share_handle(bytes, size));
  });
}

// The same memory in another process of this machine.
#pragma once

#include <string_view>
#include <usmem/cpp/array.hpp>

namespace usmem {

namespace detail {

inline std::string bytes_in(const usmem_share_handle& handle) {
  return {reinterpret_cast<const char*>(handle.bytes), handle.size};
}

}  // namespace detail

// Array::view gives it a type and a shape.
inline Memory allocate_shareable(const Queue& queue, size_t size, Kind kind = Kind::device) {
  return Memory::take(detail::call<usmem_memory>(usmem_allocate_shareable, queue.get(),
                                                 static_cast<usmem_kind>(kind), size));
}

// The result is plain bytes, not text.
inline std::string share(const Memory& memory) {
  return detail::bytes_in(detail::call<usmem_share_handle>(usmem_memory_share, memory.get()));
}
inline std::string share(const Array& array) {
  return detail::bytes_in(detail::call<usmem_share_handle>(usmem_array_share, array.get()));
}

// Memory that was shared as such opens as an array of bytes; memory() gives it back.
inline Array open_shared(std::string_view handle) {
  return Array::take(
      detail::call<usmem_array>(usmem_array_open_shared, handle.data(), handle.size()));
}

}  // namespace usmem

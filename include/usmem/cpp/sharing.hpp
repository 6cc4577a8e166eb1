/// @file
/// @defgroup cpp_sharing usmem/cpp/sharing.hpp
/// The same memory in several processes of one user on one machine.
#pragma once

#include <string_view>
#include <usmem/cpp/array.hpp>

namespace usmem {

/// @addtogroup cpp_sharing
/// @{

/// @cond
namespace detail {

inline std::string bytes_in(const usmem_share_handle& handle) {
  return {reinterpret_cast<const char*>(handle.bytes), handle.size};
}

}  // namespace detail
/// @endcond

/// Allocates memory that other processes can open. No other memory can be shared.
/// @param queue Gives the device, and becomes the memory's queue.
/// @param size The size in bytes.
/// @param kind Any kind on the built-in CPU; only device memory on CUDA.
/// @return The memory. Array::view() gives it a type and a shape.
/// @throws Error `USMEM_ERROR_UNSUPPORTED`: The device cannot share this kind of memory.
/// @throws Error `USMEM_ERROR_OUT_OF_MEMORY`: There is no room.
inline Memory allocate_shareable(const Queue& queue, size_t size, Kind kind = Kind::device) {
  return Memory::take(detail::call<usmem_memory>(usmem_allocate_shareable, queue.get(),
                                                 static_cast<usmem_kind>(kind), size));
}

/// Waits for pending work on some memory, and makes a handle for another process.
/// @param memory Memory from allocate_shareable(), or part of it.
/// @return Bytes to send by any means. They are not text. They open for as long as this process
///   holds the memory.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is not shareable.
inline std::string share(const Memory& memory) {
  return detail::bytes_in(detail::call<usmem_share_handle>(usmem_memory_share, memory.get()));
}

/// Waits for pending work on an array, and makes a handle for another process.
/// @param array A view of memory from allocate_shareable().
/// @return Bytes to send by any means, which also hold the type, shape and strides.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is not shareable.
inline std::string share(const Array& array) {
  return detail::bytes_in(detail::call<usmem_share_handle>(usmem_array_share, array.get()));
}

/// Opens a handle as an array. Shared memory opens as an array of bytes.
/// @param handle The bytes that share() gave.
/// @return The array. It stays valid even if the exporter ends.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: The handle is stale, cut short or altered.
/// @throws Error `USMEM_ERROR_NO_DEVICE`: This process does not have the memory's device.
inline Array open_shared(std::string_view handle) {
  return Array::take(
      detail::call<usmem_array>(usmem_array_open_shared, handle.data(), handle.size()));
}

/// @}

}  // namespace usmem

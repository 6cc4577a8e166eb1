// Between our devices and the device numbers, streams and addresses of DLPack and Arrow.
#pragma once

#include "exchange/dlpack/abi.hpp"
#include "memory/array.hpp"

namespace usm {

// "CUDA device 0", for messages.
std::string to_string(dl::Place place);
// Whose streams and events go with a device type; 0 if it has none.
usmem_api api_of(int32_t device_type);

// Nothing if the protocols have no device type for this memory.
std::optional<dl::Place> find_place(const Memory& memory);
// Throws USMEM_ERROR_EXCHANGE instead.
dl::Place place_of(const Memory& memory);
// The same memory under another device type that is also true of it: host and shared memory are
// both CPU memory and their device's. Nothing if only a copy could be of that type.
std::optional<dl::Place> place_as(const Memory& memory, int32_t device_type);

struct Location {
  Device* device;
  usmem_kind kind;
};
// Starts only the back end that the type needs. Throws USMEM_ERROR_EXCHANGE, naming 'device'.
Location locate(dl::Place place);

// Handles 0 and 1 both give the device's default queue. `owner` keeps any other stream alive.
Ref<Queue> queue_of_cuda_stream(Device& device, uintptr_t stream, Owner owner = {});

// The element at index zero as the protocols give it: an address, or a buffer and an offset.
struct Origin {
  void* data = nullptr;
  uint64_t byte_offset = 0;
};
Origin origin_of(const Array& array, dl::Place place);

// An array in another library's memory.
struct ForeignArray {
  dl::Place place;
  Origin origin;
  Layout layout;
  DType dtype;
  bool readonly = false;
  // The producer is known to describe its memory truly, so the driver need not be asked.
  bool trusted = false;
};

// `producer` has the work that writes the data; null stands for the device's default queue.
// `owner` is released when the memory is no longer used, or at once if the call throws.
Array view_foreign(const ForeignArray& foreign, Owner owner, Queue* producer = nullptr);

// The place of an address that comes with a type, which must have an API, and with no device.
// Throws, naming 'data', unless it is that API's.
Location locate_pointer(int32_t device_type, const void* pointer);
dl::Place place_of(Location location);

// Strides in elements. Those of axes that are never stepped along are rounded. Throws
// USMEM_ERROR_EXCHANGE, naming `protocol`, if another is not a whole number of elements.
Dims element_strides(const Layout& layout, const char* protocol);
bool has_element_strides(const Layout& layout);
// The reverse. Throws USMEM_ERROR_INVALID_VALUE, naming 'strides', on overflow.
Dims byte_strides(std::span<const int64_t> strides, const Dims& shape, int64_t itemsize);

}  // namespace usm

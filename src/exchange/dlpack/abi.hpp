// The part of DLPack 1.3's binary interface that we use. A test checks it against dlpack.h.
#pragma once

#include <cstdint>

namespace usm::dl {

struct Version {
  uint32_t major;
  uint32_t minor;
};
inline constexpr Version version{1, 3};

// Device types. Arrow's device interface uses the same numbers.
enum : int32_t { cpu = 1, cuda = 2, cuda_host = 3, opencl = 4, cuda_managed = 13, oneapi = 14 };

// DLDevice.
struct Place {
  int32_t type = cpu;
  int32_t id = 0;
  bool operator==(const Place&) const = default;
};

struct DataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
};

struct Tensor {
  void* data;
  Place device;
  int32_t ndim;
  DataType dtype;
  int64_t* shape;
  int64_t* strides;  // in elements
  uint64_t byte_offset;
};

// DLManagedTensor.
struct LegacyTensor {
  Tensor tensor;
  void* manager;
  void (*deleter)(LegacyTensor*);
};

enum : uint64_t { flag_readonly = 1, flag_copied = 2 };

// DLManagedTensorVersioned.
struct VersionedTensor {
  Version version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

using SetError = void (*)(void* context, const char* exception_name, const char* message);

// DLPackExchangeAPI. Each function returns 0, or -1 on failure, and none orders any work.
struct ExchangeTable {
  Version version;
  const ExchangeTable* older;
  int (*allocate)(Tensor* prototype, VersionedTensor** out, void* context, SetError set_error);
  int (*export_object)(void* object, VersionedTensor** out);
  int (*import_object)(VersionedTensor* tensor, void** object);
  int (*describe_object)(void* object, Tensor* out);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device_id, void** stream);
};

}  // namespace usm::dl

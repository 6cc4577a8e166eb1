// Arrow's C and C Device data interfaces. A test checks them against arrow/c/abi.h.
#pragma once

#include <cstdint>

namespace usm::arrow {

// ArrowSchema.
struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

// ArrowArray.
struct Column {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  Column** children;
  Column* dictionary;
  void (*release)(Column*);
  void* private_data;
};

// ArrowDeviceArray.
struct DeviceColumn {
  Column array;
  int64_t device_id;
  int32_t device_type;
  void* sync_event;
  int64_t reserved[3];
};

}  // namespace usm::arrow

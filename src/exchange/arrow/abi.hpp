// Arrow's C, C Device and C stream interfaces. A test checks them against arrow/c/abi.h.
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

// ArrowArrayStream. The first two functions return 0 or an errno; a released array ends it.
struct Stream {
  int (*get_schema)(Stream*, Schema* out);
  int (*get_next)(Stream*, Column* out);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

}  // namespace usm::arrow

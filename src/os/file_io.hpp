// Reads and writes at positions of an open file. A call that fails leaves the cause in errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "os/descriptor.hpp"

namespace usm {

struct ByteRange {
  char* start;
  size_t size;
};
// For one call.
inline constexpr size_t most_byte_ranges = 1024;

struct FileStatus {
  bool has_positions;  // a regular file or a block device
  bool can_read;
  bool can_write;
  bool appends;
  bool bypasses_cache;
  uint64_t device;
  uint64_t inode;
};

std::optional<FileStatus> file_status(int descriptor);
// The largest number there is for a block device, whose reads tell where it ends.
std::optional<int64_t> file_size(int descriptor);
Descriptor duplicate_descriptor(int descriptor);

// The bytes moved, which may be fewer than were asked for, or -1. No signal makes them fail.
int64_t read_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position);
// Fails, or gives fewer bytes, where it would have to wait for the disk, or cannot tell.
int64_t read_cached_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position);
int64_t write_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position);

// A hint: starts reading just these bytes' pages. Reads that find them bring in nothing more.
void announce_read(int descriptor, int64_t position, int64_t bytes) noexcept;

}  // namespace usm

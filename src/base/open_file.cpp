#include "base/open_file.hpp"

#include <cerrno>
#include <system_error>

namespace usm {
namespace {

std::span<ByteRange> ranges_after(std::span<ByteRange> ranges, size_t bytes) {
  for (; !ranges.empty() && bytes >= ranges[0].size; ranges = ranges.subspan(1)) {
    bytes -= ranges[0].size;
  }
  if (!ranges.empty()) ranges[0] = {ranges[0].start + bytes, ranges[0].size - bytes};
  return ranges;
}

}  // namespace

FileError::FileError(int number, const char* doing, const std::string& path)
    : Error(USMEM_ERROR_FILE,
            concat("cannot ", doing, " ", path, ": ", std::generic_category().message(number))),
      number_(number),
      path_(path) {}

OpenFile::OpenFile(int descriptor, std::string path, Hold hold)
    : path_(std::move(path)), descriptor_(descriptor) {
  if (hold == Hold::duplicate) {
    owned_ = duplicate_descriptor(descriptor);
    if (!owned_) fail_call("keep open");
    descriptor_ = owned_.get();
  }
  const auto status = file_status(descriptor_);
  if (!status) fail_call("use");
  status_ = *status;
  if (!status_.has_positions) {
    fail(USMEM_ERROR_INVALID_VALUE, path_,
         " is a pipe, a socket, a terminal or a folder, but a copy needs a regular file, which can "
         "be read and written at any position");
  }
  if (status_.bypasses_cache) {
    fail(USMEM_ERROR_INVALID_VALUE, path_,
         " was opened with O_DIRECT, which allows only whole blocks; open it without");
  }
}

void OpenFile::fail_call(const char* doing) const { throw FileError(errno, doing, path_); }

int64_t OpenFile::size() const {
  const auto found = file_size(descriptor_);
  if (!found) fail_call("read");
  return *found;
}

void OpenFile::check_reading(int64_t end) const {
  if (!status_.can_read) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot read ", path_, ": it is open only for writing");
  }
  if (const int64_t found = size(); found < end) {
    fail(USMEM_ERROR_FILE_FORMAT, path_, " ends early: it has ", found,
         " bytes, but the data to be read needs ", end);
  }
}

void OpenFile::check_writing() const {
  if (!status_.can_write) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot write ", path_, ": it is open only for reading");
  }
  if (status_.appends) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot write at an offset of ", path_,
         ": with O_APPEND every write goes to its end; open it without");
  }
}

void OpenFile::read(std::span<ByteRange> ranges, int64_t position) const {
  while (!ranges.empty()) {
    const int64_t moved = read_ranges(descriptor_, ranges, position);
    if (moved < 0) fail_call("read");
    if (moved == 0) {
      fail(USMEM_ERROR_FILE_FORMAT, path_, " ends early: it has no byte at offset ", position,
           "; it may have been cut short while it was being read");
    }
    position += moved;
    ranges = ranges_after(ranges, moved);
  }
}

void OpenFile::write(std::span<ByteRange> ranges, int64_t position) const {
  while (!ranges.empty()) {
    const int64_t moved = write_ranges(descriptor_, ranges, position);
    if (moved == 0) errno = ENOSPC;
    if (moved <= 0) fail_call("write");
    position += moved;
    ranges = ranges_after(ranges, moved);
  }
}

}  // namespace usm

// An open file, whose reads and writes are whole or throw.
#pragma once

#include <usmem/types.h>

#include <span>
#include <string>

#include "base/error.hpp"
#include "base/ref.hpp"
#include "os/file_io.hpp"

namespace usm {

// The system refused a call. Its status is USMEM_ERROR_FILE.
class FileError : public Error {
 public:
  FileError(int number, const char* doing, const std::string& path);
  int number() const noexcept { return number_; }
  const char* path() const noexcept { return path_.what(); }

 private:
  int number_;
  std::runtime_error path_;  // a string whose copy cannot throw
};

class OpenFile final : public RefCounted {
 public:
  enum class Hold : uint8_t { borrow, duplicate };

  // `path` is for messages. Throws USMEM_ERROR_INVALID_VALUE for a pipe, a folder and the like.
  OpenFile(int descriptor, std::string path, Hold hold);

  const std::string& path() const { return path_; }
  const FileStatus& status() const { return status_; }
  int descriptor() const { return descriptor_; }
  int64_t size() const;

  // Throws USMEM_ERROR_FILE_FORMAT if the file is shorter than `end` bytes.
  void check_reading(int64_t end) const;
  void check_writing() const;

  // The ranges are neighbours in the file, from `position` on. Both calls use them up. A file that
  // ends early is USMEM_ERROR_FILE_FORMAT.
  void read(std::span<ByteRange> ranges, int64_t position) const;
  void write(std::span<ByteRange> ranges, int64_t position) const;

 private:
  [[noreturn]] void fail_call(const char* doing) const;

  const std::string path_;
  Descriptor owned_;
  int descriptor_;
  FileStatus status_{};
};

}  // namespace usm

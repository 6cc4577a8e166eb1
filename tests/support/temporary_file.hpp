// A file with no name, for the tests of a file as an end of a copy.
#pragma once

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace usm::testing {

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::vector<uint8_t>& bytes = {}) {
    std::string name = ::testing::TempDir() + "usmem-file-XXXXXX";
    descriptor_ = mkstemp(name.data());
    EXPECT_EQ(unlink(name.c_str()), 0);
    EXPECT_EQ(write(descriptor_, bytes.data(), bytes.size()), std::ssize(bytes));
  }
  ~TemporaryFile() { close(descriptor_); }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  int descriptor() const { return descriptor_; }
  std::vector<uint8_t> bytes() const {
    struct stat status {};
    EXPECT_EQ(fstat(descriptor_, &status), 0);
    std::vector<uint8_t> found(status.st_size);
    EXPECT_EQ(pread(descriptor_, found.data(), found.size(), 0), status.st_size);
    return found;
  }

 private:
  int descriptor_;
};

}  // namespace usm::testing

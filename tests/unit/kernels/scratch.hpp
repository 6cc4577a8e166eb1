#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace usm::kernel_test {

// A new, empty folder that is removed with the object.
struct ScratchFolder {
  ScratchFolder() {
    std::string name = ::testing::TempDir() + "usmem-kernels-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path only_file() const {
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path), {}), 1);
    return *std::filesystem::directory_iterator(path);
  }

  std::filesystem::path path;
};

}  // namespace usm::kernel_test

// Arrays in a temporary file.
#pragma once

#include "memory/file.hpp"
#include "support/temporary_file.hpp"

namespace usm::testing {

inline Array region_in(const TemporaryFile& file, int64_t offset, Layout layout, DType dtype = {}) {
  auto opened = make_ref<OpenFile>(file.descriptor(), "the test's file", OpenFile::Hold::borrow);
  return file_region(*make_ref<FileAllocation>(std::move(opened)), offset, std::move(layout),
                     dtype);
}

}  // namespace usm::testing

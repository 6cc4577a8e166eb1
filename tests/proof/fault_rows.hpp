// The scenarios of take and put, and the test device's stand-ins for their kernels.
#pragma once

#include "proof/fault_scenarios.hpp"

namespace usm::testing {

struct RowPlaces {
  Queue& table;
  usmem_kind table_kind;
  Queue& indices;
  Queue& rows;
};

// Takes `count` rows of `width` bytes, with repeats, and puts them back into a cleared table.
void take_and_put_back(const RowPlaces& places, int64_t count, int64_t width);

// What kernels/indexed.cl does without a conversion, and what kernels/index_scans.cl does.
testdev::KernelBody moving_rows(size_t element, bool indexes_dst);
void scan_indices(const usmem_be_range& range, std::span<char* const> arguments);

}  // namespace usm::testing

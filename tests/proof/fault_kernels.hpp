// The kernels that the fault scenarios build on the test device.
#pragma once

#include "copy/device/launch.hpp"
#include "proof/proof.hpp"

namespace usm::testing {

// Gives `visit` the two offsets of each item of a launch whose steps begin at that offset.
template <class Visit>
void for_each_item(std::span<char* const> arguments, size_t steps_offset, const Visit& visit) {
  kernel::Launch launch{};
  std::memcpy(&launch, arguments[2], sizeof launch);
  std::vector<kernel::Step> steps(launch.rank);
  std::memcpy(steps.data(), arguments[2] + steps_offset, steps.size() * sizeof(kernel::Step));
  for (uint64_t item = 0; item < launch.items; ++item) {
    uint64_t index = item;
    uint64_t dst = launch.dst;
    uint64_t src = launch.src;
    for (const kernel::Step& step : steps) {
      index = ((index * step.multiplier >> 32) + index) >> step.shift;
      dst += index * step.dst;
      src += index * step.src;
    }
    visit(static_cast<int64_t>(dst), static_cast<int64_t>(src));
  }
}

// Gives the test device a compiler until testdev::reset(), and empties the cache of copy kernels.
// It knows the copy kernel for small arrays, and "add", which adds a byte to each of an array's.
void install_test_compiler();

}  // namespace usm::testing

// The kernels that the fault scenarios build on the test device.
#pragma once

#include "proof/proof.hpp"

namespace usm::testing {

// Gives the test device a compiler until testdev::reset(), and empties the cache of copy kernels.
// It knows the copy kernel for small arrays, and "add", which adds a byte to each of an array's.
void install_test_compiler();

}  // namespace usm::testing

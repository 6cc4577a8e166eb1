// Numbers that no other process can guess.
#pragma once

#include <cstdint>

namespace usm {

// From the system's generator, so that forked processes do not repeat each other.
uint64_t random_word();

}  // namespace usm

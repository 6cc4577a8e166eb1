// What a copy can read from and write to.
#pragma once

#include <cstdint>

namespace usm {

enum class EndKind : uint8_t {
  host,      // memory that host threads are the best way to reach
  device,    // memory that is reached through a queue
  constant,  // one byte, repeated; a source only
  file,      // a region of a file, which host threads read or write
};

}  // namespace usm

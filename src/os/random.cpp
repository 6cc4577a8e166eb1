#include "os/random.hpp"

#include <sys/random.h>

#include <cerrno>
#include <usmem/backend.hpp>

#include "os/descriptor.hpp"

namespace usm {

uint64_t random_word() {
  uint64_t word = 0;
  while (getrandom(&word, sizeof word, 0) != sizeof word) {
    if (errno != EINTR) fail(USMEM_ERROR_DRIVER, "getrandom failed: ", errno_text());
  }
  return word;
}

}  // namespace usm

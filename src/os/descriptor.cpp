#include "os/descriptor.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace usm {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string errno_text() {
  const int error = errno;
  return std::generic_category().message(error) +
         (error == EMFILE ? "; each shareable allocation holds one, so raise `ulimit -n`" : "");
}

}  // namespace usm

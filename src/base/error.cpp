#include "base/error.hpp"

#include <cstdio>

#include "base/process.hpp"

namespace usm {

void report_failure(std::string_view doing, const std::exception& error) noexcept {
  if (is_exiting()) return;
  std::fprintf(stderr, "usmem: failed while %.*s: %s\n", static_cast<int>(doing.size()),
               doing.data(), error.what());
}

}  // namespace usm

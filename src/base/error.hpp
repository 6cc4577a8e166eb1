// Error, fail() and concat() are shared with the back ends.
#pragma once

#include <usmem/backend.hpp>

namespace usm {

// For failures that have no caller to go to, such as one in a destructor. Prints to stderr.
void report_failure(std::string_view doing, const std::exception& error) noexcept;

template <class Action>
void report_if_fails(std::string_view doing, Action&& action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    report_failure(doing, error);
  }
}

}  // namespace usm

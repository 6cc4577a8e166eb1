#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

// Ends a test for want of something that CI installs: as a failure there, and as a skip elsewhere.
#define USM_SKIP_UNLESS_CI(reason)                                \
  do {                                                            \
    const char* ci = std::getenv("CI");                           \
    if (ci && std::string_view(ci) == "true") FAIL() << (reason); \
    GTEST_SKIP() << (reason);                                     \
  } while (false)

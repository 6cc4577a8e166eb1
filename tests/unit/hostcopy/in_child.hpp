// The environment is read once in each process, so a test that sets it runs in a child.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

#include "base/error.hpp"

// For a test whose child starts a thread, and whose parent has some. See tools/qemu_aarch64.sh.
#define USM_SKIP_IF_EMULATED()                                                                 \
  do {                                                                                         \
    if (std::getenv("USMEM_TEST_EMULATED") == nullptr) break;                                  \
    GTEST_SKIP() << "qemu-user aborts when a child of a process with threads starts a thread"; \
  } while (false)

namespace usm::testing {

// The child prints its own failures. A null value unsets the variable.
inline void in_child_with(std::initializer_list<std::pair<const char*, const char*>> variables,
                          const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(300);
    for (const auto& [name, value] : variables) value ? setenv(name, value, 1) : unsetenv(name);
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0) << "the child failed";
}

inline std::string error_text_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace usm::testing

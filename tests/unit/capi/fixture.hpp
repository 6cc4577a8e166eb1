// The C interface is tested through the C++ header wherever that adds nothing of its own.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <usmem/usmem.hpp>

namespace capi_test {

using namespace usmem;

// Runs on the built-in CPU, and on the test device, where a missing dependency gives wrong data.
class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  // A new context, so that its pools count this test alone.
  Device device{GetParam()};
  Queue queue = Queue::create(Context::create({device}));
};

template <class T>
std::vector<T> counting(size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

inline std::vector<uint8_t> bytes_of(const Memory& memory) {
  std::vector<uint8_t> bytes(memory.size());
  memory.copy_to_host(bytes);
  return bytes;
}

inline std::vector<int32_t> values_of(const Array& array) {
  std::vector<int32_t> values(array.size());
  copy(Array::wrap({}, values.data(), array.shape()), array);
  return values;
}

inline Array uploaded(const Queue& queue, const Dims& shape) {
  const auto values =
      counting<int32_t>(std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies<>()));
  return Array::wrap({}, values.data(), shape).clone(queue);
}

template <class Action>
usmem_status status_of(Action action) {
  try {
    action();
    return USMEM_OK;
  } catch (const Error& error) {
    return error.status();
  }
}

template <class Action>
testing::AssertionResult refuses(usmem_status status, std::string_view words, Action action) {
  try {
    action();
    return testing::AssertionFailure() << "nothing was thrown";
  } catch (const Error& error) {
    const bool says_so = std::string_view(error.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(error.status() == status && says_so)
           << usmem_status_name(error.status()) << ": " << error.what();
  }
}

inline bool last_error_has(const char* words) {
  return std::string_view(usmem_last_error()).find(words) != std::string_view::npos;
}

inline void count_release(void* counter) { ++*static_cast<int*>(counter); }

}  // namespace capi_test

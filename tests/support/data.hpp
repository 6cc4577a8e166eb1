// Seeded data, and reading and writing memory of any kind, for tests.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "copy/copy.hpp"
#include "device/discovery.hpp"
#include "memory/import.hpp"
#include "memory/pool/pool.hpp"
#include "order/reaper.hpp"

namespace usm::testing {

using Data = std::vector<uint8_t>;

inline constexpr size_t kib = 1024;
inline constexpr size_t mib = 1024 * kib;

inline Data random_data(size_t size, uint64_t seed) {
  Data data(size + 8);
  uint8_t* bytes = data.data();
  for (size_t at = 0; at < size; at += 8) {
    seed += 0x9e3779b97f4a7c15;
    uint64_t word = (seed ^ (seed >> 30)) * 0xbf58476d1ce4e5b9;
    word ^= word >> 27;
    std::memcpy(bytes + at, &word, 8);
  }
  data.resize(size);
  return data;
}

inline Data read(const Memory& memory) {
  Data data(memory.nbytes);
  copy_bytes(Bytes(data.data()), memory, data.size());
  return data;
}

inline Memory holding(Queue& queue, usmem_kind kind, const Data& data) {
  Memory memory = allocate(queue, kind, data.size());
  copy_bytes(memory, Bytes(data.data()), data.size());
  return memory;
}

inline Memory viewing(Data& data) { return view_host(data.data(), data.size(), false, {}); }

// Reports the first difference, not megabytes of both.
inline ::testing::AssertionResult same(const Data& found, const Data& expected) {
  if (found == expected) return ::testing::AssertionSuccess();
  const auto at = std::mismatch(found.begin(), found.end(), expected.begin(), expected.end());
  return ::testing::AssertionFailure()
         << "differs from byte " << at.first - found.begin() << " of " << expected.size();
}

template <class Action>
::testing::AssertionResult fails_with(usmem_status status, std::string_view words,
                                      const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.status() == status && std::string_view(error.what()).find(words) != words.npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "status " << error.status() << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "no error";
}

}  // namespace usm::testing

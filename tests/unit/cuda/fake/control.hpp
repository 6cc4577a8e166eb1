// What a test can make the fake CUDA driver do, and ask of it.
#pragma once

#include <vector>

#include "cuda/abi.hpp"

namespace fake_cuda {

using usm::cuda::NativeStream;
using usm::cuda::Result;

struct Launch {
  std::vector<unsigned> groups;
  std::vector<unsigned> group_size;
  unsigned shared_bytes = 0;
  std::vector<uint64_t> arguments;
};

struct Counts {
  int contexts = 0;
  int streams = 0;
  int events = 0;
  int modules = 0;
  int broken_captures = 0;
};

// The stream's later work does not run until release_holds().
void hold(NativeStream stream);
void release_holds();
void set_capturing(NativeStream stream, bool capturing);
// Every call that needs a context fails with this, until it is set to 0.
void set_failure(Result result);
Counts counts();
Launch last_launch();

}  // namespace fake_cuda

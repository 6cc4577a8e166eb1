// What a test can make the fake CUDA driver do, and ask of it.
//
// These variables make it other hardware, for a whole process:
//   FAKE_CUDA_CAPABILITY=7      the major compute capability
//   FAKE_CUDA_NO_CONCURRENCY=1  the host faults on all managed memory while any kernel is queued
//   FAKE_CUDA_INTEGRATED=1      memory is the host's, and the page cache leaves 1 MiB of it free
//   FAKE_CUDA_NO_PEERS=1        neither card can reach the other
//   FAKE_CUDA_VERSION=12040     the driver's version
//   FAKE_CUDA_QUICK_UNLOAD=1    unloading a module does not wait for the card
#pragma once

#include <memory>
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
  int context_waits = 0;  // one for each free, and each module unloaded
  int event_queries = 0;
};

// The stream's later work does not run until release_holds().
void hold(NativeStream stream);
void release_holds();

// A capture is in CUDA's global mode. What it holds lives until its replays have run, and the last
// of these has gone.
using Graph = std::shared_ptr<struct FakeGraph>;
void begin_capture(NativeStream stream);
Graph end_capture(NativeStream stream);
void set_capturing(NativeStream stream, bool capturing);
void replay(const Graph& graph, NativeStream stream);
size_t node_count(const Graph& graph);

// Every call that needs a context fails with this, until it is set to 0.
void set_failure(Result result);
Counts counts();
Launch last_launch();

}  // namespace fake_cuda

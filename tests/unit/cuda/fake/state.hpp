// A CUDA driver with two devices and no GPU. Work runs only when something asks whether it has,
// the host cannot touch device memory, and kernels are recorded but do not run.
#pragma once

#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "control.hpp"

namespace fake_cuda {

using namespace usm::cuda;

constexpr int device_count = 2;
constexpr size_t device_bytes = size_t{8} << 30;
constexpr size_t max_pitch = size_t{1} << 20;

inline bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

struct FakeContext {
  int device;
  bool retained = false;
  bool reaches_peer = false;
  size_t used = 0;
  bool destroyed = false;  // by a reset, until it is retained again
};

struct FakeGraph {
  struct Node {
    std::vector<size_t> after;
    std::function<bool()> work;
  };
  uint64_t id;
  bool is_invalid = false;
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct FakeStream {
  FakeContext* context;
  bool is_blocking = false;
  bool is_legacy = false;
  Graph capture;
  std::vector<size_t> tail;                // the nodes that the next captured one follows
  std::deque<std::function<bool()>> work;  // each says whether it could run
  uint64_t done = 0;

  uint64_t end() const { return done + work.size(); }
  bool run_to(uint64_t count);
  // Queues the step, or captures it.
  void submit(std::function<bool()> step);
};

using Point = std::pair<FakeStream*, uint64_t>;

struct Region {
  size_t size;
  int type;
  bool managed;
  int device;
  size_t shadow;  // how far beyond its address the bytes really are
  uint64_t id;
  bool is_virtual = false;  // mapped on its own card alone, whatever the peer access
};

struct State {
  std::mutex mutex;
  FakeContext contexts[device_count] = {{0}, {1}};
  std::deque<FakeStream> streams;  // never removed, since events point into them
  std::set<void*> live_streams;
  std::map<DevicePointer, Region> regions;
  uint64_t last_region_id = 0;
  int queued_kernels = 0;
  Result failure = CUDA_SUCCESS;
  bool held = false;
  Counts counts;
  Launch launch;
  unsigned shared_limit = 48 << 10;  // as if all kernels were one function
};

State& state();
FakeContext* current_context();
// Null for a handle that is not a live stream.
FakeStream* find_stream(NativeStream handle);
// Blocks, with the lock released, while a hold is in the way.
void drain(FakeStream& stream);
void drain(FakeContext& context);
Result invalidate(FakeGraph& capture);
// The legacy stream cannot be used while a blocking stream captures. Null for any other.
FakeGraph* capture_that_blocks(const FakeStream& legacy);
void forbid_calls_on_this_thread();
// As a real driver does, unless the thread's capture mode is relaxed.
Result refuse_during_capture();
// Where managed access is not concurrent, keeps the host out of that memory, or lets it in.
void lock_managed(bool locked);

// The frame of a call that needs a current context.
template <class Body>
Result in_context(const Body& body) {
  const std::lock_guard guard(state().mutex);
  if (state().failure != CUDA_SUCCESS) return state().failure;
  if (current_context() && current_context()->destroyed) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return current_context() ? body(*current_context()) : CUDA_ERROR_INVALID_CONTEXT;
}

template <class Body>
Result on_stream(NativeStream handle, const Body& body) {
  return in_context([&](FakeContext& context) -> Result {
    FakeStream* stream = find_stream(handle);
    if (!stream || stream->context != &context) return CUDA_ERROR_INVALID_HANDLE;
    FakeGraph* blocked_by = capture_that_blocks(*stream);
    return blocked_by ? invalidate(*blocked_by) : body(*stream);
  });
}

// Declared from the back end's own list, so that a definition with other parameters is an error.
#define FAKE_CUDA_DECLARE(name, ...) extern "C" Result name(__VA_ARGS__);
USM_CUDA_FUNCTIONS(FAKE_CUDA_DECLARE)
USM_CUDA_OPTIONAL_FUNCTIONS(FAKE_CUDA_DECLARE)

}  // namespace fake_cuda

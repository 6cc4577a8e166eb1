// Graph capture, replay and user objects.
#include <algorithm>
#include <thread>
#include <utility>

#include "state.hpp"

namespace fake_cuda {
namespace {

thread_local int capture_mode = 0;
constexpr int status_invalidated = 2;

struct UserObject {
  void* data;
  HostFunction destroy;
};

// The real driver calls it on a thread of its own, on which no driver call is allowed.
void destroy_user_object(UserObject* object) {
  std::thread([held = std::unique_ptr<UserObject>(object)] {
    forbid_calls_on_this_thread();
    held->destroy(held->data);
  }).detach();
}

// The latest nodes run first, so that a missing dependency shows.
void run_node(const FakeGraph& graph, size_t index, std::vector<bool>& has_run) {
  if (has_run[index]) return;
  has_run[index] = true;
  const FakeGraph::Node& node = graph.nodes[index];
  for (auto earlier = node.after.rbegin(); earlier != node.after.rend(); ++earlier) {
    run_node(graph, *earlier, has_run);
  }
  node.work();
}

}  // namespace

void FakeStream::submit(std::function<bool()> step) {
  if (!capture) return work.push_back(std::move(step));
  capture->nodes.push_back({std::exchange(tail, {capture->nodes.size()}), std::move(step)});
}

Result invalidate(FakeGraph& capture) {
  capture.is_invalid = true;
  ++state().counts.broken_captures;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

Result refuse_during_capture() {
  if (capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  for (const FakeStream& stream : state().streams) {
    if (stream.capture) return invalidate(*stream.capture);
  }
  return CUDA_SUCCESS;
}

FakeGraph* capture_that_blocks(const FakeStream& legacy) {
  if (!legacy.is_legacy) return nullptr;
  for (const FakeStream& stream : state().streams) {
    if (stream.capture && stream.is_blocking && stream.context == legacy.context) {
      return stream.capture.get();
    }
  }
  return nullptr;
}

void begin_capture(NativeStream handle) {
  const std::lock_guard guard(state().mutex);
  static uint64_t last_id = 0;
  find_stream(handle)->capture = std::make_shared<FakeGraph>(FakeGraph{last_id++});
}

Graph end_capture(NativeStream handle) {
  const std::lock_guard guard(state().mutex);
  Graph graph = find_stream(handle)->capture;
  for (FakeStream& stream : state().streams) {
    if (stream.capture != graph) continue;
    stream.capture = nullptr;
    stream.tail.clear();
  }
  return graph;
}

void set_capturing(NativeStream handle, bool capturing) {
  capturing ? begin_capture(handle) : static_cast<void>(end_capture(handle));
}

size_t node_count(const Graph& graph) { return graph->nodes.size(); }

void replay(const Graph& graph, NativeStream handle) {
  const std::lock_guard guard(state().mutex);
  find_stream(handle)->submit([graph] {
    std::vector<bool> has_run(graph->nodes.size());
    for (size_t index = has_run.size(); index-- > 0;) run_node(*graph, index, has_run);
    return true;
  });
}

extern "C" {

// For Python's tests, which cannot hold a Graph.
Graph* fake_end_capture(NativeStream handle) { return new Graph(end_capture(handle)); }
void fake_replay(const Graph* graph, NativeStream handle) { replay(*graph, handle); }
void fake_destroy(const Graph* graph) { delete graph; }

Result cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

Result cuStreamIsCapturing(NativeStream handle, int* status) {
  return in_context([&](FakeContext&) -> Result {
    const FakeStream* stream = find_stream(handle);
    if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (capture_that_blocks(*stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = !stream->capture              ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->is_invalid ? status_invalidated
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
  });
}

Result cuStreamGetCaptureInfo_v2(NativeStream handle, int* status, uint64_t* id, NativeGraph* graph,
                                 const OpaqueNode* const**, size_t*) {
  if (const Result result = cuStreamIsCapturing(handle, status)) return result;
  return on_stream(handle, [&](FakeStream& stream) {
    if (stream.capture) *id = stream.capture->id;
    *graph = reinterpret_cast<NativeGraph>(stream.capture.get());
    return CUDA_SUCCESS;
  });
}

Result cuUserObjectCreate(NativeUserObject* out, void* data, HostFunction destroy, unsigned count,
                          unsigned flags) {
  if (count != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) return CUDA_ERROR_INVALID_VALUE;
  *out = reinterpret_cast<NativeUserObject>(new UserObject{data, destroy});
  return CUDA_SUCCESS;
}

Result cuUserObjectRelease(NativeUserObject object, unsigned) {
  destroy_user_object(reinterpret_cast<UserObject*>(object));
  return CUDA_SUCCESS;
}

Result cuGraphRetainUserObject(NativeGraph graph, NativeUserObject object, unsigned count,
                               unsigned flags) {
  return in_context([&](FakeContext&) {
    if (count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE) return CUDA_ERROR_INVALID_VALUE;
    reinterpret_cast<FakeGraph*>(graph)->user_objects.emplace_back(
        reinterpret_cast<UserObject*>(object), destroy_user_object);
    return CUDA_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda

#include "cuda/capture.hpp"

#include "cuda/event.hpp"

namespace usm::cuda {
namespace {

thread_local Handle admitted_queue = nullptr;
thread_local int shield_depth = 0;
thread_local int mode_before_shield = CU_STREAM_CAPTURE_MODE_RELAXED;

enum class CaptureState : uint8_t { none, of_this_stream, of_a_blocking_stream };

CaptureState capture_state(NativeStream stream) {
  int status = CU_STREAM_CAPTURE_STATUS_NONE;
  const Result result = driver.cuStreamIsCapturing(stream, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return CaptureState::of_a_blocking_stream;
  check("cuStreamIsCapturing", result);
  return status == CU_STREAM_CAPTURE_STATUS_NONE ? CaptureState::none
                                                 : CaptureState::of_this_stream;
}

struct OpenCapture {
  uint64_t id = 0;
  NativeGraph graph = nullptr;
};

OpenCapture open_capture_of(NativeStream stream) {
  if (driver.cuStreamGetCaptureInfo_v2 == nullptr) {
    fail(
        USMEM_ERROR_UNSUPPORTED, "CUDA stream ", stream,
        " is under graph capture, and a driver for ", driver_version_text(),
        " cannot keep memory for a graph; install one for CUDA 11.3 or later, or call usmem before "
        "or after the capture");
  }
  OpenCapture capture;
  int status = CU_STREAM_CAPTURE_STATUS_NONE;
  USM_CUDA_CALL(cuStreamGetCaptureInfo_v2, stream, &status, &capture.id, &capture.graph, nullptr,
                nullptr);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    fail(USMEM_ERROR_UNSUPPORTED, "the graph capture of CUDA stream ", stream,
         " was invalidated by an earlier call, or has just ended; capture again");
  }
  return capture;
}

}  // namespace

bool is_capturing(NativeStream stream) {
  return capture_state(stream) == CaptureState::of_this_stream;
}

void refuse_capture(NativeStream stream) {
  const CaptureState state = capture_state(stream);
  if (state == CaptureState::of_a_blocking_stream) {
    fail(USMEM_ERROR_UNSUPPORTED,
         "the default CUDA stream cannot be used while a blocking stream is under graph capture; "
         "call usmem before or after the capture, or on another queue");
  }
  if (state == CaptureState::of_this_stream) {
    fail(USMEM_ERROR_UNSUPPORTED, "CUDA stream ", stream,
         " is under graph capture, so nothing can wait for it, and usmem gives it only copies and "
         "fills; make this call before or after the capture");
  }
}

Handle queue_admitted_to_capture() { return admitted_queue; }

void find_capture(Handle handle, void* native, uint64_t* id) {
  auto& queue = as<Queue>(handle);
  NativeStream stream = native ? static_cast<NativeStream>(native) : queue.callers_stream();
  const auto number = reinterpret_cast<uintptr_t>(stream);
  *id = 0;
  if (number == legacy_stream) return;
  // Each small copy asks, and a stream's handle names its context, so none is made current for it.
  int status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (number != per_thread_stream && driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
      status == CU_STREAM_CAPTURE_STATUS_NONE) {
    return;
  }
  const Current current(queue.device());
  if (is_capturing(stream)) *id = open_capture_of(stream).id + 1;
}

void keep_with_capture(Handle handle, void (*release)(void*), void* data) {
  auto& queue = as<Queue>(handle);
  NativeUserObject object = nullptr;
  NativeGraph graph = nullptr;
  try {
    const Current current(queue.device());
    graph = open_capture_of(queue.callers_stream()).graph;
    USM_CUDA_CALL(cuUserObjectCreate, &object, data, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    USM_CUDA_CALL(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  } catch (const Error&) {
    object ? static_cast<void>(driver.cuUserObjectRelease(object, 1)) : release(data);
    throw;
  }
}

void admit_to_capture(Handle queue) { admitted_queue = queue; }

void order_in_capture(Handle handle, Handle earlier) {
  auto& queue = as<Queue>(handle);
  const Current current(queue.device());
  // Not from the pool: asking about an event that a capture has recorded invalidates it.
  NativeEvent event = nullptr;
  USM_CUDA_CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  const Result recorded = driver.cuEventRecord(event, as<Queue>(earlier).callers_stream());
  const Result awaited = recorded == CUDA_SUCCESS
                             ? driver.cuStreamWaitEvent(queue.callers_stream(), event, 0)
                             : CUDA_SUCCESS;
  USM_CUDA_CALL(cuEventDestroy_v2, event);
  check("cuEventRecord", recorded);
  check("cuStreamWaitEvent", awaited);
}

void shield_captures(int32_t on) {
  if (on ? shield_depth++ != 0 : --shield_depth != 0) return;
  USM_CUDA_CALL(cuThreadExchangeStreamCaptureMode, &mode_before_shield);
}

}  // namespace usm::cuda

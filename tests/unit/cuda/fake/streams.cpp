// Streams and events.
#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "state.hpp"

namespace fake_cuda {
namespace {

struct FakeEvent {
  FakeContext* context;
  bool timed;
  std::vector<Point> points;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  std::weak_ptr<FakeGraph> capture;  // that it was last recorded in
  std::vector<size_t> nodes;
};

FakeEvent& event_of(NativeEvent event) { return *reinterpret_cast<FakeEvent*>(event); }

bool reach(const std::vector<Point>& points) {
  return std::ranges::all_of(points, [](Point point) { return point.first->run_to(point.second); });
}

FakeStream* new_stream() { return &state().streams.emplace_back(FakeStream{current_context()}); }

}  // namespace

bool FakeStream::run_to(uint64_t count) {
  for (; done < count; ++done, work.pop_front()) {
    lock_managed(false);
    const bool ran = work.front()();
    lock_managed(state().queued_kernels != 0);
    if (!ran) return false;
  }
  return true;
}

FakeStream* find_stream(NativeStream handle) {
  static FakeStream* legacy[device_count];
  thread_local FakeStream* per_thread[device_count];
  const auto number = reinterpret_cast<uintptr_t>(handle);
  if (number > per_thread_stream) {
    return state().live_streams.contains(handle) ? reinterpret_cast<FakeStream*>(handle) : nullptr;
  }
  FakeStream*& stream =
      (number == per_thread_stream ? per_thread : legacy)[current_context()->device];
  if (stream == nullptr) {
    stream = new_stream();
    (number == per_thread_stream ? stream->is_blocking : stream->is_legacy) = true;
  }
  return stream;
}

void drain(FakeStream& stream) {
  for (const uint64_t end = stream.end(); !stream.run_to(end);) {
    state().mutex.unlock();
    std::this_thread::yield();
    state().mutex.lock();
  }
}

void drain(FakeContext& context) {
  ++state().counts.context_waits;
  for (size_t i = 0, count = state().streams.size(); i < count; ++i) {
    if (state().streams[i].context == &context) drain(state().streams[i]);
  }
}

void hold(NativeStream handle) {
  const std::lock_guard guard(state().mutex);
  state().held = true;
  find_stream(handle)->work.emplace_back([] { return !state().held; });
}

void release_holds() {
  const std::lock_guard guard(state().mutex);
  state().held = false;
  for (FakeStream& stream : state().streams) stream.run_to(stream.end());
}

extern "C" {

Result cuStreamCreate(NativeStream* out, unsigned flags) {
  return in_context([&](FakeContext&) {
    FakeStream* stream = new_stream();
    stream->is_blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    *out = reinterpret_cast<NativeStream>(stream);
    state().live_streams.insert(*out);
    ++state().counts.streams;
    return CUDA_SUCCESS;
  });
}

Result cuStreamDestroy_v2(NativeStream handle) {
  return on_stream(handle, [&](FakeStream&) {
    state().live_streams.erase(handle);
    --state().counts.streams;
    return CUDA_SUCCESS;
  });
}

Result cuStreamGetCtx(NativeStream handle, NativeContext* out) {
  const std::lock_guard guard(state().mutex);
  const FakeStream* stream = find_stream(handle);
  if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  *out = reinterpret_cast<NativeContext>(stream->context);
  return CUDA_SUCCESS;
}

Result cuStreamSynchronize(NativeStream handle) {
  return on_stream(handle, [](FakeStream& stream) {
    if (stream.capture) return invalidate(*stream.capture);
    drain(stream);
    return refuse_during_capture();
  });
}

// Unlike the other questions, this one runs nothing.
Result cuStreamQuery(NativeStream handle) {
  return on_stream(handle, [](FakeStream& stream) {
    if (stream.capture) return invalidate(*stream.capture);
    if (const Result result = refuse_during_capture()) return result;
    return stream.work.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

Result cuLaunchHostFunc(NativeStream handle, HostFunction function, void* data) {
  return on_stream(handle, [&](FakeStream& stream) {
    stream.submit([=] {
      function(data);
      return true;
    });
    return CUDA_SUCCESS;
  });
}

// usmem never calls this, but other libraries do.
Result cuCtxSynchronize() {
  return in_context([](FakeContext& context) -> Result {
    for (const FakeStream& stream : state().streams) {
      if (stream.capture) return invalidate(*stream.capture);
    }
    drain(context);
    return CUDA_SUCCESS;
  });
}

Result cuStreamWaitEvent(NativeStream handle, NativeEvent event, unsigned) {
  return on_stream(handle, [&](FakeStream& stream) {
    if (const Graph capture = event_of(event).capture.lock()) {
      if (stream.is_legacy || (stream.capture && stream.capture != capture))
        return invalidate(*capture);
      stream.capture = capture;
      stream.tail.insert(stream.tail.end(), event_of(event).nodes.begin(),
                         event_of(event).nodes.end());
      return CUDA_SUCCESS;
    }
    if (stream.capture) return invalidate(*stream.capture);
    stream.work.emplace_back([points = event_of(event).points] { return reach(points); });
    return CUDA_SUCCESS;
  });
}

Result cuEventCreate(NativeEvent* out, unsigned flags) {
  return in_context([&](FakeContext& context) {
    const bool timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    *out = reinterpret_cast<NativeEvent>(new FakeEvent{&context, timed});
    ++state().counts.events;
    return CUDA_SUCCESS;
  });
}

Result cuEventDestroy_v2(NativeEvent event) {
  return in_context([&](FakeContext&) {
    delete &event_of(event);
    --state().counts.events;
    return CUDA_SUCCESS;
  });
}

Result cuEventRecord(NativeEvent handle, NativeStream target) {
  return on_stream(target, [&](FakeStream& stream) {
    FakeEvent& event = event_of(handle);
    if (event.context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
    event.capture = stream.capture;
    event.nodes = stream.tail;
    if (stream.capture) return CUDA_SUCCESS;
    event.time = std::make_shared<std::chrono::steady_clock::time_point>();
    stream.work.emplace_back([time = event.time] {
      *time = std::chrono::steady_clock::now();
      return true;
    });
    event.points = {{&stream, stream.end()}};
    return CUDA_SUCCESS;
  });
}

Result cuEventQuery(NativeEvent event) {
  const std::lock_guard guard(state().mutex);
  ++state().counts.event_queries;
  if (state().failure != CUDA_SUCCESS) return state().failure;
  if (const Result result = refuse_during_capture()) return result;
  if (const Graph capture = event_of(event).capture.lock()) return invalidate(*capture);
  return reach(event_of(event).points) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

Result cuEventElapsedTime(float* milliseconds, NativeEvent start, NativeEvent end) {
  return in_context([&](FakeContext&) {
    if (!event_of(start).timed || !event_of(end).timed) return CUDA_ERROR_INVALID_HANDLE;
    const auto between = *event_of(end).time - *event_of(start).time;
    *milliseconds = std::chrono::duration<float, std::milli>(between).count();
    return CUDA_SUCCESS;
  });
}

}  // extern "C"
}  // namespace fake_cuda

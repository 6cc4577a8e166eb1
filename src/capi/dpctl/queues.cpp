// Queues, their work, and events.
#include "capi/dpctl/calls.hpp"

using namespace usm::dpctl;

namespace {

// As in dpctl, a null entry stands for no event.
usmem::Events events_in(const DPCTLSyclEventRef* references, size_t count) {
  usmem::Events events;
  for (DPCTLSyclEventRef event : usm::capi::list_of(references, count, "depends")) {
    if (event != nullptr) events.push_back(object(event));
  }
  return events;
}

// Runs `work` on a view of memory of the queue's context, and gives an event behind it.
template <class Work>
DPCTLSyclEventRef on_memory(DPCTLSyclQueueRef reference, const void* pointer, size_t size,
                            Work work) {
  const usmem::Queue queue = object(reference);
  const auto memory = usmem::Memory::wrap(queue, const_cast<void*>(pointer), size);
  return given(work(memory, queue), queue);
}

}  // namespace

DPCTLSyclQueueRef DPCTLQueue_Create(DPCTLSyclContextRef context, DPCTLSyclDeviceRef device,
                                    error_handler_callback*, int properties) {
  return or_null([&] {
    return given(
        usmem::Queue::create(object(context), object(device), queue_properties(properties)));
  });
}

DPCTLSyclQueueRef DPCTLQueue_CreateForDevice(DPCTLSyclDeviceRef device, error_handler_callback*,
                                             int properties) {
  return or_null(
      [&] { return given(usmem::Queue::create(object(device), queue_properties(properties))); });
}

DPCTLSyclContextRef DPCTLQueue_GetContext(DPCTLSyclQueueRef queue) {
  return or_null([&] { return given(object(queue).context()); });
}

DPCTLSyclDeviceRef DPCTLQueue_GetDevice(DPCTLSyclQueueRef queue) {
  return or_null([&] { return given(object(queue).device()); });
}

bool DPCTLQueue_IsInOrder(DPCTLSyclQueueRef queue) {
  return or_null([&] { return (object(queue).properties() & USMEM_QUEUE_IN_ORDER) != 0; });
}

bool DPCTLQueue_HasEnableProfiling(DPCTLSyclQueueRef queue) {
  return or_null([&] { return (object(queue).properties() & USMEM_QUEUE_PROFILING) != 0; });
}

void DPCTLQueue_Wait(DPCTLSyclQueueRef queue) {
  if (queue != nullptr) or_null([&] { object(queue).wait(); });
}

DPCTLSyclEventRef DPCTLQueue_SubmitBarrierForEvents(DPCTLSyclQueueRef reference,
                                                    const DPCTLSyclEventRef* depends,
                                                    size_t count) {
  return or_null([&] {
    const usmem::Queue queue = object(reference);
    return given(queue.barrier(events_in(depends, count)), queue);
  });
}

DPCTLSyclEventRef DPCTLQueue_SubmitBarrier(DPCTLSyclQueueRef queue) {
  return DPCTLQueue_SubmitBarrierForEvents(queue, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_MemcpyWithEvents(DPCTLSyclQueueRef reference, void* dst,
                                              const void* src, size_t size,
                                              const DPCTLSyclEventRef* depends, size_t count) {
  return or_null([&] {
    const usmem::Queue queue = object(reference);
    return given(queue.memcpy_async(dst, src, size, events_in(depends, count)), queue);
  });
}

DPCTLSyclEventRef DPCTLQueue_Memcpy(DPCTLSyclQueueRef queue, void* dst, const void* src,
                                    size_t size) {
  return DPCTLQueue_MemcpyWithEvents(queue, dst, src, size, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Memset(DPCTLSyclQueueRef queue, void* pointer, uint8_t value,
                                    size_t size) {
  const auto fill = [&](const usmem::Memory& memory, const usmem::Queue& on) {
    return memory.fill_async(value, on);
  };
  return or_null([&] { return on_memory(queue, pointer, size, fill); });
}

DPCTLSyclEventRef DPCTLQueue_Prefetch(DPCTLSyclQueueRef queue, const void* pointer, size_t size) {
  const auto prefetch = [](const usmem::Memory& memory, const usmem::Queue& on) {
    memory.prefetch(on);
    return on.barrier();
  };
  return or_null([&] { return on_memory(queue, pointer, size, prefetch); });
}

DPCTLSyclEventRef DPCTLQueue_MemAdvise(DPCTLSyclQueueRef queue, const void* pointer, size_t size,
                                       int advice) {
  const auto advise = [&](const usmem::Memory& memory, const usmem::Queue& on) {
    memory.advise(on, advice);
    return on.barrier();
  };
  return or_null([&] { return on_memory(queue, pointer, size, advise); });
}

DPCTLSyclEventRef DPCTLEvent_Create() {
  return static_cast<DPCTLSyclEventRef>(or_null([] { return give(PlacedEvent{}); }));
}

void DPCTLEvent_Wait(DPCTLSyclEventRef event) {
  if (event != nullptr) or_null([&] { object(event).wait(); });
}

void DPCTLEvent_WaitAndThrow(DPCTLSyclEventRef event) { DPCTLEvent_Wait(event); }

DPCTLSyclEventStatusType DPCTLEvent_GetCommandExecutionStatus(DPCTLSyclEventRef event) {
  return or_null([&] { return object(event).is_complete() ? DPCTL_COMPLETE : DPCTL_SUBMITTED; });
}

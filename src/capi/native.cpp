// Native handles, both ways.
#include "capi/barrier.hpp"
#include "device/discovery.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

// Null is device 0 or the default stream to CUDA, and no object to the other APIs.
void* checked_native(usmem_api api, void* native, bool cuda_takes_null) {
  if (checked_api(api) != USMEM_API_CUDA || !cuda_takes_null) {
    need(static_cast<char*>(native), "native");
  }
  return native;
}

}  // namespace

usmem_status usmem_device_native(usmem_device device, usmem_api api, void** out) {
  return barrier([&] {
    const Device& held = get(device);
    need(out, "out") = held.backend().native(USMEM_BE_DEVICE, held.handle(), checked_api(api));
  });
}

usmem_status usmem_context_native(usmem_context context, usmem_api api, void** out) {
  return barrier([&] {
    const Context& held = get(context);
    need(out, "out") = held.backend().native(USMEM_BE_CONTEXT, held.handle(), checked_api(api));
  });
}

usmem_status usmem_queue_native(usmem_queue queue, usmem_api api, void** out) {
  return barrier([&] { need(out, "out") = get(queue).share_native(checked_api(api)); });
}

usmem_status usmem_event_native(usmem_event event, usmem_api api, void** out) {
  return barrier([&] {
    const Marker* marker = get(event).marker();
    checked_api(api);
    need(out, "out") =
        marker ? marker->backend().native(USMEM_BE_EVENT, marker->handle(), api) : nullptr;
  });
}

usmem_status usmem_memory_native(const usmem_memory* memory, usmem_api api, void** buffer,
                                 size_t* offset) {
  return barrier([&] {
    need(buffer, "buffer");
    need(offset, "offset");
    const Memory& held = get(memory);
    const Address address = held.address();
    checked_api(api);
    if (address.pointer != nullptr) {
      fail(USMEM_ERROR_UNSUPPORTED, "this memory is not a buffer; use usmem_memory_pointer");
    }
    void* native = held.queue->backend().native(USMEM_BE_BUFFER, address.base, api);
    export_to_host(held);
    *buffer = native;
    *offset = address.offset;
  });
}

usmem_status usmem_device_adopt(usmem_api api, void* native, usmem_device* out) {
  return barrier([&] {
    usmem_device& result = need(out, "out");
    result = wrap(&adopt_device(api, checked_native(api, native, true)));
  });
}

usmem_status usmem_context_adopt(usmem_api api, void* native, usmem_device device,
                                 usmem_context* out) {
  return barrier([&] {
    usmem_context& result = need(out, "out");
    result = wrap(Context::adopt(api, checked_native(api, native, false), unwrap(device)).leak());
  });
}

usmem_status usmem_queue_adopt(usmem_api api, void* native, usmem_device device, usmem_queue* out) {
  return barrier([&] {
    usmem_queue& result = need(out, "out");
    result = wrap(Queue::adopt(api, checked_native(api, native, true), unwrap(device)).leak());
  });
}

usmem_status usmem_event_adopt(usmem_api api, void* native, usmem_device device, usmem_event* out) {
  return barrier([&] {
    need(out, "out");
    put(out, Event::adopt(api, checked_native(api, native, false), unwrap(device)));
  });
}

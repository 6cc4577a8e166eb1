// The memory operations that run on a queue.
#include <cstring>

#include "cuda/event.hpp"
#include "cuda/memory.hpp"

namespace usm::cuda {
namespace {

PitchedSide pitched_side(const Address& address, size_t pitch) {
  if (address.kind == USMEM_KIND_UNKNOWN) {
    return {.memory_type = CU_MEMORYTYPE_HOST, .host = address.pointer, .pitch = pitch};
  }
  return {.memory_type = CU_MEMORYTYPE_UNIFIED,
          .device = device_pointer(address.pointer),
          .pitch = pitch};
}

// Only managed memory moves.
bool takes_hints(const Address& memory) {
  return memory.kind == USMEM_KIND_SHARED && host_can_touch_managed();
}

void follow(Queue& later, Queue& earlier) {
  Handle handle = nullptr;
  record(&earlier, &handle);
  const auto event = Ref<Event>::adopt(&as<Event>(handle));
  order_after(&later, event.get());
}

// Memory from the virtual memory API, as our shareable memory and PyTorch's expandable segments
// are, is mapped on its own card alone. So work on it runs there, in its place in `queue`.
template <class Work>
void submit_on(Device* card, Queue& queue, const Work& work) {
  if (card == nullptr) return queue.submit_or_capture(work);
  const Ref<Queue> runner = Queue::create(queue.context(), *card, 0);
  follow(*runner, queue);
  try {
    runner->submit(work);
  } catch (const Error&) {
    follow(queue, *runner);  // part of the work may be queued
    throw;
  }
  follow(queue, *runner);
}

// The cards of a copy's two sides. Only cuMemcpyPeerAsync joins two for every sort of memory.
class Crossing {
 public:
  Crossing(Queue& queue, const Address& dst, const Address& src)
      : near_(queue.device()), to_(other_card(near_, dst)), from_(other_card(near_, src)) {
    joins_cards_ = dst.kind == USMEM_KIND_DEVICE && src.kind == USMEM_KIND_DEVICE && to_ != from_;
  }

  bool joins_cards() const { return joins_cards_; }
  // Null if the queue's own card can run the copy.
  Device* runner() const { return joins_cards_ ? nullptr : to_ ? to_ : from_; }

  void copy(DevicePointer dst, DevicePointer src, size_t size, NativeStream stream) const {
    if (!joins_cards_) return USM_CUDA_CALL(cuMemcpyAsync, dst, src, size, stream);
    USM_CUDA_CALL(cuMemcpyPeerAsync, dst, (to_ ? *to_ : near_).primary(), src,
                  (from_ ? *from_ : near_).primary(), size, stream);
  }

 private:
  Device& near_;
  Device* to_;
  Device* from_;
  bool joins_cards_;
};

}  // namespace

void copy(Handle handle, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  auto& queue = as<Queue>(handle);
  const bool waits = flags & USMEM_BE_WAIT;
  const Crossing crossing(queue, *dst, *src);
  submit_on(crossing.runner(), queue, [&](NativeStream stream) {
    if (waits && queue.is_admitted()) refuse_capture(stream);
    const DevicePointer from = device_pointer(src->pointer);
    if (waits && reinterpret_cast<uintptr_t>(stream) == legacy_stream &&
        src->kind == USMEM_KIND_DEVICE && dst->kind == USMEM_KIND_UNKNOWN) {
      // This one call runs on the legacy stream and returns when the data has arrived.
      USM_CUDA_CALL(cuMemcpyDtoH_v2, dst->pointer, from, size);
      return;
    }
    crossing.copy(device_pointer(dst->pointer), from, size, stream);
    if (waits) USM_CUDA_CALL(cuStreamSynchronize, stream);
  });
}

void copy_rows(Handle handle, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  auto& queue = as<Queue>(handle);
  const size_t max_pitch = queue.device().attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  const Crossing crossing(queue, *dst, *src);
  submit_on(crossing.runner(), queue, [&](NativeStream stream) {
    if (dst_pitch <= max_pitch && src_pitch <= max_pitch && !crossing.joins_cards()) {
      const PitchedCopy plan{pitched_side(*src, src_pitch), pitched_side(*dst, dst_pitch), width,
                             rows};
      const Result result = driver.cuMemcpy2DAsync_v2(&plan, stream);
      // The driver is allowed to refuse a pitch that it did not choose itself.
      if (result != CUDA_ERROR_INVALID_VALUE) return check("cuMemcpy2DAsync", result);
    }
    for (size_t row = 0; row < rows; ++row) {
      crossing.copy(device_pointer(dst->pointer) + row * dst_pitch,
                    device_pointer(src->pointer) + row * src_pitch, width, stream);
    }
  });
}

void fill(Handle handle, const Address* dst, uint8_t value, size_t size) {
  auto& queue = as<Queue>(handle);
  submit_on(other_card(queue.device(), *dst), queue, [&](NativeStream stream) {
    if (dst->kind == USMEM_KIND_UNKNOWN) {
      USM_CUDA_CALL(cuStreamSynchronize, stream);
      std::memset(dst->pointer, value, size);
    } else {
      USM_CUDA_CALL(cuMemsetD8Async, device_pointer(dst->pointer), value, size, stream);
    }
  });
}

void prefetch(Handle handle, const Address* memory, size_t size) {
  auto& queue = as<Queue>(handle);
  if (!takes_hints(*memory)) return;
  queue.submit([&](NativeStream stream) {
    USM_CUDA_CALL(cuMemPrefetchAsync, device_pointer(memory->pointer), size, queue.device().id(),
                  stream);
  });
}

void advise(Handle handle, const Address* memory, size_t size, int32_t advice) {
  if (advice == 0) return;  // dpctl's "no particular advice"
  if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY) {
    fail(USMEM_ERROR_INVALID_VALUE, "advice ", advice,
         " is unknown to CUDA; use 0 for none, or a CUmem_advise value from 1 to 6");
  }
  auto& queue = as<Queue>(handle);
  if (!takes_hints(*memory)) return;
  const Current current(queue.device());
  USM_CUDA_CALL(cuMemAdvise, device_pointer(memory->pointer), size, advice, queue.device().id());
}

}  // namespace usm::cuda

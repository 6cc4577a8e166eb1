// The functions that torch.cuda.memory.CUDAPluggableAllocator loads from this module by name.
// PyTorch calls them on any thread, and turns a C++ exception into a RuntimeError.
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/blocking.hpp"
#include "device/discovery.hpp"
#include "memory/import.hpp"
#include "memory/lending.hpp"
#include "memory/pool/pool.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

struct TorchLoans {
  ShortLock lock;
  std::unordered_map<void*, Loan> loans;
  // PyTorch's streams last as long as the process. Keeping their queues keeps their timelines, on
  // which a freed block is reused at once.
  std::map<std::pair<int, void*>, Ref<Queue>> queues;
};

Ref<Queue> queue_of_torch_stream(int ordinal, void* stream) {
  auto& state = immortal<TorchLoans>();
  {
    const std::lock_guard guard(state.lock);
    const auto found = state.queues.find({ordinal, stream});
    if (found != state.queues.end()) return found->second;
  }
  Device& device = usm::adopt_device(USMEM_API_CUDA, reinterpret_cast<void*>(intptr_t{ordinal}));
  // With an owner in place, no array that names this stream is kept for its sake.
  Ref<Queue> queue = Queue::adopt(USMEM_API_CUDA, stream, &device, Owner(stream, [](void*) {}));
  const std::lock_guard guard(state.lock);
  state.queues.try_emplace({ordinal, stream}, queue);
  return queue;
}

// This handle is another stream on each thread, and tensors are freed on any.
bool is_per_thread_stream(const void* stream) { return reinterpret_cast<uintptr_t>(stream) == 2; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* usmem_torch_allocate(size_t size, int ordinal, void* stream) {
  if (size == 0) return nullptr;
  const Uninterruptible inside_torch;
  const MayAttach to_find_the_call_site;
  const bool unknown = is_per_thread_stream(stream);
  Loan loan(*queue_of_torch_stream(ordinal, unknown ? nullptr : stream), size,
            unknown ? Loan::Rule::any_queue : Loan::Rule::one_queue);
  void* pointer = loan.pointer();
  auto& state = immortal<TorchLoans>();
  const std::lock_guard guard(state.lock);
  state.loans.emplace(pointer, std::move(loan));
  return pointer;
}

void usmem_torch_free(void* pointer, size_t /*size*/, int /*ordinal*/, void* /*stream*/) {
  auto& state = immortal<TorchLoans>();
  std::unique_lock guard(state.lock);
  const auto ended = state.loans.extract(pointer);
  guard.unlock();
}

void usmem_torch_record_stream(void* pointer, void* stream) {
  // The tensor may also view memory that is not ours, or that was exported and is fenced anyway.
  const Ref<Allocation> allocation = find_allocation(pointer);
  if (!allocation) return;
  if (is_per_thread_stream(stream)) return allocation->expose();
  const auto ordinal = reinterpret_cast<intptr_t>(allocation->context().backend().native(
      USMEM_BE_DEVICE, allocation->device().handle(), USMEM_API_CUDA));
  const Ref<Queue> queue = queue_of_torch_stream(static_cast<int>(ordinal), stream);
  auto& state = immortal<TorchLoans>();
  const std::lock_guard guard(state.lock);
  const auto found = state.loans.find(allocation->address().pointer);
  if (found != state.loans.end()) found->second.also_used_on(*queue);
}

void usmem_torch_empty_cache() {
  const Uninterruptible inside_torch;
  auto& state = immortal<TorchLoans>();
  std::unique_lock guard(state.lock);
  std::map<int, Ref<Queue>> one_per_device;
  for (const auto& [key, queue] : state.queues) one_per_device.try_emplace(key.first, queue);
  guard.unlock();
  for (const auto& entry : one_per_device) pool_of(*entry.second, USMEM_KIND_DEVICE).trim();
}

void usmem_torch_set_memory_fraction(double fraction, int ordinal) {
  const Uninterruptible inside_torch;
  const Ref<Queue> queue = queue_of_torch_stream(ordinal, nullptr);
  const auto capacity = static_cast<double>(queue->device().traits().memory_size);
  pool_of(*queue, USMEM_KIND_DEVICE)
      .set_limit(fraction < 1 ? std::optional(static_cast<size_t>(fraction * capacity))
                              : std::nullopt);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace usm::py

#include "cuda/fence.hpp"

#include <exception>

#include "base/doorbell.hpp"
#include "base/process.hpp"

namespace usm::cuda {
namespace {

struct Fences {
  std::atomic<uint64_t> started{0};
  std::atomic<uint64_t> passed{0};
  std::atomic<bool> has_thread{false};
  Doorbell bell;

  ShortLock lock;
  std::exception_ptr failure;  // of the latest wait
};

Fences& fences_of(const Device& device) {
  static auto* const all = new Fences[devices().size()];
  return all[device.ordinal()];
}

void wait_for_card(Device& device) {
  const Current current(device);
  DevicePointer byte = 0;
  const Result result = driver.cuMemAlloc_v2(&byte, 1);
  if (result != CUDA_ERROR_OUT_OF_MEMORY) {
    check("cuMemAlloc", result);
    return USM_CUDA_CALL(cuMemFree_v2, byte);
  }
  // A full card is when a pool most needs its blocks back.
  void* pinned = nullptr;
  USM_CUDA_CALL(cuMemHostAlloc, &pinned, 1, portable_and_mapped);
  USM_CUDA_CALL(cuMemFreeHost, pinned);
}

void pass_fences(Device& device) {
  Fences& fences = fences_of(device);
  for (;;) {
    const uint32_t rings = fences.bell.rings();
    const uint64_t latest = fences.started.load();
    if (latest == fences.passed.load()) {
      fences.bell.sleep_until_after(rings);
      continue;
    }
    const ExitGuard running;
    std::exception_ptr failure;
    try {
      if (!running)
        fail(USMEM_ERROR_DRIVER, "cannot wait for a GPU, because the process is exiting");
      wait_for_card(device);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    const std::lock_guard guard(fences.lock);
    std::swap(fences.failure, failure);
    fences.passed.store(latest);
  }
}

}  // namespace

uint64_t start_fence(Device& device) {
  Fences& fences = fences_of(device);
  if (!fences.has_thread.exchange(true)) {
    try {
      start_thread("usmem-fence", [&device] { pass_fences(device); });
    } catch (const std::exception&) {
      fences.has_thread.store(false);
      throw;
    }
  }
  const uint64_t number = fences.started.fetch_add(1) + 1;
  fences.bell.ring();
  return number;
}

bool has_passed_fence(Device& device, uint64_t number) {
  Fences& fences = fences_of(device);
  if (fences.passed.load() < number) return false;
  std::unique_lock guard(fences.lock);
  const std::exception_ptr failure = fences.failure;
  guard.unlock();
  if (failure) std::rethrow_exception(failure);
  return true;
}

}  // namespace usm::cuda

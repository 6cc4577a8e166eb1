#include "cuda/fence.hpp"

#include <chrono>
#include <exception>
#include <optional>
#include <thread>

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

// Null if the driver cannot load it, as when its PTX compiler is missing or the card is full.
NativeModule load_empty_module() {
  constexpr const char* ptx =
      ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry usmem_fence() { ret; }\n";
  NativeModule module = nullptr;
  const Result result = driver.cuModuleLoadDataEx(&module, ptx, 0, nullptr, nullptr);
  if (is_sticky(result)) fail_call("cuModuleLoadDataEx", result);
  return result == CUDA_SUCCESS ? module : nullptr;
}

// Unloads the module while a stream is busy, and says whether that outlasted the stream's work.
bool unloading_waits(NativeModule module) {
  NativeStream stream = nullptr;
  USM_CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  const Result launched = driver.cuLaunchHostFunc(stream, pause, nullptr);
  const Result unloaded = driver.cuModuleUnload(module);
  const Result queried = driver.cuStreamQuery(stream);
  USM_CUDA_CALL(cuStreamDestroy_v2, stream);
  check("cuLaunchHostFunc", launched);
  check("cuModuleUnload", unloaded);
  if (queried != CUDA_ERROR_NOT_READY) check("cuStreamQuery", queried);
  return queried == CUDA_SUCCESS;
}

void wait_by_freeing() {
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

void wait_for_card(Device& device, std::optional<bool>& waits_to_unload) {
  const Current current(device);
  NativeModule module = waits_to_unload == false ? nullptr : load_empty_module();
  if (module == nullptr) return wait_by_freeing();
  if (waits_to_unload) return USM_CUDA_CALL(cuModuleUnload, module);
  waits_to_unload = unloading_waits(module);
  if (!*waits_to_unload) wait_by_freeing();
}

void pass_fences(Device& device) {
  Fences& fences = fences_of(device);
  std::optional<bool> waits_to_unload;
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
      wait_for_card(device, waits_to_unload);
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

bool fences_may_stall() { return driver_version() < 13000; }

}  // namespace usm::cuda

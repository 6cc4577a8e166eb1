#include "cuda/fence.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/doorbell.hpp"
#include "base/process.hpp"

namespace usm::cuda {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t first_fence_modules = 32;
constexpr size_t later_fence_modules = 128;
// The driver spins while it waits, so the thread rests for a multiple of that time.
constexpr int fence_rest_factor = 4;
constexpr std::chrono::nanoseconds shortest_fence_rest = std::chrono::milliseconds(1);
constexpr std::chrono::nanoseconds longest_fence_rest = std::chrono::milliseconds(100);

struct Fences {
  std::atomic<uint64_t> started{0};
  std::atomic<uint64_t> passed{0};
  std::atomic<bool> has_thread{false};
  Doorbell bell;
  std::atomic<uint32_t> hurried{0};

  // After their preparation, only the thread uses these.
  std::once_flag prepared;
  std::vector<NativeModule> modules;
  std::optional<bool> waits_to_unload;

  ShortLock lock;
  std::exception_ptr failure;  // of the latest wait
};

Fences& fences_of(const Device& device) {
  static auto* const all = new Fences[devices().size()];
  return all[device.ordinal()];
}

// Loads fewer if the driver cannot, as when its PTX compiler is missing or the card is full.
void load_empty_modules(Fences& fences, size_t count) {
  constexpr const char* ptx =
      ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry usmem_fence() { ret; }\n";
  while (fences.modules.size() < count) {
    NativeModule module = nullptr;
    const Result result = driver.cuModuleLoadDataEx(&module, ptx, 0, nullptr, nullptr);
    if (is_sticky(result)) fail_call("cuModuleLoadDataEx", result);
    if (result != CUDA_SUCCESS) return;
    fences.modules.push_back(module);
  }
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

void wait_for_card(Device& device, Fences& fences) {
  prepare_fences(device);
  const Current current(device);
  if (fences.waits_to_unload == false) return wait_by_freeing();
  if (fences.modules.empty()) load_empty_modules(fences, later_fence_modules);
  if (fences.modules.empty()) return wait_by_freeing();
  NativeModule module = fences.modules.back();
  fences.modules.pop_back();
  if (fences.waits_to_unload) return USM_CUDA_CALL(cuModuleUnload, module);
  fences.waits_to_unload = unloading_waits(module);
  if (!*fences.waits_to_unload) wait_by_freeing();
}

void pass_started_fences(Device& device, Fences& fences) {
  const uint64_t latest = fences.started.load();
  const ExitGuard running;
  std::exception_ptr failure;
  try {
    if (!running) fail(USMEM_ERROR_DRIVER, "cannot wait for a GPU, because the process is exiting");
    wait_for_card(device, fences);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const std::lock_guard guard(fences.lock);
  std::swap(fences.failure, failure);
  fences.passed.store(latest);
}

void pass_fences(Device& device) {
  Fences& fences = fences_of(device);
  for (;;) {
    const uint32_t rings = fences.bell.rings();
    if (fences.started.load() == fences.passed.load()) {
      fences.bell.sleep_until_after(rings);
      continue;
    }
    fences.hurried.store(0);
    const Clock::time_point began = Clock::now();
    pass_started_fences(device, fences);
    const std::chrono::nanoseconds rest = fence_rest_factor * (Clock::now() - began);
    sleep_while_equal(fences.hurried, 0,
                      std::clamp(rest, shortest_fence_rest, longest_fence_rest).count());
  }
}

}  // namespace

void prepare_fences(Device& device) {
  Fences& fences = fences_of(device);
  std::call_once(fences.prepared, [&] {
    const Current current(device);
    load_empty_modules(fences, first_fence_modules);
  });
}

void hurry_fence(Device& device, uint64_t number) {
  Fences& fences = fences_of(device);
  if (fences.passed.load() < number && fences.hurried.exchange(1) == 0)
    wake_sleepers(fences.hurried);
}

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

// Devices, contexts and modules.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "state.hpp"

namespace fake_cuda {
namespace {

thread_local std::vector<FakeContext*> context_stack;
thread_local bool calls_are_forbidden = false;

struct FakeModule {
  std::string text;  // of PTX; a cubin is taken to hold any kernel
  std::deque<std::vector<size_t>> functions;
};

// The sizes of an entry's ".param .u32" and ".param .u64" parameters.
std::vector<size_t> parameter_sizes(const std::string& text, size_t entry) {
  std::vector<size_t> sizes;
  const size_t end = text.find(')', entry);
  for (size_t at = text.find(".param .u", entry); at < end; at = text.find(".param .u", at + 1)) {
    sizes.push_back(std::strtoul(text.c_str() + at + 9, nullptr, 10) / 8);
  }
  return sizes;
}

template <class T, class Value>
Result give(T* out, Value value) {
  *out = value;
  return CUDA_SUCCESS;
}

int device_attribute(int which) {
  const char* major = std::getenv("FAKE_CUDA_CAPABILITY");
  if (major && which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return std::stoi(major);
  if (which == CU_DEVICE_ATTRIBUTE_INTEGRATED) return is_set("FAKE_CUDA_INTEGRATED");
  if (which == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) {
    return !is_set("FAKE_CUDA_NO_CONCURRENCY");
  }
  static const std::map<int, int> values = {
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 96 << 10},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_PITCH, max_pitch},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'000'000},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0}};
  const auto found = values.find(which);
  return found == values.end() ? 1 : found->second;
}

}  // namespace

State& state() {
  static auto* const instance = new State;
  return *instance;
}

void forbid_calls_on_this_thread() { calls_are_forbidden = true; }

FakeContext* current_context() {
  if (calls_are_forbidden) std::abort();
  return context_stack.empty() ? nullptr : context_stack.back();
}

void set_failure(Result result) {
  const std::lock_guard guard(state().mutex);
  state().failure = result;
}

Counts counts() {
  const std::lock_guard guard(state().mutex);
  return state().counts;
}

Launch last_launch() { return state().launch; }

extern "C" {

Result cuInit(unsigned) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

Result cuGetErrorName(Result result, const char** name) {
#define FAKE_CUDA_NAME(constant, value) \
  if (result == (value) && std::strncmp(#constant, "CUDA_", 5) == 0) return give(name, #constant);
  USM_CUDA_CONSTANTS(FAKE_CUDA_NAME)
  return CUDA_ERROR_INVALID_VALUE;
}

Result cuGetErrorString(Result, const char** text) { return give(text, "from the fake driver"); }
Result cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("FAKE_CUDA_VERSION");
  return give(version, chosen ? std::stoi(chosen) : 13000);
}
Result cuDeviceGetCount(int* count) { return give(count, device_count); }
Result cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, device_bytes); }
Result cuDeviceGetAttribute(int* out, int which, int) { return give(out, device_attribute(which)); }

Result cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Fake GPU %d", device);
  return CUDA_SUCCESS;
}

Result cuDeviceGetP2PAttribute(int* value, int which, int, int) {
  return give(value,
              which == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED && !is_set("FAKE_CUDA_NO_PEERS"));
}

Result cuDevicePrimaryCtxRetain(NativeContext* out, int device) {
  const std::lock_guard guard(state().mutex);
  FakeContext& context = state().contexts[device];
  if (!context.retained) ++state().counts.contexts;
  context.retained = true;
  context.destroyed = false;
  return give(out, reinterpret_cast<NativeContext>(&context));
}

// The context keeps its handle. A real reset takes longer than this one.
Result cuDevicePrimaryCtxReset_v2(int device) {
  const std::lock_guard guard(state().mutex);
  FakeContext& context = state().contexts[device];
  for (FakeStream& stream : state().streams) {
    if (stream.context != &context) continue;
    stream.run_to(stream.end());
    state().live_streams.erase(&stream);
  }
  std::erase_if(state().regions, [device](const auto& entry) {
    const auto& [start, region] = entry;
    return region.device == device &&
           munmap(reinterpret_cast<void*>(start), region.shadow + region.size) == 0;
  });
  context = {.device = device, .retained = true, .destroyed = true};
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  return CUDA_SUCCESS;
}

Result cuCtxGetCurrent(NativeContext* out) {
  return give(out, reinterpret_cast<NativeContext>(current_context()));
}

Result cuCtxPushCurrent_v2(NativeContext context) {
  context_stack.push_back(reinterpret_cast<FakeContext*>(context));
  return CUDA_SUCCESS;
}

Result cuCtxPopCurrent_v2(NativeContext* out) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  cuCtxGetCurrent(out);
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

Result cuCtxGetDevice(int* device) {
  return in_context([&](FakeContext& context) { return give(device, context.device); });
}

Result cuCtxEnablePeerAccess(NativeContext, unsigned) {
  return in_context([](FakeContext& context) {
    return context.reaches_peer ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                                : give(&context.reaches_peer, true);
  });
}

Result cuCtxDisablePeerAccess(NativeContext) {
  return in_context([](FakeContext& context) {
    return context.reaches_peer ? give(&context.reaches_peer, false)
                                : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  });
}

Result cuModuleLoadDataEx(NativeModule* out, const void* image, unsigned, int*, void** values) {
  return in_context([&](FakeContext&) {
    const std::string text = static_cast<const char*>(image);
    const bool is_cubin = text.starts_with("\177ELF");
    if (!is_cubin && text.find(".version") == std::string::npos) {
      std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<size_t>(values[1]),
                    "line 1: missing .version");
      return CUDA_ERROR_INVALID_IMAGE;
    }
    ++state().counts.modules;
    return give(out, reinterpret_cast<NativeModule>(new FakeModule{is_cubin ? "" : text}));
  });
}

Result cuModuleUnload(NativeModule module) {
  const std::lock_guard guard(state().mutex);
  if (!is_set("FAKE_CUDA_QUICK_UNLOAD")) drain(*current_context());
  --state().counts.modules;
  delete reinterpret_cast<FakeModule*>(module);
  return CUDA_SUCCESS;
}

Result cuModuleGetFunction(NativeFunction* out, NativeModule handle, const char* name) {
  auto& module = *reinterpret_cast<FakeModule*>(handle);
  const size_t entry = module.text.find(std::string(".entry ") + name + "(");
  if (!module.text.empty() && entry == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  module.functions.push_back(parameter_sizes(module.text, entry));
  return give(out, reinterpret_cast<NativeFunction>(&module.functions.back()));
}

Result cuFuncGetAttribute(int* value, int which, NativeFunction) {
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return give(value, 48 << 10);
  return give(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 512 : 0);
}

Result cuFuncSetAttribute(NativeFunction, int, int bytes) {
  return give(&state().shared_limit, bytes);
}

Result cuFuncGetParamInfo(NativeFunction function, size_t index, size_t*, size_t* size) {
  const auto& sizes = *reinterpret_cast<std::vector<size_t>*>(function);
  return index < sizes.size() ? give(size, sizes[index]) : CUDA_ERROR_INVALID_VALUE;
}

Result cuLaunchKernel(NativeFunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                      unsigned by, unsigned bz, unsigned shared, NativeStream stream, void** values,
                      void**) {
  return on_stream(stream, [&](FakeStream& target) {
    if (shared > state().shared_limit) return CUDA_ERROR_INVALID_VALUE;
    Launch launch{{gx, gy, gz}, {bx, by, bz}, shared};
    for (const size_t size : *reinterpret_cast<std::vector<size_t>*>(function)) {
      std::memcpy(&launch.arguments.emplace_back(), *values++, size);
    }
    if (target.capture) {
      target.submit([] { return true; });
      return give(&state().launch, launch);
    }
    ++state().queued_kernels;
    lock_managed(true);
    target.work.emplace_back([] {
      --state().queued_kernels;
      return true;
    });
    return give(&state().launch, launch);
  });
}

}  // extern "C"
}  // namespace fake_cuda

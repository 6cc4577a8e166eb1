#include "cuda/device.hpp"

#include "base/process.hpp"

namespace usm::cuda {
namespace {

struct DeviceList {
  std::vector<Device*> devices;
  Context* default_context = nullptr;
};

Device& device_of_current_context() {
  int id = 0;
  USM_CUDA_CALL(cuCtxGetDevice, &id);
  for (Device* device : devices()) {
    if (device->id() == id) return *device;
  }
  fail(USMEM_ERROR_DRIVER, "cuCtxGetDevice named device ", id, ", which the driver did not list");
}

bool peer_attribute(const Device& device, const Device& other, int which) {
  if (&device == &other) return false;
  int value = 0;
  USM_CUDA_CALL(cuDeviceGetP2PAttribute, &value, which, device.id(), other.id());
  return value != 0;
}

}  // namespace

Device::Device(int ordinal) : ordinal_(ordinal) { USM_CUDA_CALL(cuDeviceGet, &id_, ordinal); }

int Device::attribute(int which) const {
  int value = 0;
  USM_CUDA_CALL(cuDeviceGetAttribute, &value, which, id_);
  return value;
}

int Device::architecture() const {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

NativeContext Device::retain_primary() {
  const std::lock_guard guard(retaining_);
  if (NativeContext known = known_primary()) return known;
  const RelaxedCapture relaxed;
  NativeContext context = nullptr;
  USM_CUDA_CALL(cuDevicePrimaryCtxRetain, &context, id_);
  const Current current(context);
  USM_CUDA_CALL(cuMemAlloc_v2, &witness_, 1);
  witness_id_ = pointer_attribute<unsigned long long>(witness_, CU_POINTER_ATTRIBUTE_BUFFER_ID);
  primary_.store(context, std::memory_order_release);
  return context;
}

bool Device::was_reset() {
  if (was_reset_ || known_primary() == nullptr) return was_reset_;
  int which = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  unsigned long long id = 0;
  void* out = &id;
  const RelaxedCapture relaxed;
  const Result result = driver.cuPointerGetAttributes(1, &which, &out, witness_);
  // Any other failure is no reset, and the call that this check precedes will report it.
  if (result == CUDA_SUCCESS ? id != witness_id_ : result == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
    was_reset_ = true;
  }
  return was_reset_;
}

std::string describe_reset() {
  for (Device* device : devices()) {
    if (!device->was_reset()) continue;
    return concat("the primary context of CUDA device ", device->ordinal(),
                  " was reset, as by cudaDeviceReset or numba.cuda.close, which destroyed usmem's "
                  "memory and streams; only a new process can use CUDA through usmem again");
  }
  return {};
}

void list_devices() {
  auto& list = immortal<DeviceList>();
  if (list.default_context != nullptr) return;
  int count = 0;
  USM_CUDA_CALL(cuDeviceGetCount, &count);
  if (count == 0) {
    fail(USMEM_ERROR_NO_DEVICE, "the NVIDIA driver lists no GPU; check CUDA_VISIBLE_DEVICES");
  }
  list.devices.clear();
  for (int ordinal = 0; ordinal < count; ++ordinal) list.devices.push_back(new Device(ordinal));
  list.default_context = new Context(list.devices);
  list.default_context->make_immortal();
}

const std::vector<Device*>& devices() { return immortal<DeviceList>().devices; }

Context& default_context() { return *immortal<DeviceList>().default_context; }

Device& device_at(int64_t ordinal) {
  if (ordinal < 0 || static_cast<size_t>(ordinal) >= devices().size()) {
    fail(USMEM_ERROR_NO_DEVICE, "there is no CUDA device ", ordinal, "; the driver lists ",
         devices().size());
  }
  return *devices()[ordinal];
}

Device& device_of_context(NativeContext context) {
  for (Device* device : devices()) {
    if (device->known_primary() == context) return *device;
  }
  const Current current(context);
  Device& device = device_of_current_context();
  if (device.primary() != context) {
    fail(USMEM_ERROR_UNSUPPORTED, "CUDA context ", context,
         " is not the primary context of device ", device.ordinal(),
         ", on which usmem works; get that one from cuDevicePrimaryCtxRetain");
  }
  return device;
}

Device& current_device() {
  NativeContext context = nullptr;
  USM_CUDA_CALL(cuCtxGetCurrent, &context);
  return context ? device_of_current_context() : device_at(0);
}

Current::Current(NativeContext context) {
  NativeContext before = nullptr;
  check_release("cuCtxGetCurrent", driver.cuCtxGetCurrent(&before));
  if (before == context) return;
  // After the driver's shutdown, the call that this scope is for decides whether that is an error.
  const Result result = driver.cuCtxPushCurrent_v2(context);
  check_release("cuCtxPushCurrent", result);
  pushed_ = result == CUDA_SUCCESS;
}

Current::~Current() {
  NativeContext popped = nullptr;
  if (pushed_) driver.cuCtxPopCurrent_v2(&popped);
}

void open_context(const Handle* members, size_t count, uint32_t flags, Handle* out) {
  if (flags & USMEM_BE_DEFAULT) {
    *out = &default_context();
    return;
  }
  std::vector<Device*> list(count);
  for (size_t i = 0; i < count; ++i) list[i] = &as<Device>(members[i]);
  *out = new Context(std::move(list));
}

void peer(Handle device_handle, Handle other_handle, int32_t action, int32_t* answer) {
  auto& device = as<Device>(device_handle);
  auto& other = as<Device>(other_handle);
  *answer = peer_attribute(device, other, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED);
  if (action == USMEM_BE_PEER_QUERY) return;
  if (action == USMEM_BE_PEER_QUERY_ATOMICS) {
    *answer = peer_attribute(device, other, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
    return;
  }
  if (!*answer) {
    fail(USMEM_ERROR_INVALID_VALUE, "CUDA device ", device.ordinal(), " cannot access device ",
         other.ordinal(), " as a peer; ask can_access_peer first");
  }
  // Other libraries share the primaries, so access may already be as asked.
  const Current current(device);
  if (action == USMEM_BE_PEER_ON) {
    const Result result = driver.cuCtxEnablePeerAccess(other.primary(), 0);
    if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) check("cuCtxEnablePeerAccess", result);
  } else {
    const Result result = driver.cuCtxDisablePeerAccess(other.primary());
    if (result != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED) check("cuCtxDisablePeerAccess", result);
  }
}

}  // namespace usm::cuda

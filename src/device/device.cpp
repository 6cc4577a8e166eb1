#include "device/device.hpp"

#include "base/blocking.hpp"
#include "device/context.hpp"
#include "device/discovery.hpp"
#include "device/filter.hpp"

namespace usm {

const char* device_type_name(DeviceType type) {
  constexpr std::array<const char*, 4> names{"cpu", "gpu", "accelerator", "custom"};
  return names[static_cast<size_t>(type)];
}

const char* kind_name(usmem_kind kind) {
  constexpr std::array<const char*, 4> names{"unknown", "device", "shared", "host"};
  return names[kind >= 0 && kind < 4 ? kind : 0];
}

usmem_kind parse_kind(std::string_view name) {
  for (const usmem_kind kind : {USMEM_KIND_DEVICE, USMEM_KIND_SHARED, USMEM_KIND_HOST}) {
    if (name == kind_name(kind)) return kind;
  }
  fail(USMEM_ERROR_INVALID_VALUE, "'", name,
       "' is not a kind of memory; usm_type is 'device', 'shared' or 'host'");
}

Device::Device(Platform& platform, Handle handle, Device* parent)
    : platform_(platform), handle_(handle), parent_(parent) {
  const auto text = [&](const char* key) { return std::get<std::string>(query(key)); };
  const auto size = [&](const char* key) { return static_cast<size_t>(number(key).value_or(0)); };
  name_ = text("name");
  type_ = parse_device_type(text("device_type")).value_or(DeviceType::custom);
  traits_.runs_on_host = size("runs_on_host") != 0;
  traits_.has_pointers = size("has_pointers") != 0;
  traits_.has_only_host_memory = size("has_only_host_memory") != 0;
  traits_.wants_staging = size("wants_staging") != 0;
  traits_.shares_default_queue = size("shares_default_queue") != 0;
  traits_.has_fp64 = size("has_aspect_fp64") != 0;
  traits_.has_kind[USMEM_KIND_DEVICE] = size("has_aspect_usm_device_allocations") != 0;
  traits_.has_kind[USMEM_KIND_SHARED] = size("has_aspect_usm_shared_allocations") != 0;
  traits_.has_kind[USMEM_KIND_HOST] = size("has_aspect_usm_host_allocations") != 0;
  traits_.allocation_alignment = std::max<size_t>(64, size("allocation_alignment"));
  traits_.memory_size = size("global_mem_size");
  traits_.max_allocation = size("max_mem_alloc_size");
  if (traits_.max_allocation == 0) traits_.max_allocation = INT64_MAX;
}

std::string Device::filter_string(bool with_backend, bool with_type) const {
  if (parent_) {
    fail(USMEM_ERROR_INVALID_TYPE, "a sub-device has no filter string; this one is ", label());
  }
  Filter filter;
  std::string text;
  if (with_backend) {
    filter.backend = platform_.filter_name;
    text += filter.backend + ':';
  }
  if (with_type) {
    filter.type = type_;
    text += concat(device_type_name(type_), ':');
  }
  return concat(text, filter_number(*this, filter));
}

std::string Device::label() const {
  return parent_ ? "a sub-device of " + parent_->root().filter_string() : filter_string();
}

Value Device::query(const char* key) const {
  std::string why_not;
  auto value = backend().query(USMEM_BE_DEVICE, handle_, key, &why_not);
  if (!value) fail(USMEM_ERROR_UNSUPPORTED, why_not);
  return std::move(*value);
}

// Threads that race get the same object, because one handle has one Context.
Context& Device::default_context() {
  if (Context* known = default_context_.load(std::memory_order_acquire)) return *known;
  const Blocking blocking;
  Ref<Context> context =
      Context::wrap(open_handle(backend(), USMEM_BE_CONTEXT, &usmem_backend::open_context, &handle_,
                                size_t{1}, uint32_t{USMEM_BE_DEFAULT}));
  context->make_immortal();
  Context* first = nullptr;
  return default_context_.compare_exchange_strong(first, context.get()) ? *context.leak() : *first;
}

std::vector<Device*> Device::split(int32_t how, std::span<const int64_t> values) {
  if (!backend().has(&usmem_backend::split_device)) {
    fail(USMEM_ERROR_UNSUPPORTED, label(), " cannot be split into sub-devices");
  }
  usmem_be_value value{};
  backend().call(&usmem_backend::split_device, handle_, how, values.data(), values.size(), &value);
  // The value lasts only until the next call to the back end.
  const std::vector<int64_t> handles(value.numbers, value.numbers + value.count);
  std::vector<Device*> parts;
  parts.reserve(handles.size());
  for (const int64_t part : handles) {
    parts.push_back(&device_of(backend(), reinterpret_cast<Handle>(part), this));
  }
  return parts;
}

bool Device::peer(const Device& other, int32_t action) const {
  if (&other == this) fail(USMEM_ERROR_INVALID_VALUE, label(), " cannot be its own peer");
  if (&other.backend() != &backend() || !backend().has(&usmem_backend::peer)) {
    if (action == USMEM_BE_PEER_QUERY || action == USMEM_BE_PEER_QUERY_ATOMICS) return false;
    fail(USMEM_ERROR_UNSUPPORTED, label(), " has no peer access to ", other.label());
  }
  int32_t answer = 0;
  backend().call(&usmem_backend::peer, handle_, other.handle_, action, &answer);
  return answer != 0;
}

}  // namespace usm

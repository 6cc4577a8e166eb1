// Devices and contexts.
#include "capi/barrier.hpp"
#include "device/discovery.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

static_assert(int{USMEM_SPLIT_EQUALLY} == USMEM_BE_SPLIT_EQUALLY &&
              int{USMEM_SPLIT_BY_COUNTS} == USMEM_BE_SPLIT_BY_COUNTS &&
              int{USMEM_SPLIT_BY_AFFINITY} == USMEM_BE_SPLIT_BY_AFFINITY);

// Each caller has a `Find` type of its own, and so a list of its own.
template <class Find>
void lend_devices(const usmem_device** devices, size_t* count, Find find) {
  thread_local std::vector<usmem_device> lent;
  need(devices, "devices");
  need(count, "count");
  const std::vector<Device*> found = find();
  lent.clear();
  for (Device* device : found) lent.push_back(wrap(device));
  *devices = lent.data();
  *count = lent.size();
}

template <class Answer>
Answer device_answer(usmem_device handle, const char* key, const char* otherwise) {
  Device& device = get(handle);
  need(key, "key");
  Value value =
      std::string_view(key) == "filter_string" ? device.filter_string() : device.query(key);
  if (!std::holds_alternative<Answer>(value)) {
    fail(USMEM_ERROR_INVALID_TYPE, "'", key, "' is of another type; use ", otherwise);
  }
  return std::get<Answer>(std::move(value));
}

}  // namespace

usmem_status usmem_get_devices(const usmem_device** devices, size_t* count) {
  return barrier([&] { lend_devices(devices, count, [] { return all_devices(); }); });
}

usmem_status usmem_device_select(const char* filter, usmem_device* out) {
  return barrier(
      [&] { need(out, "out") = wrap(filter ? &select_device(filter) : &default_device()); });
}

usmem_status usmem_backend_check(const char* name) {
  return barrier([&] { backend_named(&need(name, "name")); });
}

usmem_status usmem_device_text(usmem_device device, const char* key, const char** out) {
  return barrier([&] {
    thread_local std::string lent;
    need(out, "out");
    lent = device_answer<std::string>(device, key, "usmem_device_number");
    *out = lent.c_str();
  });
}

usmem_status usmem_device_number(usmem_device device, const char* key, int64_t* out) {
  return barrier([&] {
    const auto values = device_answer<std::vector<int64_t>>(device, key, "usmem_device_text");
    if (values.size() != 1) {
      fail(USMEM_ERROR_INVALID_TYPE, "'", key, "' has ", values.size(),
           " values; use usmem_device_numbers");
    }
    need(out, "out") = values[0];
  });
}

usmem_status usmem_device_numbers(usmem_device device, const char* key, const int64_t** values,
                                  size_t* count) {
  return barrier([&] {
    thread_local std::vector<int64_t> lent;
    need(values, "values");
    need(count, "count");
    lent = device_answer<std::vector<int64_t>>(device, key, "usmem_device_text");
    *values = lent.data();
    *count = lent.size();
  });
}

usmem_status usmem_device_split(usmem_device device, int32_t how, const int64_t* values,
                                size_t value_count, const usmem_device** parts, size_t* count) {
  return barrier([&] {
    if (how < USMEM_SPLIT_EQUALLY || how > USMEM_SPLIT_BY_AFFINITY) {
      fail(USMEM_ERROR_INVALID_VALUE, "'how' is ", how, "; use a USMEM_SPLIT_ value");
    }
    if (value_count == 0) fail(USMEM_ERROR_INVALID_VALUE, "'values' is empty");
    lend_devices(parts, count,
                 [&] { return get(device).split(how, list_of(values, value_count, "values")); });
  });
}

usmem_status usmem_device_parent(usmem_device device, usmem_device* out) {
  return barrier([&] { need(out, "out") = wrap(get(device).parent()); });
}

usmem_status usmem_device_can_access_peer(usmem_device device, usmem_device peer, int32_t* out) {
  return barrier(
      [&] { need(out, "out") = get(device).peer(get(peer, "peer"), USMEM_BE_PEER_QUERY); });
}

usmem_status usmem_device_set_peer_access(usmem_device device, usmem_device peer, int32_t enabled) {
  return barrier(
      [&] { get(device).peer(get(peer, "peer"), enabled ? USMEM_BE_PEER_ON : USMEM_BE_PEER_OFF); });
}

usmem_status usmem_context_default(usmem_device device, usmem_context* out) {
  return barrier([&] {
    usmem_context& result = need(out, "out");
    result = wrap(Ref<Context>((device ? get(device) : default_device()).default_context()).leak());
  });
}

usmem_status usmem_context_create(const usmem_device* devices, size_t count, usmem_context* out) {
  return barrier([&] {
    usmem_context& result = need(out, "out");
    std::vector<Device*> members;
    for (usmem_device device : list_of(devices, count, "devices")) {
      members.push_back(&get(device, "one of devices"));
    }
    if (members.empty()) fail(USMEM_ERROR_INVALID_VALUE, "a context needs at least one device");
    result = wrap(Context::create(members).leak());
  });
}

usmem_status usmem_context_devices(usmem_context context, const usmem_device** devices,
                                   size_t* count) {
  return barrier([&] { lend_devices(devices, count, [&] { return get(context).devices(); }); });
}

void usmem_context_retain(usmem_context context) { retain(unwrap(context)); }
void usmem_context_release(usmem_context context) { release(unwrap(context)); }

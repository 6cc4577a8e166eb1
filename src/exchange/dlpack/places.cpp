#include "exchange/dlpack/places.hpp"

#include "device/discovery.hpp"
#include "memory/import.hpp"
#include "roster.hpp"

namespace usm {
namespace {

// The back end whose own a device type is, and the kind of memory that it stands for.
struct TypeMeaning {
  const BackendFacts* backend = nullptr;
  usmem_kind kind = USMEM_KIND_DEVICE;
};

constexpr TypeMeaning meaning_of(int32_t type) {
  for (const BackendFacts& backend : known_backends) {
    for (const usmem_kind kind : {USMEM_KIND_DEVICE, USMEM_KIND_SHARED, USMEM_KIND_HOST}) {
      if (type != 0 && backend.dlpack_types[kind] == type) return {&backend, kind};
    }
  }
  return {};
}

// A device's answers to the "dlpack_" keys. Records are only ever added, so reading takes no lock.
struct DeviceCodes {
  Device* device;
  int32_t id;
  std::array<int32_t, 4> type_of_kind;  // 0 where there is none
  const DeviceCodes* next;
};

std::atomic<const DeviceCodes*> known_device_codes{nullptr};

const DeviceCodes& codes_of(Device& device) {
  for (const auto* codes = known_device_codes.load(); codes; codes = codes->next) {
    if (codes->device == &device) return *codes;
  }
  const auto answer = [&device](const char* key, int32_t otherwise) {
    return static_cast<int32_t>(device.number(key).value_or(otherwise));
  };
  auto* codes =
      new DeviceCodes{&device,
                      answer("dlpack_device_id", 0),
                      {dl::cpu, answer("dlpack_device", device.traits().runs_on_host ? dl::cpu : 0),
                       answer("dlpack_shared", dl::cpu), answer("dlpack_host", dl::cpu)},
                      known_device_codes.load()};
  while (!known_device_codes.compare_exchange_weak(codes->next, codes)) {
  }
  return *codes;
}

// Pinned and managed memory belong to no one device, so DLPack numbers them 0.
dl::Place numbered(int32_t type, const DeviceCodes& codes) {
  const bool anywhere = type == dl::cpu || meaning_of(type).kind != USMEM_KIND_DEVICE;
  return {type, anywhere ? 0 : codes.id};
}

// oneAPI's numbers convey no context, so consumers assume the default one.
bool is_nameable(const Memory& memory, int32_t type) {
  Allocation& allocation = *memory.allocation;
  return type != dl::oneapi ||
         &allocation.context() == &allocation.device().root().default_context();
}

Device* find_numbered_device(dl::Place place) {
  const auto matches = [place](const DeviceCodes& codes) {
    return codes.type_of_kind[USMEM_KIND_DEVICE] == place.type && codes.id == place.id &&
           codes.device->parent() == nullptr;
  };
  for (const auto* codes = known_device_codes.load(); codes; codes = codes->next) {
    if (matches(*codes)) return codes->device;
  }
  if (const usmem_api api = api_of(place.type)) {
    const Backend& backend = backend_for(api);
    for (Handle handle : backend.handles(USMEM_BE_BACKEND, nullptr, "devices")) {
      if (Device& device = device_of(backend, handle); matches(codes_of(device))) return &device;
    }
    return nullptr;
  }
  for (Device* device : all_devices()) {
    if (matches(codes_of(*device))) return device;
  }
  return nullptr;
}

Memory view_foreign_buffer(const ForeignArray& foreign, Extent extent, Owner owner,
                           Queue* producer) {
  const usmem_api api = api_of(foreign.place.type);
  const Backend& backend = backend_for(api);
  struct Held final : RefCounted {
    Owner owner;
    OwnedHandle buffer;
  };
  Ref<Held> held = make_ref<Held>();
  held->owner = std::move(owner);
  held->buffer = open_handle(backend, USMEM_BE_BUFFER, &usmem_backend::adopt, USMEM_BE_BUFFER, api,
                             foreign.origin.data, nullptr);
  Handle buffer = held->buffer.get();
  const int64_t size = backend.number(USMEM_BE_BUFFER, buffer, "size").value_or(0);
  const auto zero = static_cast<int64_t>(foreign.origin.byte_offset);
  if (zero < 0 || zero > size || extent.begin < -zero || extent.end > size - zero) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot view ", extent.size(), " bytes at offset ",
         foreign.origin.byte_offset, " of a ", size,
         "-byte OpenCL buffer; check 'shape', 'strides' and 'byte_offset'");
  }
  const Ref<Context> context = Context::wrap(
      {backend, USMEM_BE_CONTEXT, backend.handles(USMEM_BE_BUFFER, buffer, "context").at(0)});
  Device* device = context->devices().front();
  for (Device* other : context->devices()) {
    if (codes_of(*other).id == foreign.place.id) device = other;
  }
  const Ref<Queue> queue = producer ? Ref<Queue>(*producer) : Queue::for_device(*context, *device);
  const auto number = [&](const char* key) {
    return backend.number(USMEM_BE_BUFFER, buffer, key).value_or(0);
  };
  const bool readonly = foreign.readonly || number("readonly") != 0;
  // The same bytes get the same address however they are named, so that overlap is noticed.
  const int64_t first = zero + extent.begin + number("origin");
  if (const int64_t parent = number("parent")) buffer = reinterpret_cast<Handle>(parent);
  if (const int64_t pointer = number("pointer")) {
    return view_pointer(*queue, reinterpret_cast<void*>(pointer + first), extent.size(), readonly,
                        Owner(std::move(held)));
  }
  const Address start{buffer, static_cast<size_t>(first), nullptr, USMEM_KIND_DEVICE};
  return view_address(*queue, start, extent.size(), readonly, Owner(std::move(held)));
}

Memory view_foreign_pointer(const ForeignArray& foreign, void* start, size_t nbytes, Owner owner,
                            Queue* producer) {
  const bool numbered_zero = meaning_of(foreign.place.type).kind != USMEM_KIND_DEVICE;
  const Location location =
      numbered_zero ? locate_pointer(foreign.place.type, start) : locate(foreign.place);
  Queue& queue = producer ? *producer : default_queue_of(*location.device);
  const Ref<Allocation> ours = find_allocation(start);
  if (ours && &ours->context() != &queue.context()) {
    // Our own memory, back from a library that knows nothing of contexts.
    queue.wait();
    return view_pointer(*Queue::for_device(ours->context(), ours->device()), start, nbytes,
                        foreign.readonly, std::move(owner));
  }
  Memory memory = foreign.trusted && !ours
                      ? view_address(queue, {start, 0, start, location.kind}, nbytes,
                                     foreign.readonly, std::move(owner))
                      : view_pointer(queue, start, nbytes, foreign.readonly, std::move(owner));
  note_producer_work(memory);
  return memory;
}

Memory view_foreign_bytes(const ForeignArray& foreign, Extent extent, Owner owner,
                          Queue* producer) {
  const Origin& origin = foreign.origin;
  if (extent.size() == 0 && (foreign.place.type != dl::cpu || origin.data == nullptr)) {
    // The address of no elements may be null or stale.
    const Location location = locate(foreign.place);
    Memory memory =
        allocate(producer ? *producer : default_queue_of(*location.device), location.kind, 0);
    memory.readonly = foreign.readonly;
    return memory;
  }
  if (origin.data == nullptr) {
    fail(USMEM_ERROR_INVALID_VALUE, "'data' is null, but 'shape' is ",
         to_string(foreign.layout.shape), "; only an empty array may have no address");
  }
  if (foreign.place.type == dl::opencl) {
    return view_foreign_buffer(foreign, extent, std::move(owner), producer);
  }
  uintptr_t zero = 0;
  uintptr_t first = 0;
  uintptr_t end = 0;
  if (__builtin_add_overflow(reinterpret_cast<uintptr_t>(origin.data), origin.byte_offset, &zero) ||
      __builtin_add_overflow(zero, extent.begin, &first) ||
      __builtin_add_overflow(zero, extent.end, &end)) {
    fail(USMEM_ERROR_INVALID_VALUE, "an array of ", extent.size(), " bytes at ", origin.data,
         " leaves the address space; check 'data', 'byte_offset' and 'strides'");
  }
  void* start = reinterpret_cast<void*>(first);
  if (foreign.place.type == dl::cpu) {
    return view_host(start, end - first, foreign.readonly, std::move(owner));
  }
  return view_foreign_pointer(foreign, start, end - first, std::move(owner), producer);
}

}  // namespace

std::string to_string(dl::Place place) {
  if (place.type == dl::cpu) return "the CPU";
  const auto [backend, kind] = meaning_of(place.type);
  if (backend == nullptr) return concat("device ", place.id, " of type ", place.type);
  if (kind == USMEM_KIND_DEVICE) return concat(backend->api_name, " device ", place.id);
  return concat(backend->api_name, kind == USMEM_KIND_HOST ? " pinned memory" : " managed memory");
}

usmem_api api_of(int32_t device_type) {
  const BackendFacts* backend = meaning_of(device_type).backend;
  return backend ? backend->api : 0;
}

dl::Place place_of(Location location) {
  const DeviceCodes& codes = codes_of(*location.device);
  return numbered(codes.type_of_kind[location.kind], codes);
}

std::optional<dl::Place> find_place(const Memory& memory) {
  Allocation& allocation = *memory.allocation;
  if (allocation.is_pageable()) return dl::Place{};
  const dl::Place place = place_of(Location{&allocation.device(), allocation.kind()});
  if (place.type != 0 && is_nameable(memory, place.type)) return place;
  if (memory.is_host_accessible()) return dl::Place{};
  return std::nullopt;
}

dl::Place place_of(const Memory& memory) {
  if (const auto place = find_place(memory)) return *place;
  Device& device = memory.allocation->device();
  const bool has_type = codes_of(device).type_of_kind[USMEM_KIND_DEVICE] != 0;
  fail(USMEM_ERROR_EXCHANGE, "cannot export device memory of ", device.label(),
       has_type ? ": the protocol can name only the device's default context"
                : ": the protocol has no device type for it",
       "; export a copy made with usmem.asarray(x, usm_type='host')");
}

std::optional<dl::Place> place_as(const Memory& memory, int32_t device_type) {
  const auto own = find_place(memory);
  if (own && own->type == device_type) return own;
  if (device_type == dl::cpu) {
    return memory.is_host_accessible() ? std::optional(dl::Place{}) : std::nullopt;
  }
  if (!own || api_of(own->type) == 0) return std::nullopt;
  const DeviceCodes& codes = codes_of(memory.allocation->device());
  if (codes.type_of_kind[USMEM_KIND_DEVICE] != device_type) return std::nullopt;
  return numbered(device_type, codes);
}

Location locate(dl::Place place) {
  if (place.type == dl::cpu) return {&host_device(), USMEM_KIND_HOST};
  const auto [backend, kind] = meaning_of(place.type);
  std::string reason = "usmem has no such device";
  try {
    const dl::Place own{backend ? backend->dlpack_types[USMEM_KIND_DEVICE] : place.type, place.id};
    if (Device* device = place.type > 0 ? find_numbered_device(own) : nullptr) {
      return {device, kind};
    }
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_NO_DEVICE) throw;
    reason = error.what();
  }
  fail(USMEM_ERROR_EXCHANGE, "'device' (", place.type, ", ", place.id, ") names ", to_string(place),
       ", but ", reason, "; see `usmem doctor`");
}

Location locate_pointer(int32_t device_type, const void* pointer) {
  const BackendFacts& facts = *meaning_of(device_type).backend;
  if (const Ref<Allocation> ours = find_allocation(pointer)) {
    const Location location{&ours->device(), ours->kind()};
    if (api_of(place_of(location).type) == facts.api) return location;
  }
  const Location first = locate({facts.dlpack_types[USMEM_KIND_DEVICE], 0});
  const Backend& backend = first.device->backend();
  for (Handle handle : backend.handles(USMEM_BE_BACKEND, nullptr, "devices")) {
    Device& device = device_of(backend, handle);
    const PointerInfo info = query_pointer(device.default_context(), pointer);
    if (info.kind != USMEM_KIND_UNKNOWN) return {info.device ? info.device : &device, info.kind};
  }
  fail(USMEM_ERROR_INVALID_VALUE, "'data' is ", pointer, ", which no ", facts.api_name,
       " device knows as its own, as pinned or as managed memory");
}

Ref<Queue> queue_of_cuda_stream(Device& device, uintptr_t stream, Owner owner) {
  if (stream <= 1) return default_queue_of(device);
  try {
    // The per-thread default stream, 2, needs no keeping alive.
    return Queue::adopt(USMEM_API_CUDA, reinterpret_cast<void*>(stream), &device,
                        stream == 2 ? Owner() : std::move(owner));
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_INVALID_VALUE) throw;
    fail(USMEM_ERROR_INVALID_VALUE, "cannot use this 'stream': ", error.what());
  }
}

Origin origin_of(const Array& array, dl::Place place) {
  const Address address = array.address();
  if (place.type == dl::oneapi) {
    // dpnp needs an address even for no elements, and views nothing that lies below `data`.
    const int64_t lowest = extent_of(array.layout).begin;
    return {be::advance(address, lowest).pointer, static_cast<uint64_t>(-lowest)};
  }
  if (array.layout.count() == 0) return {};
  if (place.type != dl::opencl) return {address.pointer, 0};
  return {array.queue().backend().native(USMEM_BE_BUFFER, address.base, api_of(place.type)),
          address.offset};
}

Array view_foreign(const ForeignArray& foreign, Owner owner, Queue* producer) {
  const Extent extent = checked_extent(foreign.layout);
  return {view_foreign_bytes(foreign, extent, std::move(owner), producer), -extent.begin,
          foreign.layout, foreign.dtype};
}

bool has_element_strides(const Layout& layout) {
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    // Element sizes are powers of two.
    if (layout.shape[axis] > 1 && (layout.strides[axis] & (layout.itemsize - 1)) != 0) {
      return layout.count() == 0;
    }
  }
  return true;
}

Dims element_strides(const Layout& layout, const char* protocol) {
  if (!has_element_strides(layout)) {
    fail(USMEM_ERROR_EXCHANGE, protocol, " counts strides in elements, but byte strides ",
         to_string(layout.strides), " are not whole elements of ", layout.itemsize,
         " bytes; make a copy with order='C'");
  }
  Dims strides = layout.strides;
  for (int64_t& stride : strides) stride /= layout.itemsize;
  return strides;
}

Dims byte_strides(std::span<const int64_t> strides, const Dims& shape, int64_t itemsize) {
  Dims bytes(strides);
  for (size_t axis = 0; axis < bytes.size(); ++axis) {
    if (!__builtin_mul_overflow(strides[axis], itemsize, &bytes[axis])) continue;
    if (axis >= shape.size() || shape[axis] > 1) {
      fail(USMEM_ERROR_INVALID_VALUE, "'strides' ", to_string(Dims(strides)), " of ", itemsize,
           "-byte elements overflow 64 bits");
    }
    bytes[axis] = 0;
  }
  return bytes;
}

}  // namespace usm

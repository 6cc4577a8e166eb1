// The test back end's table. control.hpp says how it behaves.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "roster.hpp"
#include "testdev/kernels.hpp"

namespace usm::testdev {
namespace {

using Handle = usmem_be_handle;
using Address = usmem_be_address;

constexpr int64_t dlpack_cpu = 1;
constexpr int64_t dlpack_extension_device = 12;

QueueObject& as_queue(Handle queue) { return *static_cast<QueueObject*>(queue); }

usmem_be_value describe_device(const DeviceObject& device, std::string_view key) {
  const int64_t index = &device - machine().devices.data();
  if (key == "name") return be::text_value(concat("usmem test device ", index));
  if (key == "backend") return be::text_value("test");
  if (key == "device_type") return be::text_value("accelerator");
  if (key == "vendor" || key == "platform_vendor") return be::text_value("usmem");
  if (key == "platform_name") return be::text_value("usmem test");
  if (key == "platform_version" || key == "driver_version") {
    return be::text_value(USMEM_BUILD_VERSION);
  }
  if (key == "global_mem_size") return be::number_value(default_capacity);
  if (key == "max_mem_alloc_size") return be::number_value(default_capacity / 2);
  if (key == "free_memory") {
    return be::number_value(machine().capacity - std::min(machine().capacity, device.used));
  }
  if (key == "migrates_shared_whole") return be::number_value(machine().shared_migrates_whole);
  if (machine().compiler) {
    if (key == "kernel_dialect") return be::text_value("opencl");
    if (key == "compiler_id") return be::text_value("the test's compiler");
    if (key == "max_work_group_size") return be::number_value(256);
    if (key == "kernels_read_pinned") return be::number_value(1);
    if (key == "rounds_to_nearest") return be::number_value(1);
  }
  if (key == "allocation_alignment") return be::number_value(256);
  if (key == "dlpack_device_id") return be::number_value(index);
  if (key == "dlpack_device") return be::number_value(dlpack_extension_device);
  if (key == "dlpack_shared" || key == "dlpack_host") return be::number_value(dlpack_cpu);
  if (key == "has_pointers" || key == "wants_staging" || key == "guards_shared_size" ||
      key == "has_aspect_accelerator" || key == "has_aspect_fp64" ||
      key == "has_aspect_usm_device_allocations" || key == "has_aspect_usm_host_allocations" ||
      key == "has_aspect_usm_shared_allocations") {
    return be::number_value(1);
  }
  if (key.starts_with("has_aspect_") || key == "platform" || key == "partition_max_sub_devices") {
    return be::number_value(0);
  }
  fail(USMEM_ERROR_UNSUPPORTED, "the test device has no '", key, "'");
}

usmem_be_value answer(int32_t type, Handle object, std::string_view key) {
  if (type == USMEM_BE_DEVICE) return describe_device(*static_cast<DeviceObject*>(object), key);
  if (key == "devices") {
    const auto* context = static_cast<ContextObject*>(object);
    std::vector<int64_t> devices;
    for (const auto* device : (context ? *context : *machine().default_context).devices) {
      devices.push_back(be::handle_number(device));
    }
    return be::numbers_value(devices);
  }
  if (type == USMEM_BE_PROGRAM && key == "binary") return be::text_value(binary_of(object));
  if (type == USMEM_BE_QUEUE) {
    const QueueObject& queue = as_queue(object);
    if (key == "context") return be::number_value(be::handle_number(Ref(queue.context).leak()));
    if (key == "device") return be::number_value(be::handle_number(queue.device));
    if (key == "properties") return be::number_value(queue.properties);
  }
  fail(USMEM_ERROR_UNSUPPORTED, "the test device has no '", key, "'");
}

void start() {
  const std::lock_guard guard(machine().mutex);
  if (machine().default_context) return;
  machine().default_context = make_ref<ContextObject>();
  for (DeviceObject& device : machine().devices) {
    machine().default_context->devices.push_back(&device);
  }
}

void query(int32_t type, Handle object, const char* key, usmem_be_value* out) {
  const std::lock_guard guard(machine().mutex);
  machine().enter_driver("query");
  *out = answer(type, object, key);
}

void release(int32_t /*type*/, Handle object) {
  const std::lock_guard guard(machine().mutex);
  static_cast<Object*>(object)->release();
  machine().enter_driver("release");
}

void open_context(const Handle* devices, size_t count, uint32_t flags, Handle* out) {
  const Call call("open_context");
  Ref<ContextObject> context = machine().default_context;
  if (!(flags & USMEM_BE_DEFAULT)) {
    context = make_ref<ContextObject>();
    for (size_t i = 0; i < count; ++i) {
      context->devices.push_back(static_cast<DeviceObject*>(devices[i]));
    }
  }
  *out = context.leak();
}

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out) {
  const Call call("open_queue");
  auto queue = make_ref<QueueObject>();
  queue->context = *static_cast<ContextObject*>(context);
  queue->device = static_cast<DeviceObject*>(device);
  queue->properties = flags & ~USMEM_BE_DEFAULT;
  *out = queue.leak();
}

char* map(size_t size, int protection) {
  void* pages = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(pages);
}

void allocate(Handle context, Handle handle, usmem_kind kind, size_t size, Address* out) {
  const Call call("allocate");
  auto& device = *static_cast<DeviceObject*>(handle);
  if (device.used + size > machine().capacity) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, "allocate failed: the test device is full");
  }
  char* storage = map(size, PROT_READ | PROT_WRITE);
  char* pointer = kind == USMEM_KIND_DEVICE ? map(size, PROT_NONE) : storage;
  machine().regions[pointer] = {storage, size, kind, *static_cast<ContextObject*>(context),
                                &device};
  device.used += size;
  *out = {pointer, 0, pointer, kind};
}

// The memory goes even when the call is made to fail, as a real driver's goes with its context.
void deallocate(Handle /*context*/, Handle /*device*/, const Address* memory, size_t size) {
  const std::lock_guard guard(machine().mutex);
  const auto [start, region] = machine().region_at(memory->pointer);
  if (start != memory->pointer || region->size != size) {
    fail(USMEM_ERROR_DRIVER, "free failed: ", memory->pointer, " is not an allocation");
  }
  if (region->storage != start) munmap(region->storage, size);
  munmap(memory->pointer, size);
  region->device->used -= size;
  machine().regions.erase(start);
  machine().enter("free");
}

void query_pointer(Handle context, const void* pointer, usmem_be_pointer_info* out) {
  const std::lock_guard guard(machine().mutex);
  machine().enter_driver("query_pointer");
  const auto [start, region] = machine().region_at(pointer);
  *out = {};
  if (region && region->context.get() == context) {
    *out = {region->kind, region->device, const_cast<char*>(start), region->size};
  } else if (const auto range = machine().pinned_range_at(pointer); !range.empty()) {
    *out = {USMEM_KIND_HOST, nullptr, const_cast<char*>(range.data()), range.size()};
  }
}

void submit_rows(Handle handle, const Address& dst, size_t dst_pitch, const Address& src,
                 size_t src_pitch, size_t width, size_t rows) {
  QueueObject& queue = as_queue(handle);
  if (width == 0 || dst_pitch < width || src_pitch < width) {
    fail(USMEM_ERROR_DRIVER, "a copy of rows of ", width, " bytes is malformed");
  }
  const auto to = machine().resolve(queue, dst, (rows - 1) * dst_pitch + width);
  const auto from = machine().resolve(queue, src, (rows - 1) * src_pitch + width);
  if (rows == 1 && to.get() < from.get() + width && from.get() < to.get() + width) {
    fail(USMEM_ERROR_DRIVER, "copy failed: the ranges overlap");
  }
  machine().submit(queue, {{}, [=] {
                             for (size_t row = 0; row < rows; ++row) {
                               std::memcpy(to.get() + row * dst_pitch, from.get() + row * src_pitch,
                                           width);
                             }
                           }});
}

void copy(Handle queue, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  const Call call("copy");
  submit_rows(queue, *dst, size, *src, size, size, 1);
  if (flags & USMEM_BE_WAIT) machine().run_to(as_queue(queue).position());
}

void copy_rows(Handle queue, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  const Call call("copy_rows");
  submit_rows(queue, *dst, dst_pitch, *src, src_pitch, width, rows);
}

void fill(Handle queue, const Address* dst, uint8_t value, size_t size) {
  const Call call("fill");
  const auto to = machine().resolve(as_queue(queue), *dst, size);
  machine().submit(as_queue(queue), {{}, [=] { std::memset(to.get(), value, size); }});
}

void record(Handle queue, Handle* out) {
  const Call call("record");
  auto event = make_ref<EventObject>();
  event->positions.push_back(as_queue(queue).position());
  *out = event.leak();
}

void record_device(Handle /*context*/, Handle device, Handle* out) {
  const Call call("record_device");
  auto event = make_ref<EventObject>();
  for (const auto& entry : machine().busy_queues) {
    if (entry.first->device == device) event->positions.push_back(entry.first->position());
  }
  *out = event.leak();
}

// A failure stands for work that went wrong, so it comes only once that work has run.
void wait(Handle event, int64_t timeout_ns, int32_t* done) {
  const std::lock_guard guard(machine().mutex);
  *done = 1;
  for (const Position& position : static_cast<EventObject*>(event)->positions) {
    if (timeout_ns != 0) machine().run_to(position);
    if (!machine().has_reached(position)) *done = 0;
  }
  if (*done) machine().enter("wait");
}

void order_after(Handle handle, Handle event) {
  const Call call("order_after");
  machine().submit(as_queue(handle), {static_cast<EventObject*>(event)->positions, nullptr});
}

void peer(Handle /*device*/, Handle /*peer*/, int32_t action, int32_t* answer) {
  const Call call("peer");
  *answer = action != USMEM_BE_PEER_QUERY_ATOMICS;
}

}  // namespace
}  // namespace usm::testdev

const usmem_backend& usm::test_table() {
  using be::entry;
  static constexpr usmem_backend table{.size = sizeof(usmem_backend),
                                       .last_error = be::last_error,
                                       .start = entry<testdev::start>,
                                       .query = entry<testdev::query>,
                                       .release = entry<testdev::release>,
                                       .open_context = entry<testdev::open_context>,
                                       .open_queue = entry<testdev::open_queue>,
                                       .allocate = entry<testdev::allocate>,
                                       .free = entry<testdev::deallocate>,
                                       .query_pointer = entry<testdev::query_pointer>,
                                       .copy = entry<testdev::copy>,
                                       .fill = entry<testdev::fill>,
                                       .record = entry<testdev::record>,
                                       .wait = entry<testdev::wait>,
                                       .order_after = entry<testdev::order_after>,
                                       .record_device = entry<testdev::record_device>,
                                       .copy_rows = entry<testdev::copy_rows>,
                                       .peer = entry<testdev::peer>,
                                       .build = entry<testdev::build>,
                                       .open_kernel = entry<testdev::open_kernel>,
                                       .launch = entry<testdev::launch>};
  return table;
}

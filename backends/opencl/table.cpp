// The back-end table: turns handles into objects, and exceptions into statuses.
#include "opencl/copy.hpp"
#include "opencl/kernel.hpp"
#include "roster.hpp"

namespace usm::opencl {
namespace {

using Handle = usmem_be_handle;

template <class T>
T& as(Handle handle) {
  return *static_cast<T*>(handle);
}

usmem_be_value handle_value(const void* handle) {
  return be::number_value(be::handle_number(handle));
}

usmem_be_value answer(int32_t type, Handle object, std::string_view key) {
  switch (type) {
    case USMEM_BE_BACKEND:
      if (key == "devices") return devices_value(root_devices());
      if (key == "notes") return be::text_value(discovery_notes());
      break;
    case USMEM_BE_DEVICE:
      return query_device(as<Device>(object), key);
    case USMEM_BE_CONTEXT:
      if (key == "devices") return devices_value(as<Context>(object).devices);
      break;
    case USMEM_BE_QUEUE:
      if (key == "context") return handle_value(Ref(as<Queue>(object).context).leak());
      if (key == "device") return handle_value(as<Queue>(object).device);
      if (key == "properties") return be::number_value(as<Queue>(object).properties);
      break;
    case USMEM_BE_EVENT:
      return as<Event>(object).query(key);
    case USMEM_BE_PROGRAM:
      return query_program(as<Program>(object).native.get(), as<Program>(object).device->id, key);
    case USMEM_BE_KERNEL:
      return as<Kernel>(object).launcher.query(key);
    case USMEM_BE_BUFFER:
      return Buffer::adopt(static_cast<cl_mem>(object))->query(key);
    default:
      break;
  }
  fail(USMEM_ERROR_UNSUPPORTED, "the OpenCL back end does not report '", key, "'");
}

void query(int32_t type, Handle object, const char* key, usmem_be_value* out) {
  *out = answer(type, object, key);
}

void release(int32_t type, Handle object) {
  if (type == USMEM_BE_CONTEXT) as<Context>(object).release();
  if (type == USMEM_BE_QUEUE) as<Queue>(object).release();
  if (type == USMEM_BE_EVENT) as<Event>(object).release();
  if (type == USMEM_BE_PROGRAM) as<Program>(object).release();
  if (type == USMEM_BE_KERNEL) as<Kernel>(object).release();
  if (type == USMEM_BE_BUFFER) release_buffer(object);
}

void open_context(const Handle* handles, size_t count, uint32_t flags, Handle* out) {
  std::vector<Device*> devices(count);
  for (size_t i = 0; i < count; ++i) devices[i] = &as<Device>(handles[i]);
  const bool is_default = (flags & USMEM_BE_DEFAULT) != 0;
  *out = (is_default ? Context::default_for(*devices.at(0)) : Context::create(devices)).leak();
}

void open_queue(Handle context, Handle device, uint32_t flags, Handle* out) {
  *out = Queue::open(as<Context>(context), as<Device>(device), flags).leak();
}

void allocate(Handle context, Handle device, usmem_kind kind, size_t size, Address* out) {
  *out = allocate_memory(as<Context>(context), as<Device>(device), kind, size);
}

void deallocate(Handle /*context*/, Handle /*device*/, const Address* memory, size_t /*size*/) {
  free_memory(*memory);
}

void query_pointer(Handle context, const void* pointer, usmem_be_pointer_info* out) {
  *out = find_pointer(as<Context>(context), pointer);
}

void copy(Handle queue, const Address* dst, const Address* src, size_t size, uint32_t flags) {
  if ((flags & USMEM_BE_WAIT) != 0) return copy_and_wait(as<Queue>(queue), *dst, *src, size);
  as<Queue>(queue).run([&] { enqueue_copy(as<Queue>(queue), *dst, *src, size); });
  if (dst->kind == USMEM_KIND_UNKNOWN) as<Queue>(queue).note_pageable_write();
}

void copy_rows(Handle queue, const Address* dst, size_t dst_pitch, const Address* src,
               size_t src_pitch, size_t width, size_t rows) {
  as<Queue>(queue).run(
      [&] { enqueue_rows(as<Queue>(queue), *dst, dst_pitch, *src, src_pitch, width, rows); });
}

void fill(Handle queue, const Address* dst, uint8_t value, size_t size) {
  if (size == 0) return;
  as<Queue>(queue).run([&] { enqueue_fill(as<Queue>(queue), *dst, value, size); });
}

void prefetch(Handle handle, const Address* memory, size_t size) {
  Queue& queue = as<Queue>(handle);
  const Device& device = *queue.device;
  if (device.model != MemoryModel::usm || device.is_processor ||
      memory->kind != USMEM_KIND_SHARED) {
    return;
  }
  device.usm.clEnqueueMigrateMemINTEL(queue.next(), memory->pointer, size, cl_ulong{0}, 0U, nullptr,
                                      nullptr);
  queue.submit();
}

void record(Handle queue, Handle* event) { *event = Event::record(as<Queue>(queue)).leak(); }

void wait(Handle event, int64_t timeout_ns, int32_t* done) {
  *done = as<Event>(event).wait(timeout_ns);
}

void order_after(Handle queue, Handle event) { as<Event>(event).hold_back(as<Queue>(queue)); }

void require_opencl(usmem_api wanted) {
  if (wanted == USMEM_API_OPENCL) return;
  fail(USMEM_ERROR_UNSUPPORTED, "objects of the OpenCL back end have only OpenCL handles");
}

void native(int32_t type, Handle object, usmem_api wanted, void** out) {
  require_opencl(wanted);
  *out = nullptr;
  if (type == USMEM_BE_DEVICE) *out = as<Device>(object).id;
  if (type == USMEM_BE_CONTEXT) *out = as<Context>(object).native.get();
  if (type == USMEM_BE_EVENT) *out = as<Event>(object).native.get();
  if (type == USMEM_BE_PROGRAM) *out = as<Program>(object).native.get();
  if (type == USMEM_BE_BUFFER) *out = buffer_of(object);
  if (type == USMEM_BE_QUEUE) {
    as<Queue>(object).is_shared = true;
    *out = as<Queue>(object).native.get();
  }
  if (*out == nullptr) fail(USMEM_ERROR_UNSUPPORTED, "this object has no OpenCL handle to give");
}

void adopt(int32_t type, usmem_api given, void* object, Handle /*device*/, Handle* out) {
  require_opencl(given);
  if (object == nullptr) fail(USMEM_ERROR_INVALID_VALUE, "cannot adopt a null OpenCL handle");
  *out = nullptr;
  if (type == USMEM_BE_DEVICE) *out = &device_for(static_cast<cl_device_id>(object));
  if (type == USMEM_BE_CONTEXT) *out = Context::adopt(static_cast<cl_context>(object)).leak();
  if (type == USMEM_BE_QUEUE) *out = Queue::adopt(static_cast<cl_command_queue>(object)).leak();
  if (type == USMEM_BE_EVENT) *out = Event::adopt(static_cast<cl_event>(object)).leak();
  if (type == USMEM_BE_BUFFER) {
    *out = Buffer::adopt(static_cast<cl_mem>(object)).leak()->native.get();
  }
  if (*out == nullptr) fail(USMEM_ERROR_UNSUPPORTED, "cannot adopt this sort of OpenCL object");
}

void split_device(Handle device, int32_t how, const int64_t* values, size_t count,
                  usmem_be_value* devices) {
  *devices = devices_value(split(as<Device>(device), how, {values, count}));
}

void build(Handle context, Handle device, int32_t format, const void* code, size_t size,
           const char* options, Handle* out) {
  auto program = make_ref<Program>();
  program->context = as<Context>(context);
  program->device = &as<Device>(device);
  program->native = build_program(program->context->native.get(), program->device->id, format,
                                  {static_cast<const char*>(code), size}, options);
  *out = program.leak();
}

void open_kernel(Handle program, const char* name, Handle* out) {
  *out = make_ref<Kernel>(as<Program>(program), name).leak();
}

void launch(Handle queue, Handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count) {
  as<Queue>(queue).run([&] {
    as<Kernel>(kernel).enqueue(as<Queue>(queue), *range, {arguments, count});
  });
}

struct OneThread {
  std::mutex lock;
};

// The table entry for a function, which takes turns where a runtime needs that.
template <auto Operation>
struct InTurn;
template <class... Args, void (*Operation)(Args...)>
struct InTurn<Operation> {
  static void call(Args... args) {
    if (!needs_one_thread()) return Operation(args...);
    const std::lock_guard lock(immortal<OneThread>().lock);
    Operation(args...);
  }
};
template <auto Operation>
constexpr auto entry = be::entry<InTurn<Operation>::call>;

constexpr usmem_backend table = {
    .size = sizeof(usmem_backend),
    .last_error = be::last_error,
    .start = entry<discover_devices>,
    .query = entry<query>,
    .release = entry<release>,
    .open_context = entry<open_context>,
    .open_queue = entry<open_queue>,
    .allocate = entry<allocate>,
    .free = entry<deallocate>,
    .query_pointer = entry<query_pointer>,
    .copy = entry<copy>,
    .fill = entry<fill>,
    .record = entry<record>,
    .wait = entry<wait>,
    .order_after = entry<order_after>,
    .native = entry<native>,
    .adopt = entry<adopt>,
    .copy_rows = entry<copy_rows>,
    .prefetch = entry<prefetch>,
    .split_device = entry<split_device>,
    .build = entry<build>,
    .open_kernel = entry<open_kernel>,
    .launch = entry<launch>,
};

}  // namespace
}  // namespace usm::opencl

const usmem_backend& usm::opencl_table() { return opencl::table; }

#include "opencl/memory.hpp"

#include <map>

namespace usm::opencl {
namespace {

// An allocation of ours that has a pointer. SVM cannot be asked whose a pointer is.
struct Region {
  Ref<Context> context;
  Device* device;
  usmem_kind kind;
  size_t size;
  HeldBuffer buffer;  // the mapped buffer, or an alias made on demand
  void* mapping = nullptr;
};

struct Regions {
  std::mutex lock;
  std::map<const void*, Region> by_start;
};

void* allocate_usm(const Region& region) {
  const UsmApi& usm = region.device->usm;
  cl_context context = region.context->native.get();
  const auto alignment = static_cast<cl_uint>(region.device->allocation_alignment());
  if (region.kind == USMEM_KIND_HOST) {
    return usm.clHostMemAllocINTEL.create(context, nullptr, region.size, alignment);
  }
  const auto& allocate =
      region.kind == USMEM_KIND_DEVICE ? usm.clDeviceMemAllocINTEL : usm.clSharedMemAllocINTEL;
  return allocate.create(context, region.device->id, nullptr, region.size, alignment);
}

void* allocate_svm(const Region& region) {
  const Device& device = *region.device;
  // A GPU keeps fine-grain memory on the host's side of the bus.
  const bool fine = device.model == MemoryModel::fine_svm &&
                    (region.kind != USMEM_KIND_DEVICE || device.is_processor);
  return api.clSVMAlloc.raw(region.context->native.get(),
                            MEM_READ_WRITE | (fine ? MEM_SVM_FINE_GRAIN_BUFFER : 0), region.size,
                            static_cast<cl_uint>(device.allocation_alignment()));
}

void map_region(Region& region, size_t size) {
  region.buffer = HeldBuffer(api.clCreateBuffer.create(
      region.context->native.get(), cl_ulong{MEM_READ_WRITE | MEM_ALLOC_HOST_PTR}, size, nullptr));
  region.mapping =
      api.clEnqueueMapBuffer.create(region.context->service_queue(), region.buffer.get(), 1U,
                                    MAP_READ | MAP_WRITE, size_t{0}, size, 0U, nullptr, nullptr);
}

void unmap_region(Region& region) {
  cl_command_queue queue = region.context->service_queue();
  api.clEnqueueUnmapMemObject(queue, region.buffer.get(), region.mapping, 0U, nullptr, nullptr);
  api.clFinish(queue);
  region.buffer = {};
}

// Runtimes pin such a buffer, and move data to and from its mapping at full speed.
void* allocate_mapped(Region& region) {
  const size_t alignment = region.device->allocation_alignment();
  const auto padding = [&] { return -reinterpret_cast<uintptr_t>(region.mapping) % alignment; };
  map_region(region, region.size);
  if (padding() != 0) {
    unmap_region(region);
    map_region(region, region.size + alignment);
  }
  return static_cast<char*>(region.mapping) + padding();
}

Address allocate_buffer(Context& context, const Device& device, size_t size) {
  auto buffer = make_ref<Buffer>();
  buffer->context = context;
  buffer->native = create_buffer(context, size);
  cl_mem native = buffer->native.get();
  if (device.is_discrete && context.devices.size() == 1) {
    // A buffer gets its storage at first use. The pool can answer a shortage only now.
    api.clEnqueueMigrateMemObjects(context.service_queue(), 1U, &native,
                                   MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0U, nullptr, nullptr);
    api.clFinish(context.service_queue());
  }
  Buffer::enrol(buffer).leak();
  return {native, 0, nullptr, USMEM_KIND_DEVICE};
}

Address allocate_region(Context& context, Device& device, usmem_kind kind, size_t size) {
  Region region{context, &device, kind, size};
  void* start = device.model == MemoryModel::usm                       ? allocate_usm(region)
                : kind == USMEM_KIND_HOST && device.maps_host_memory() ? allocate_mapped(region)
                                                                       : allocate_svm(region);
  if (start == nullptr) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, device.model == MemoryModel::usm ? "USM" : "clSVMAlloc",
         " gave no memory for ", size, " bytes");
  }
  auto& regions = immortal<Regions>();
  const std::lock_guard lock(regions.lock);
  regions.by_start.emplace(start, std::move(region));
  return {start, 0, start, kind};
}

usmem_be_pointer_info find_usm_pointer(Context& context, const void* pointer) {
  const auto& info = context.devices[0]->usm.clGetMemAllocInfoINTEL;
  cl_context native = context.native.get();
  const auto type = info.get<cl_uint>(native, pointer, MEM_ALLOC_TYPE_INTEL);
  const usmem_kind kind = type == MEM_TYPE_DEVICE_INTEL   ? USMEM_KIND_DEVICE
                          : type == MEM_TYPE_SHARED_INTEL ? USMEM_KIND_SHARED
                          : type == MEM_TYPE_HOST_INTEL   ? USMEM_KIND_HOST
                                                          : USMEM_KIND_UNKNOWN;
  if (kind == USMEM_KIND_UNKNOWN) return {};
  auto* device = info.get<cl_device_id>(native, pointer, MEM_ALLOC_DEVICE_INTEL);
  return {kind, device != nullptr ? &device_for(device) : nullptr,
          info.get<void*>(native, pointer, MEM_ALLOC_BASE_PTR_INTEL),
          info.get<size_t>(native, pointer, MEM_ALLOC_SIZE_INTEL)};
}

}  // namespace

Ref<Buffer> Buffer::adopt(cl_mem native) {
  if (Ref<Buffer> known = find(native)) return known;
  if (api.clGetMemObjectInfo.get<cl_uint>(native, MEM_TYPE) != MEM_OBJECT_BUFFER) {
    fail(USMEM_ERROR_INVALID_TYPE, "the cl_mem is an image or a pipe; only a buffer can be viewed");
  }
  auto buffer = make_ref<Buffer>();
  buffer->context = Context::adopt(api.clGetMemObjectInfo.get<cl_context>(native, MEM_CONTEXT));
  if (auto* parent = api.clGetMemObjectInfo.get<cl_mem>(native, MEM_ASSOCIATED_MEMOBJECT)) {
    buffer->parent = adopt(parent);
  }
  api.clRetainMemObject(native);
  buffer->native = HeldBuffer(native);
  return enrol(buffer);
}

usmem_be_value Buffer::query(std::string_view key) const {
  const auto number = [this](cl_uint what) {
    return api.clGetMemObjectInfo.get<int64_t>(native.get(), what);
  };
  if (key == "context") return be::number_value(be::handle_number(Ref(context).leak()));
  if (key == "size") return be::number_value(number(MEM_SIZE));
  if (key == "readonly") return be::number_value((number(MEM_FLAGS) & MEM_READ_ONLY) != 0);
  if (key == "parent") return be::number_value(number(MEM_ASSOCIATED_MEMOBJECT));
  if (key == "pointer") {
    auto* start = api.clGetMemObjectInfo.get<void*>(native.get(), MEM_HOST_PTR);
    const bool is_alias = start != nullptr && buffer_of(start) == native.get();
    return be::number_value(is_alias ? be::handle_number(start) : 0);
  }
  if (key == "host_address") return be::number_value(number(MEM_HOST_PTR));
  if (key == "origin") return be::number_value(number(MEM_OFFSET));
  fail(USMEM_ERROR_UNSUPPORTED, "an OpenCL buffer has no property '", key, "'");
}

void release_buffer(usmem_be_handle handle) {
  const Ref<Buffer> buffer = Buffer::find(handle);
  if (!buffer) fail(USMEM_ERROR_INVALID_VALUE, handle, " is not a cl_mem that we hold");
  buffer->release();
}

HeldBuffer create_buffer(Context& context, size_t size) {
  return HeldBuffer(
      api.clCreateBuffer.create(context.native.get(), cl_ulong{MEM_READ_WRITE}, size, nullptr));
}

Address allocate_memory(Context& context, Device& device, usmem_kind kind, size_t size) {
  if (!device.has_kind(kind)) {
    fail(USMEM_ERROR_UNSUPPORTED, "'", device.name, "' has no such kind of memory with ",
         model_name(device.model));
  }
  if (size > device.max_allocation) {
    fail(USMEM_ERROR_OUT_OF_MEMORY, size, " bytes is more than the largest allocation of '",
         device.name, "', ", device.max_allocation, " bytes");
  }
  try {
    const bool is_buffer = device.model == MemoryModel::buffer && kind == USMEM_KIND_DEVICE;
    return is_buffer ? allocate_buffer(context, device, size)
                     : allocate_region(context, device, kind, size);
  } catch (const Error& error) {
    // Runtimes report a shortage under several names, CL_OUT_OF_RESOURCES among them.
    if (error.status() != USMEM_ERROR_DRIVER) throw;
    fail(USMEM_ERROR_OUT_OF_MEMORY, error.what());
  }
}

void free_memory(const Address& memory) {
  if (memory.pointer == nullptr) return release_buffer(memory.base);
  auto& regions = immortal<Regions>();
  std::unique_lock lock(regions.lock);
  auto node = regions.by_start.extract(memory.base);
  lock.unlock();
  if (!node) fail(USMEM_ERROR_INVALID_VALUE, memory.base, " is not an OpenCL allocation of ours");
  Region& region = node.mapped();
  if (region.mapping != nullptr) return unmap_region(region);
  region.buffer = {};
  if (region.device->model == MemoryModel::usm) {
    region.device->usm.clMemFreeINTEL(region.context->native.get(), memory.base);
  } else {
    api.clSVMFree.raw(region.context->native.get(), memory.base);
  }
}

usmem_be_pointer_info find_pointer(Context& context, const void* pointer) {
  if (pointer == nullptr) return {};
  if (context.devices[0]->model == MemoryModel::usm) return find_usm_pointer(context, pointer);
  auto& regions = immortal<Regions>();
  const std::lock_guard lock(regions.lock);
  const auto after = regions.by_start.upper_bound(pointer);
  if (after == regions.by_start.begin()) return {};
  const auto& [start, region] = *std::prev(after);
  if (region.context.get() != &context ||
      pointer >= static_cast<const char*>(start) + region.size) {
    return {};
  }
  return {region.kind, region.kind == USMEM_KIND_HOST ? nullptr : region.device,
          const_cast<void*>(start), region.size};
}

cl_mem buffer_of(usmem_be_handle base) {
  if (Buffer::find(base)) return static_cast<cl_mem>(base);
  auto& regions = immortal<Regions>();
  const std::lock_guard lock(regions.lock);
  const auto found = regions.by_start.find(base);
  if (found == regions.by_start.end() || found->second.mapping != nullptr) return nullptr;
  Region& region = found->second;
  if (!region.buffer) {
    region.buffer = HeldBuffer(
        api.clCreateBuffer.create(region.context->native.get(),
                                  cl_ulong{MEM_READ_WRITE | MEM_USE_HOST_PTR}, region.size, base));
  }
  return region.buffer.get();
}

}  // namespace usm::opencl

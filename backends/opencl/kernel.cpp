#include "opencl/kernel.hpp"

#include <algorithm>

#include "opencl/copy.hpp"

namespace usm::opencl {
namespace {

// A kernel cannot address mapped host memory, or a buffer from an origin that is not aligned.
// It gets a temporary buffer in their place, which is copied in before and out afterwards.
struct StandIn {
  Address address;
  size_t size;
  bool is_written;
  HeldBuffer buffer;
};

bool needs_stand_in(const Device& device, const usmem_be_argument& argument) {
  if (argument.type != USMEM_BE_ARG_MEMORY || argument.size == 0) return false;
  const Address& address = argument.address;
  if (address.pointer == nullptr) return address.offset % device.buffer_alignment != 0;
  return is_host_only(device, address);
}

bool is_passed_as_pointer(const Device& device, const Address& address) {
  return address.pointer != nullptr && !is_host_only(device, address);
}

uintptr_t position(const Address& address) {
  return address.pointer != nullptr ? reinterpret_cast<uintptr_t>(address.pointer) : address.offset;
}

bool share_space(const Address& a, const Address& b) {
  return a.pointer != nullptr ? b.pointer != nullptr : a.base == b.base;
}

StandIn* find_stand_in(std::vector<StandIn>& stand_ins, const Address& address) {
  for (StandIn& stand_in : stand_ins) {
    if (share_space(stand_in.address, address) && position(stand_in.address) == position(address)) {
      return &stand_in;
    }
  }
  return nullptr;
}

// Writes through one of two overlapping arguments would be lost.
void refuse_overlap(const Launcher& launcher, std::span<const usmem_be_argument> arguments,
                    size_t index) {
  const usmem_be_argument& copied = arguments[index];
  const uintptr_t start = position(copied.address);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const usmem_be_argument& other = arguments[i];
    if (other.type != USMEM_BE_ARG_MEMORY || !share_space(copied.address, other.address)) continue;
    const uintptr_t other_start = position(other.address);
    if (other_start == start || other_start >= start + copied.size ||
        start >= other_start + other.size || (launcher.is_const(i) && launcher.is_const(index))) {
      continue;
    }
    fail(USMEM_ERROR_KERNEL_LAUNCH, "arguments ", index, " and ", i, " of kernel '",
         launcher.name(), "' overlap, and this device can give the kernel only a copy of argument ",
         index, "; pass a whole device allocation, and the offsets as numbers");
  }
}

std::vector<StandIn> plan_stand_ins(const Device& device, const Launcher& launcher,
                                    std::span<const usmem_be_argument> arguments) {
  std::vector<StandIn> stand_ins;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!needs_stand_in(device, arguments[i])) continue;
    refuse_overlap(launcher, arguments, i);
    StandIn* stand_in = find_stand_in(stand_ins, arguments[i].address);
    if (stand_in == nullptr) stand_in = &stand_ins.emplace_back(StandIn{arguments[i].address});
    stand_in->size = std::max(stand_in->size, arguments[i].size);
    stand_in->is_written |= !launcher.is_const(i);
  }
  return stand_ins;
}

HeldBuffer sub_buffer(const usmem_be_argument& argument) {
  const BufferRegion region{argument.address.offset, argument.size};
  return HeldBuffer(api.clCreateSubBuffer.create(static_cast<cl_mem>(argument.address.base),
                                                 cl_ulong{0}, BUFFER_CREATE_TYPE_REGION, &region));
}

}  // namespace

Kernel::Kernel(Program& owner, const char* name)
    : program(owner), launcher(owner.native.get(), owner.device->id, name) {
  if (owner.device->model == MemoryModel::usm) launcher.allow_indirect_usm();
}

// NVIDIA's runtime refuses a buffer for a parameter that has had an SVM pointer, so each mix of the
// two has a cl_kernel of its own.
Launcher& Kernel::launcher_for(std::span<const usmem_be_argument> arguments) {
  const Device& device = *program->device;
  if (device.model == MemoryModel::usm) return launcher;
  std::vector<size_t> buffers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].type == USMEM_BE_ARG_MEMORY &&
        !is_passed_as_pointer(device, arguments[i].address)) {
      buffers.push_back(i);
    }
  }
  if (buffers.empty()) return launcher;
  const std::lock_guard lock(variants_lock_);
  return variants_
      .try_emplace(std::move(buffers), program->native.get(), device.id, launcher.name())
      .first->second;
}

void Kernel::enqueue(Queue& queue, const usmem_be_range& range,
                     std::span<const usmem_be_argument> arguments) {
  const Device& device = *queue.device;
  launcher.check(arguments);
  std::vector<StandIn> stand_ins = plan_stand_ins(device, launcher, arguments);
  for (StandIn& stand_in : stand_ins) {
    stand_in.buffer = create_buffer(*queue.context, stand_in.size);
    enqueue_copy(queue, start_of(stand_in.buffer), stand_in.address, stand_in.size);
  }

  std::vector<HeldBuffer> parts;
  const auto set_memory = [&](cl_kernel kernel, cl_uint index) {
    const usmem_be_argument& argument = arguments[index];
    const Address& address = argument.address;
    cl_mem buffer = nullptr;
    if (needs_stand_in(device, argument)) {
      buffer = find_stand_in(stand_ins, address)->buffer.get();
    } else if (is_passed_as_pointer(device, address)) {
      const auto& set = device.model == MemoryModel::usm ? device.usm.clSetKernelArgMemPointerINTEL
                                                         : api.clSetKernelArgSVMPointer;
      return set(kernel, index, address.pointer);
    } else if (address.pointer == nullptr && address.offset == 0) {
      buffer = static_cast<cl_mem>(address.base);
    } else if (argument.size != 0) {
      buffer = parts.emplace_back(sub_buffer(argument)).get();
    }
    api.clSetKernelArg(kernel, index, sizeof(void*), &buffer);
  };
  launcher_for(arguments).launch(queue.next(), range, arguments, std::cref(set_memory));

  for (const StandIn& stand_in : stand_ins) {
    if (!stand_in.is_written) continue;
    enqueue_copy(queue, stand_in.address, start_of(stand_in.buffer), stand_in.size);
  }
}

}  // namespace usm::opencl

// Checks a launch, and turns work items and local memory into a grid and dynamic shared memory.
#include <algorithm>

#include "base/small_vector.hpp"
#include "cuda/memory.hpp"
#include "cuda/program.hpp"
#include "cuda/queue.hpp"

namespace usm::cuda {
namespace {

constexpr size_t preferred_threads = 256;
constexpr size_t local_alignment = 16;
// Where the driver does not tell the parameters, it reads as many arguments as the kernel has.
constexpr size_t max_parameter_bytes = 4096;

// CUDA has no partial blocks, so a block must divide the range exactly.
size_t largest_divisor(size_t items, size_t at_most) {
  size_t divisor = std::max<size_t>(1, std::min(items, at_most));
  while (items % divisor != 0) --divisor;
  return divisor;
}

// Peer access does not extend to memory from the virtual memory API, which is all that the driver
// answers this call for. A kernel that touched it would ruin the context.
bool is_unmapped_on(Device& device, const Address& memory) {
  if (other_card(device, memory) == nullptr) return false;
  const Current current(device);
  const MemoryLocation location{CU_MEM_LOCATION_TYPE_DEVICE, device.id()};
  Flags access = 0;
  const Result result = driver.cuMemGetAccess(&access, &location, device_pointer(memory.pointer));
  if (is_sticky(result)) fail_call("cuMemGetAccess", result);
  return result == CUDA_SUCCESS && access == 0;
}

}  // namespace

Kernel::Grid Kernel::plan_grid(const usmem_be_range& range) const {
  if (range.rank < 1 || range.rank > 3) {
    fail(USMEM_ERROR_KERNEL_RANGE, "a range has 1 to 3 axes, not ", range.rank);
  }
  Grid grid;
  size_t threads = 1;
  for (int axis = 0; axis < range.rank; ++axis) {
    const size_t items = range.global[axis];
    const size_t room = std::min(preferred_threads, max_threads_) / threads;
    const size_t size = range.local[axis]
                            ? range.local[axis]
                            : largest_divisor(items, std::min(room, max_group_size_[axis]));
    if (size > max_group_size_[axis] || items % size != 0) {
      fail(USMEM_ERROR_KERNEL_RANGE, "the local size ", size, " on CUDA's ", "xyz"[axis],
           " axis must divide the global size ", items, " and be at most ", max_group_size_[axis]);
    }
    if (items / size > max_groups_[axis]) {
      fail(USMEM_ERROR_KERNEL_RANGE, items, " work items in groups of ", size, " exceed the ",
           max_groups_[axis], " groups that CUDA's ", "xyz"[axis], " axis can hold");
    }
    grid.groups[axis] = items / size;
    grid.group_size[axis] = size;
    threads *= size;
  }
  if (threads > max_threads_) {
    fail(USMEM_ERROR_KERNEL_RANGE, "a group of ", threads, " work items exceeds the ", max_threads_,
         " that kernel '", name_, "' allows");
  }
  return grid;
}

void Kernel::check_parameter(size_t index, size_t size) const {
  if (parameter_sizes_ && (*parameter_sizes_)[index] != size) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, "argument ", index, " of kernel '", name_, "' takes ",
         (*parameter_sizes_)[index], " bytes, and was given ", size);
  }
}

// Above 48 KiB, a kernel has to ask first. It asks for all that it can have, because the limit is
// the function's, and a smaller one would undo what another Kernel of that function has set.
void Kernel::reserve_local_memory(size_t size) {
  const std::lock_guard guard(local_mutex_);
  if (size <= local_limit_) return;
  const size_t most =
      program_->device().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
      attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  if (size > most) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, size, " bytes of local memory exceed the ", most,
         " that kernel '", name_, "' can have");
  }
  USM_CUDA_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                static_cast<int>(most));
  local_limit_ = most;
}

void Kernel::launch(Handle handle, const usmem_be_range& range, const usmem_be_argument* arguments,
                    size_t count) {
  auto& queue = as<Queue>(handle);
  if (&queue.device() != &program_->device()) {
    fail(USMEM_ERROR_KERNEL_LAUNCH, "kernel '", name_, "' was built for CUDA device ",
         program_->device().ordinal(), ", but the queue is on device ", queue.device().ordinal(),
         "; build the program on that queue");
  }
  const Grid grid = plan_grid(range);

  const auto is_parameter = [](const auto& given) { return given.type != USMEM_BE_ARG_LOCAL; };
  const size_t given = std::count_if(arguments, arguments + count, is_parameter);
  if (parameter_sizes_ && given != parameter_sizes_->size()) {
    fail(
        USMEM_ERROR_KERNEL_LAUNCH, "kernel '", name_, "' takes ", parameter_sizes_->size(),
        " arguments, and was given ", given,
        given == count ? "" : "; local memory is not a parameter, but the extern __shared__ array");
  }
  SmallVector<void*, 16> values;
  size_t local_size = 0;
  for (size_t i = 0; i < count; ++i) {
    const usmem_be_argument& argument = arguments[i];
    if (!is_parameter(argument)) {
      local_size = (local_size + local_alignment - 1) / local_alignment * local_alignment +
                   std::min<size_t>(argument.size, INT32_MAX);
      continue;
    }
    const bool is_memory = argument.type == USMEM_BE_ARG_MEMORY;
    if (is_memory && is_unmapped_on(queue.device(), argument.address)) {
      fail(USMEM_ERROR_INVALID_VALUE, "argument ", i, " of kernel '", name_,
           "' is another card's memory, which is not mapped on CUDA device ",
           queue.device().ordinal(), "; move it with asarray(x, queue=queue)");
    }
    check_parameter(values.size(), is_memory ? sizeof(void*) : argument.size);
    values.push_back(const_cast<void*>(is_memory ? &argument.address.pointer : argument.value));
  }
  if (!parameter_sizes_) {
    static const char zeros[max_parameter_bytes] = {};
    values.resize(values.size() + 64, const_cast<char*>(zeros));
  }
  if (std::ranges::find(grid.groups, 0U) != std::end(grid.groups)) return;

  queue.submit_or_capture([&](NativeStream stream) {
    if (local_size != 0) reserve_local_memory(local_size);
    const Result result = driver.cuLaunchKernel(
        function_, grid.groups[0], grid.groups[1], grid.groups[2], grid.group_size[0],
        grid.group_size[1], grid.group_size[2], local_size, stream, values.data(), nullptr);
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
      fail(USMEM_ERROR_KERNEL_LAUNCH, "cuLaunchKernel of '", name_, "' failed with ",
           describe(result));
    }
    check("cuLaunchKernel", result);
  });
}

void launch(Handle queue, Handle kernel, const usmem_be_range* range,
            const usmem_be_argument* arguments, size_t count) {
  as<Kernel>(kernel).launch(queue, *range, arguments, count);
}

}  // namespace usm::cuda

#include "copy/device/copy_kernels.hpp"

#include <atomic>
#include <bit>
#include <mutex>

#include "base/blocking.hpp"
#include "base/lock.hpp"
#include "copy/device/cache.hpp"
#include "copy/device/piece.hpp"
#include "layout/copy_kernel.hpp"

namespace usm {
namespace {

struct CompiledKernel {
  KernelVariant variant;
  OwnedHandle kernel;
  std::unique_ptr<CompiledKernel> older;
};

// A buffer has no inner addresses, so it is passed whole, and a pointer is passed at the lowest
// byte that the kernel touches. The offset from there goes in the parameters.
struct KernelOperand {
  KernelOperand(const Backend& backend, const Address& address, const CopyShape& shape,
                int64_t Axis::*stride) {
    const Extent reach = reach_of(shape.axes, stride, shape.itemsize);
    memory.offset = address.pointer ? -reach.begin : static_cast<int64_t>(address.offset);
    argument.type = USMEM_BE_ARG_MEMORY;
    argument.address = be::advance(address, -memory.offset);
    argument.size = static_cast<size_t>(memory.offset + reach.end);
    memory.address = reinterpret_cast<uintptr_t>(argument.address.pointer);
    if (address.pointer != nullptr) return;
    memory.possible_skew =
        backend.number(USMEM_BE_BUFFER, address.base, "host_address").value_or(0);
  }
  uint64_t first_element() const { return memory.address + static_cast<uint64_t>(memory.offset); }

  usmem_be_argument argument{};
  KernelMemory memory;
};

}  // namespace

struct CopyKernels::State {
  const Backend& backend;
  Handle context;
  Handle device;

  // Written under the lock, before `probed` is set.
  bool has_compiler = false;
  bool wants_fixed_grid_width = false;
  std::string why_no_compiler;
  std::optional<std::string> compiler_id;
  KernelLimits limits;
  std::atomic<bool> probed{false};

  // The list only grows, at its head, so a hit takes no lock.
  std::unique_ptr<CompiledKernel> kernels;
  std::atomic<const CompiledKernel*> newest{nullptr};
  LongLock lock;

  void probe() {
    if (probed.load(std::memory_order_acquire)) return;
    const Blocking blocking;
    const std::lock_guard held(lock);
    if (probed.load(std::memory_order_relaxed)) return;
    has_compiler = backend.query(USMEM_BE_DEVICE, device, "kernel_dialect", &why_no_compiler) &&
                   backend.has(&usmem_backend::build) && backend.has(&usmem_backend::launch);
    if (has_compiler) {
      compiler_id = backend.text(USMEM_BE_DEVICE, device, "compiler_id");
      const auto limit = [&](const char* key) {
        return backend.number(USMEM_BE_DEVICE, device, key);
      };
      const int64_t threads = std::max<int64_t>(limit("max_work_group_size").value_or(1), 1);
      limits.threads = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(threads)));
      limits.local_bytes = limit("local_mem_size").value_or(0);
      wants_fixed_grid_width = limit("wants_fixed_grid_width").value_or(0) != 0;
    }
    probed.store(true, std::memory_order_release);
  }

  Handle find(const KernelVariant& variant) const {
    for (auto* one = newest.load(std::memory_order_acquire); one; one = one->older.get()) {
      if (one->variant == variant) return one->kernel.get();
    }
    return nullptr;
  }

  OwnedHandle build(int32_t format, const std::string& code) const {
    return open_handle(backend, USMEM_BE_PROGRAM, &usmem_backend::build, context, device, format,
                       static_cast<const void*>(code.data()), code.size(), "");
  }

  OwnedHandle open_kernel(const OwnedHandle& program) const {
    return open_handle(backend, USMEM_BE_KERNEL, &usmem_backend::open_kernel, program.get(),
                       copy_kernel_name);
  }

  OwnedHandle load_or_compile(const KernelVariant& variant) const {
    const std::string source =
        concat(wants_fixed_grid_width ? "#define FIXED_GRID_WIDTH\n" : "", kernel_source(variant));
    if (!compiler_id) return open_kernel(build(USMEM_BE_SOURCE, source));
    const KernelCache cache(kernel_cache_directory());
    const std::string key = concat(backend.name(), '\n', *compiler_id, '\n', source);
    if (const auto binary = cache.find(key)) {
      try {
        return open_kernel(build(USMEM_BE_BINARY, *binary));
      } catch (const Error&) {
        // The binary may be stale. If the device itself has failed, the build below says so.
      }
    }
    const OwnedHandle program = build(USMEM_BE_SOURCE, source);
    OwnedHandle kernel = open_kernel(program);
    const auto binary = backend.text(USMEM_BE_PROGRAM, program.get(), "binary");
    if (binary && !binary->empty()) cache.keep(key, *binary);
    return kernel;
  }

  Handle kernel_for(const KernelVariant& variant) {
    if (Handle kernel = find(variant)) return kernel;
    const Blocking blocking;
    const std::lock_guard held(lock);
    if (Handle kernel = find(variant)) return kernel;
    auto fresh = std::make_unique<CompiledKernel>();
    fresh->variant = variant;
    fresh->kernel = load_or_compile(variant);
    fresh->older = std::move(kernels);
    kernels = std::move(fresh);
    newest.store(kernels.get(), std::memory_order_release);
    return kernels->kernel.get();
  }

  void submit(Handle queue, const KernelLaunch& launch, const usmem_be_argument& dst,
              const usmem_be_argument& src) {
    const size_t threads = launch.variant.threads;
    Handle kernel = kernel_for(launch.variant);
    uint32_t first_group = 0;
    const usmem_be_argument arguments[] = {
        dst,
        src,
        {USMEM_BE_ARG_VALUE, launch.parameter_bytes, &launch.parameters},
        {USMEM_BE_ARG_VALUE, sizeof first_group, &first_group}};
    if (!wants_fixed_grid_width) {
      const usmem_be_range range{1, {launch.groups * threads, 1, 1}, {threads, 1, 1}};
      backend.call(&usmem_backend::launch, queue, kernel, &range, arguments,
                   std::size(arguments) - 1);
      return;
    }
    // Groups are stacked along the other two axes, neither longer than one group is wide.
    while (const size_t left = launch.groups - first_group) {
      const size_t rows = std::min(left, threads);
      const size_t layers = std::min(left / rows, threads);
      const usmem_be_range range{3, {threads, rows, layers}, {threads, 1, 1}};
      backend.call(&usmem_backend::launch, queue, kernel, &range, arguments, std::size(arguments));
      first_group += static_cast<uint32_t>(rows * layers);
    }
  }
};

CopyKernels::CopyKernels(const Backend& backend, Handle context, Handle device)
    : state_(new State{backend, context, device}) {}

CopyKernels::~CopyKernels() = default;

bool CopyKernels::available() {
  state_->probe();
  return state_->has_compiler;
}

void CopyKernels::launch(Handle queue, const CopyShape& shape, const Address& dst,
                         const Address& src) {
  if (!available()) {
    fail(USMEM_ERROR_UNSUPPORTED, "cannot run a copy kernel on this ", state_->backend.name(),
         " device, which has no compiler: ", state_->why_no_compiler);
  }
  if (count_of(shape.axes) == 0) return;
  KernelOperand to(state_->backend, dst, shape, &Axis::dst_stride);
  KernelOperand from(state_->backend, src, shape, &Axis::src_stride);
  const CopyPlan plan = plan_aligned_copy(shape, to.first_element(), from.first_element(),
                                          to.memory.possible_skew | from.memory.possible_skew);
  to.memory.offset += plan.dst_offset;
  from.memory.offset += plan.src_offset;
  for_each_launch(plan, to.memory, from.memory, state_->limits, [&](const KernelLaunch& launch) {
    state_->submit(queue, launch, to.argument, from.argument);
  });
}

}  // namespace usm

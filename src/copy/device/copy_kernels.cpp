#include "copy/device/copy_kernels.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <forward_list>
#include <mutex>

#include "base/blocking.hpp"
#include "base/lock.hpp"
#include "copy/device/cache.hpp"
#include "copy/device/coefficient_tables.hpp"
#include "copy/device/operand.hpp"
#include "copy/device/piece.hpp"
#include "copy/device/rule.hpp"
#include "layout/copy_kernel.hpp"

namespace usm {
namespace {

struct CompiledKernel {
  KernelVariant variant;
  OwnedHandle kernel;
  const CompiledKernel* older = nullptr;  // in its bucket
};

size_t hash_of(const KernelVariant& variant) {
  static_assert(std::has_unique_object_representations_v<KernelVariant>);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&variant), sizeof variant});
}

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
  kernel::Arithmetic arithmetic;
  std::atomic<bool> probed{false};

  // A bucket only grows, at its head, so a hit takes no lock.
  std::forward_list<CompiledKernel> kernels;
  std::array<std::atomic<const CompiledKernel*>, 512> buckets{};
  LongLock lock;

  CoefficientTables tables{backend, context, device};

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
      limits.parameter_bytes = limit("kernel_parameter_bytes").value_or(limits.parameter_bytes);
      limits.reaches_any_pointer = limit("kernels_reach_any_pointer").value_or(0) != 0;
      limits.cache_bytes = limit("global_mem_cache_size").value_or(0);
      wants_fixed_grid_width = limit("wants_fixed_grid_width").value_or(0) != 0;
      arithmetic.rounds_to_nearest = limit("rounds_to_nearest").value_or(0) != 0;
      arithmetic.keeps_subnormals = limit("keeps_subnormals").value_or(0) != 0;
      arithmetic.has_float64 = limit("has_aspect_fp64").value_or(0) != 0;
    }
    probed.store(true, std::memory_order_release);
  }

  auto& bucket_of(const KernelVariant& variant) {
    return buckets[hash_of(variant) % buckets.size()];
  }

  Handle find(const KernelVariant& variant) {
    for (auto* one = bucket_of(variant).load(std::memory_order_acquire); one; one = one->older) {
      if (one->variant == variant) return one->kernel.get();
    }
    return nullptr;
  }

  OwnedHandle build(int32_t format, const std::string& code) const {
    return open_handle(backend, USMEM_BE_PROGRAM, &usmem_backend::build, context, device, format,
                       static_cast<const void*>(code.data()), code.size(), "");
  }

  OwnedHandle open_kernel(const KernelVariant& variant, const OwnedHandle& program) const {
    return open_handle(backend, USMEM_BE_KERNEL, &usmem_backend::open_kernel, program.get(),
                       variant.takes_indices      ? indexed_kernel_name
                       : variant.converting.table ? table_kernel_name
                                                  : copy_kernel_name);
  }

  OwnedHandle load_or_compile(const KernelVariant& variant) const {
    const std::string source =
        concat(wants_fixed_grid_width ? "#define FIXED_GRID_WIDTH\n" : "", kernel_source(variant));
    if (!compiler_id) return open_kernel(variant, build(USMEM_BE_SOURCE, source));
    const KernelCache cache(kernel_cache_directory());
    const std::string key = concat(backend.name(), '\n', *compiler_id, '\n', source);
    if (const auto binary = cache.find(key)) {
      try {
        return open_kernel(variant, build(USMEM_BE_BINARY, *binary));
      } catch (const Error&) {
        // The binary may be stale. If the device itself has failed, the build below says so.
      }
    }
    const OwnedHandle program = build(USMEM_BE_SOURCE, source);
    OwnedHandle kernel = open_kernel(variant, program);
    const auto binary = backend.text(USMEM_BE_PROGRAM, program.get(), "binary");
    if (binary && !binary->empty()) cache.keep(key, *binary);
    return kernel;
  }

  Handle kernel_for(const KernelVariant& variant) {
    if (Handle kernel = find(variant)) return kernel;
    const Blocking blocking;
    const std::lock_guard held(lock);
    if (Handle kernel = find(variant)) return kernel;
    auto& bucket = bucket_of(variant);
    kernels.push_front({variant, load_or_compile(variant), bucket.load(std::memory_order_relaxed)});
    bucket.store(&kernels.front(), std::memory_order_release);
    return kernels.front().kernel.get();
  }

  void submit(Handle queue, Handle kernel, const KernelLaunch& launch, const usmem_be_argument& dst,
              const usmem_be_argument& src, std::span<const usmem_be_argument> more = {}) const {
    submit(queue, kernel, launch.variant.threads, launch.groups, dst, src,
           {USMEM_BE_ARG_VALUE, launch.parameter_bytes, &launch.parameters}, more);
  }

  void submit(Handle queue, Handle kernel, size_t threads, size_t groups,
              const usmem_be_argument& dst, const usmem_be_argument& src,
              const usmem_be_argument& parameters, std::span<const usmem_be_argument> more) const {
    usmem_be_argument arguments[indexed_kernel_parameters + 1] = {dst, src, parameters};
    size_t count = copy_kernel_parameters;
    for (const usmem_be_argument& argument : more) arguments[count++] = argument;
    if (!wants_fixed_grid_width) {
      const usmem_be_range range{1, {groups * threads, 1, 1}, {threads, 1, 1}};
      backend.call(&usmem_backend::launch, queue, kernel, &range, arguments, count);
      return;
    }
    uint32_t first_group = 0;
    arguments[count++] = {USMEM_BE_ARG_VALUE, sizeof first_group, &first_group};
    // Groups are stacked along the other two axes, neither longer than one group is wide.
    while (const size_t left = groups - first_group) {
      const size_t rows = std::min(left, threads);
      const size_t layers = std::min(left / rows, threads);
      const usmem_be_range range{3, {threads, rows, layers}, {threads, 1, 1}};
      backend.call(&usmem_backend::launch, queue, kernel, &range, arguments, count);
      first_group += static_cast<uint32_t>(rows * layers);
    }
  }
};

CopyKernels::CopyKernels(const Backend& backend, Handle context, Handle device)
    : state_(new State{backend, context, device}) {}

CopyKernels::~CopyKernels() = default;

CopyKernels& copy_kernels_of(Context& context, Device& device) {
  return context.part<CopyKernels>(device, 0, [&] {
    return std::make_unique<CopyKernels>(context.backend(), context.handle(), device.handle());
  });
}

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
  KernelOperand to(state_->backend, dst, shape.axes, &Axis::dst_stride, shape.itemsize);
  KernelOperand from(state_->backend, src, shape.axes, &Axis::src_stride, shape.itemsize);
  const CopyPlan plan = plan_aligned_copy(shape, to.first_element(), from.first_element(),
                                          to.memory.possible_skew | from.memory.possible_skew);
  to.memory.offset += plan.dst_offset;
  from.memory.offset += plan.src_offset;
  for_each_launch(plan, to.memory, from.memory, state_->limits, [&](const KernelLaunch& launch) {
    state_->submit(queue, state_->kernel_for(launch.variant), launch, to.argument, from.argument);
  });
}

const KernelLimits& CopyKernels::limits() {
  state_->probe();
  return state_->limits;
}

void CopyKernels::submit(Handle queue, const KernelLaunch& launch, const usmem_be_argument& dst,
                         const usmem_be_argument& src, std::span<const usmem_be_argument> more) {
  state_->submit(queue, state_->kernel_for(launch.variant), launch, dst, src, more);
}

void CopyKernels::submit(Handle queue, const KernelVariant& variant, size_t groups,
                         const usmem_be_argument& dst, const usmem_be_argument& src,
                         const usmem_be_argument& parameters) {
  state_->submit(queue, state_->kernel_for(variant), variant.threads, groups, dst, src, parameters,
                 {});
}

CoefficientTables& CopyKernels::coefficient_tables() { return state_->tables; }

bool CopyKernels::can_convert(const Conversion& conversion) {
  return available() && kernel::is_exact(conversion, state_->arithmetic);
}

void CopyKernels::convert(Handle queue, const ConversionPlan& plan, const Conversion& conversion,
                          const Address& dst, const Address& src) {
  if (!can_convert(conversion)) {
    fail(USMEM_ERROR_UNSUPPORTED, "a kernel on this ", state_->backend.name(),
         " device cannot convert ", scalar_name(conversion.from.scalar), " to ",
         scalar_name(conversion.to.scalar), " exactly; convert on the host");
  }
  if (count_of(plan.axes) == 0) return;
  const Backend& backend = state_->backend;
  const ConversionPlan simple = simplified(plan);
  const KernelOperand to(backend, be::advance(dst, simple.dst_offset), simple.axes,
                         &Axis::dst_stride, conversion.to.itemsize());
  const KernelOperand from(backend, be::advance(src, simple.src_offset), simple.axes,
                           &Axis::src_stride, conversion.from.itemsize());
  const auto submit = [&](const KernelLaunch& launch) {
    Handle kernel = state_->kernel_for(launch.variant);
    if (!launch.variant.converting.table) {
      return state_->submit(queue, kernel, launch, to.argument, from.argument);
    }
    state_->tables.use(queue, conversion, launch.table, [&](const usmem_be_argument& table) {
      state_->submit(queue, kernel, launch, to.argument, from.argument, {&table, 1});
    });
  };
  for_each_launch(simple, conversion, to.memory, from.memory, state_->limits, submit);
}

}  // namespace usm

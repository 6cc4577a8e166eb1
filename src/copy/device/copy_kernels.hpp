// Runs copy plans on a device, with kernels that are compiled at first use and cached on disk.
#pragma once

#include <memory>
#include <span>

#include "device/context.hpp"
#include "layout/conversion.hpp"

namespace usm {

class CoefficientTables;
struct KernelLaunch;
struct KernelLimits;
struct KernelVariant;

// One for each device of a context. Safe to use from many threads.
class CopyKernels final : public ContextPart {
 public:
  CopyKernels(const Backend& backend, Handle context, Handle device);
  ~CopyKernels() override;

  // False where the device has no compiler. The first call may load one.
  bool available();

  // Submits the copy and returns. The addresses are those of the caller's element zero, in memory
  // that the device can reach.
  void launch(Handle queue, const CopyShape& shape, const Address& dst, const Address& src);

  // False if the device has no compiler, or its arithmetic would not give the exact bits.
  bool can_convert(const Conversion& conversion);

  // As `launch`. The plan need not be simplified, and nothing that is passed need outlive the call.
  // It waits only when the queued work already holds 32 MiB of coefficients.
  void convert(Handle queue, const ConversionPlan& plan, const Conversion& conversion,
               const Address& dst, const Address& src);

  // For code that chooses its own launches. `more` follows the launch's parameters.
  const KernelLimits& limits();
  void submit(Handle queue, const KernelLaunch& launch, const usmem_be_argument& dst,
              const usmem_be_argument& src, std::span<const usmem_be_argument> more);
  void submit(Handle queue, const KernelVariant& variant, size_t groups,
              const usmem_be_argument& dst, const usmem_be_argument& src,
              const usmem_be_argument& parameters);
  CoefficientTables& coefficient_tables();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

CopyKernels& copy_kernels_of(Context& context, Device& device);

}  // namespace usm

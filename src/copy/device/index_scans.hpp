// Checks a list of indices, and resolves its repeats, on the device that holds it.
#pragma once

#include "copy/device/copy_kernels.hpp"
#include "copy/device/variant.hpp"

namespace usm {

// Each function submits its work and returns. All memory is the device's, and aligned.
class IndexScans {
 public:
  static constexpr int64_t most_indices = int64_t{1} << 30;

  IndexScans(CopyKernels& kernels, const Backend& backend, Handle queue, const Address& indices,
             Scalar type, int64_t count, int64_t extent)
      : kernels_(kernels),
        backend_(backend),
        queue_(queue),
        indices_(indices),
        type_(type),
        count_(count),
        extent_(extent) {}

  static KernelVariant variant(const KernelLimits& limits);

  // Makes the 32-bit word at `flag` 1 if an index names no row, and else 0.
  void check(const Address& flag) const;

  static int64_t scratch_bytes(int64_t count);
  // Writes the rows to `kept` as int64, with `no_row` where a later index names the same.
  void keep_last(const Address& kept, const Address& scratch) const;

 private:
  void run(uint32_t step, const Address& dst, int64_t dst_bytes, const Address& src,
           int64_t src_bytes) const;

  CopyKernels& kernels_;
  const Backend& backend_;
  Handle queue_;
  Address indices_;
  Scalar type_;
  int64_t count_;
  int64_t extent_;
};

}  // namespace usm

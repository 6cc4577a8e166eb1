#include "copy/device/index_scans.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "copy/device/indexed_launch.hpp"
#include "copy/device/operand.hpp"
#include "copy/device/tuning.hpp"

namespace usm {

KernelVariant IndexScans::variant(const KernelLimits& limits) {
  KernelVariant variant;
  variant.kind = KernelKind::index_scan;
  variant.takes_indices = true;
  variant.rank = 2;
  variant.slots = 1;
  variant.threads = static_cast<uint16_t>(std::min(limits.threads, kernel::tuning::threads));
  return variant;
}

int64_t IndexScans::scratch_bytes(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * count)) * sizeof(uint32_t));
}

void IndexScans::run(uint32_t step, const Address& dst, int64_t dst_bytes, const Address& src,
                     int64_t src_bytes) const {
  const auto operand = [&](const Address& start, int64_t bytes) {
    return KernelOperand(backend_, start, {}, &Axis::src_stride, bytes);
  };
  const KernelOperand to = operand(dst, dst_bytes);
  const KernelOperand from = operand(src, src_bytes);
  const KernelOperand list = operand(indices_, count_ * DType{type_}.itemsize());
  const kernel::IndexScanParameters scan{
      to.memory.offset,
      from.memory.offset,
      step,
      static_cast<uint32_t>(count_),
      static_cast<uint32_t>(scratch_bytes(count_) / sizeof(uint32_t) - 1),
      0};
  KernelLaunch launch;
  launch.variant = variant(kernels_.limits());
  launch.groups = static_cast<size_t>(divide_up(count_, launch.variant.threads));
  launch.parameter_bytes = sizeof scan;
  std::memcpy(static_cast<void*>(&launch.parameters), &scan, sizeof scan);
  const kernel::RowIndexing rows =
      row_indexing_of({.type = type_, .extent = extent_, .spacing_bits = 1}, list.memory.offset, 0);
  const std::array more{list.argument, usmem_be_argument{USMEM_BE_ARG_VALUE, sizeof rows, &rows},
                        list.argument};
  kernels_.submit(queue_, launch, to.argument, from.argument, more);
}

void IndexScans::check(const Address& flag) const {
  backend_.call(&usmem_backend::fill, queue_, &flag, uint8_t{0}, sizeof(uint32_t));
  run(CHECK_INDICES, flag, sizeof(uint32_t), indices_, 1);
}

void IndexScans::keep_last(const Address& kept, const Address& scratch) const {
  backend_.call(&usmem_backend::fill, queue_, &scratch, uint8_t{0},
                static_cast<size_t>(scratch_bytes(count_)));
  run(CLAIM_ROWS, scratch, scratch_bytes(count_), indices_, 1);
  run(KEEP_LAST, kept, count_ * int64_t{sizeof(int64_t)}, scratch, scratch_bytes(count_));
}

}  // namespace usm

// Gathers many small copies on one device into a few launches of kernels/batch.cl.
#pragma once

#include <array>
#include <vector>

#include "copy/device/copy_kernels.hpp"
#include "copy/device/launch.hpp"
#include "layout/layout.hpp"

namespace usm {

// Fewer copies than this are launched one by one, with no table kernel to compile.
inline constexpr size_t least_tabled_copies = 4;

KernelVariant batch_variant(const KernelLimits& limits, KernelForm form, int64_t element);
KernelVariant batch_variant(const KernelLimits& limits, KernelForm form,
                            const Conversion& conversion);

// The bytes that one side of a table reaches, round its first entry's element zero.
struct TableSide {
  Address first;
  Extent reach;
};

struct BatchTable {
  static constexpr size_t most_bytes = 4096;
  static constexpr size_t heading_words = 3;

  KernelVariant variant;
  TableSide dst;
  TableSide src;
  size_t groups = 0;
  // Entries fill the words from the front, and walks from the back.
  size_t front = heading_words;
  size_t back = 0;
  std::array<uint64_t, most_bytes / 8> words{};
};

// The copies may run in any order, so no destination shares bytes with another end. One that is
// large, or that no table can describe, has a launch of its own. The device has kernels.
class TabledCopies {
 public:
  TabledCopies(CopyKernels& kernels, const Backend& backend, Handle queue);

  void add_run(int64_t bytes, const Address& dst, const Address& src);
  // A cast has no coefficients.
  void add_run(int64_t elements, const Conversion& cast, const Address& dst, const Address& src);
  // As CopyKernels::launch and CopyKernels::convert, but a conversion's plan is simplified.
  void add(const CopyShape& shape, const Address& dst, const Address& src);
  void add(const ConversionPlan& plan, const Conversion& conversion, const Address& dst,
           const Address& src);
  // Submits the tables that are not yet full.
  void finish();

 private:
  using Walk = SmallVector<uint64_t, 64>;

  bool can_reach(const Address& dst, const Address& src) const;
  uint64_t low_bits(const Address& address, const Axes& axes, int64_t Axis::*side) const;
  // False, having done nothing, if the walk is too long for a table.
  bool add_entry(const KernelVariant& variant, const TableSide& dst, const TableSide& src,
                 int64_t items, std::span<const uint64_t> walk);
  BatchTable& table_for(const KernelVariant& variant, const Address& dst, const Address& src);
  void submit(BatchTable& table);

  const Backend& backend_;
  CopyKernels& kernels_;
  Handle queue_;
  const KernelLimits limits_;
  const KernelVariant for_runs_;
  std::vector<BatchTable> tables_;
  size_t next_replaced_ = 0;
};

}  // namespace usm

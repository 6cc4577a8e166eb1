#include "copy/device/batch_tables.hpp"

#include <algorithm>

#include "copy/device/operand.hpp"
#include "copy/device/piece.hpp"
#include "copy/device/rule.hpp"

namespace usm {
namespace {

// Past these, a launch of its own costs less than the table kernel loses to a tuned one.
constexpr int64_t most_tabled_run_bytes = int64_t{32} << 20;
constexpr int64_t most_tabled_walk_bytes = int64_t{1} << 20;
constexpr size_t most_open_tables = 16;
constexpr uint8_t table_slots = 4;

int64_t distance_in_table(const Address& first, const Address& address) {
  return static_cast<int64_t>(first.pointer ? reinterpret_cast<uintptr_t>(address.pointer) -
                                                  reinterpret_cast<uintptr_t>(first.pointer)
                                            : address.offset - first.offset);
}

// Returns the offset of the entry's element zero.
uint64_t widen_side(TableSide& side, const TableSide& entry) {
  const int64_t offset = distance_in_table(side.first, entry.first);
  side.reach = {std::min(side.reach.begin, offset + entry.reach.begin),
                std::max(side.reach.end, offset + entry.reach.end)};
  return static_cast<uint64_t>(offset);
}

// `axes` are slowest first. The index along `varying` is that of the coefficient.
SmallVector<uint64_t, 64> table_walk(Axes axes, bool has_coefficients, int varying) {
  std::reverse(axes.begin(), axes.end());
  SmallVector<kernel::Step, 8> steps(axes.size());
  kernel::write_steps(axes, steps.data());
  SmallVector<uint64_t, 64> walk{axes.size()};
  const size_t own = axes.size() - 1 - varying;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    walk.push_back(steps[axis].dst);
    walk.push_back(steps[axis].src);
    walk.push_back(uint64_t{steps[axis].shift} << 32 | steps[axis].multiplier);
    if (has_coefficients) walk.push_back(axis == own ? 1 : axis == own + 1 ? -axes[own].extent : 0);
  }
  return walk;
}

}  // namespace

KernelVariant batch_variant(const KernelLimits& limits, KernelForm form, int64_t element) {
  KernelVariant variant;
  variant.kind = KernelKind::batch;
  variant.form = form;
  variant.element = static_cast<uint8_t>(element);
  variant.rank = 2;
  variant.slots = table_slots;
  variant.threads = static_cast<uint16_t>(std::min(limits.threads, kernel::tuning::threads));
  // The two memory arguments and the first group's number are parameters too.
  variant.tile_bytes = static_cast<uint16_t>(
      std::min<int64_t>(limits.parameter_bytes, BatchTable::most_bytes) / 8 * 8 - 32);
  return variant;
}

KernelVariant batch_variant(const KernelLimits& limits, KernelForm form,
                            const Conversion& conversion) {
  KernelVariant variant = batch_variant(limits, form, conversion.to.itemsize());
  variant.converts = true;
  variant.converting = kernel::variant_of(conversion);
  variant.converting.dst_access = static_cast<uint8_t>(conversion.to.itemsize());
  variant.converting.src_access = static_cast<uint8_t>(conversion.from.itemsize());
  return variant;
}

TabledCopies::TabledCopies(CopyKernels& kernels, const Backend& backend, Handle queue)
    : backend_(backend),
      kernels_(kernels),
      queue_(queue),
      limits_(kernels.limits()),
      for_runs_(batch_variant(limits_, KernelForm::plain, 1)) {}

// For other kinds, a back end may hand the kernel a copy of all that lies between the entries.
bool TabledCopies::can_reach(const Address& dst, const Address& src) const {
  return limits_.reaches_any_pointer ||
         (dst.kind == USMEM_KIND_DEVICE && src.kind == USMEM_KIND_DEVICE);
}

uint64_t TabledCopies::low_bits(const Address& address, const Axes& axes,
                                int64_t Axis::*side) const {
  const KernelOperand operand(backend_, address, {}, side, 1);
  uint64_t bits = operand.first_element() | operand.memory.possible_skew;
  for (const Axis& axis : axes) bits |= static_cast<uint64_t>(axis.*side);
  return bits;
}

void TabledCopies::add_run(int64_t bytes, const Address& dst, const Address& src) {
  if (bytes > most_tabled_run_bytes || !can_reach(dst, src)) {
    backend_.call(&usmem_backend::copy, queue_, &dst, &src, bytes, 0U);
  } else {
    add_entry(for_runs_, {dst, {0, bytes}}, {src, {0, bytes}}, bytes, {});
  }
}

void TabledCopies::add_run(int64_t elements, const Conversion& cast, const Address& dst,
                           const Address& src) {
  const int64_t written = cast.to.itemsize();
  const int64_t read = cast.from.itemsize();
  if (elements * std::max(written, read) > most_tabled_walk_bytes || !can_reach(dst, src) ||
      low_bits(dst, {}, &Axis::dst_stride) % written != 0 ||
      low_bits(src, {}, &Axis::src_stride) % read != 0) {
    return kernels_.convert(queue_, {{{elements, written, read}}}, cast, dst, src);
  }
  add_entry(batch_variant(limits_, KernelForm::plain, cast), {dst, {0, elements * written}},
            {src, {0, elements * read}}, elements, {});
}

void TabledCopies::add(const CopyShape& shape, const Address& dst, const Address& src) {
  const CopyPlan plan = plan_aligned_copy(
      shape, 0, 0, low_bits(dst, {}, &Axis::dst_stride) | low_bits(src, {}, &Axis::src_stride));
  if (plan.method == CopyMethod::nothing) return;
  const TableSide to{be::advance(dst, plan.dst_offset),
                     reach_of(plan.axes, &Axis::dst_stride, plan.element)};
  const TableSide from{be::advance(src, plan.src_offset),
                       reach_of(plan.axes, &Axis::src_stride, plan.element)};
  if (plan.method == CopyMethod::run) return add_run(plan.nbytes(), to.first, from.first);
  if (plan.nbytes() > most_tabled_walk_bytes || !can_reach(dst, src) ||
      !add_entry(batch_variant(limits_, KernelForm::strided, plan.element), to, from,
                 count_of(plan.axes), table_walk(plan.axes, false, -1))) {
    kernels_.launch(queue_, shape, dst, src);
  }
}

void TabledCopies::add(const ConversionPlan& plan, const Conversion& conversion, const Address& dst,
                       const Address& src) {
  const int64_t count = count_of(plan.axes);
  const int64_t written = conversion.to.itemsize();
  const int64_t read = conversion.from.itemsize();
  const TableSide to{be::advance(dst, plan.dst_offset),
                     reach_of(plan.axes, &Axis::dst_stride, written)};
  const TableSide from{be::advance(src, plan.src_offset),
                       reach_of(plan.axes, &Axis::src_stride, read)};
  const int varying = conversion.coefficients ? plan.varying_axis : -1;
  const CoefficientRange range{plan.first_coefficient, plan.coefficient_step,
                               varying < 0 ? 1 : plan.axes[varying].extent};
  const int64_t coefficient_words =
      conversion.coefficients ? range.count * kernel::words_per_coefficient(conversion) : 0;
  if (count * std::max(written, read) <= most_tabled_walk_bytes && can_reach(dst, src) &&
      coefficient_words <= COEFFICIENT_WORDS_AT_HAND &&
      low_bits(to.first, plan.axes, &Axis::dst_stride) % written == 0 &&
      low_bits(from.first, plan.axes, &Axis::src_stride) % read == 0) {
    Walk walk = table_walk(plan.axes, coefficient_words != 0, varying);
    if (coefficient_words != 0) {
      walk.resize(walk.size() + coefficient_words);
      kernel::write_coefficients(conversion, range, walk.end() - coefficient_words);
    }
    if (add_entry(batch_variant(limits_, KernelForm::strided, conversion), to, from, count, walk))
      return;
  }
  kernels_.convert(queue_, plan, conversion, dst, src);
}

BatchTable& TabledCopies::table_for(const KernelVariant& variant, const Address& dst,
                                    const Address& src) {
  const auto shares_argument = [&](const Address& first, const Address& address) {
    return limits_.reaches_any_pointer ||
           (first.base == address.base && !first.pointer == !address.pointer);
  };
  for (BatchTable& table : tables_) {
    if (table.variant == variant && shares_argument(table.dst.first, dst) &&
        shares_argument(table.src.first, src)) {
      return table;
    }
  }
  BatchTable& table = tables_.size() < most_open_tables
                          ? tables_.emplace_back()
                          : tables_[next_replaced_++ % most_open_tables];
  submit(table);
  table.variant = variant;
  table.back = variant.tile_bytes / 8;
  return table;
}

bool TabledCopies::add_entry(const KernelVariant& variant, const TableSide& dst,
                             const TableSide& src, int64_t items, std::span<const uint64_t> walk) {
  const size_t entry_words = walk.empty() ? 3 : 4;
  const size_t capacity = variant.tile_bytes / 8;
  if (BatchTable::heading_words + entry_words + walk.size() > capacity) return false;
  BatchTable& table = table_for(variant, dst.first, src.first);
  auto& words = table.words;
  // Neighbours in a batch are often alike, and then share their walk.
  const auto repeats_walk = [&] {
    return table.back + walk.size() <= capacity &&
           std::equal(walk.begin(), walk.end(), words.begin() + table.back);
  };
  if (table.front + entry_words + (repeats_walk() ? 0 : walk.size()) > table.back) submit(table);
  if (!repeats_walk()) {
    table.back -= walk.size();
    std::ranges::copy(walk, words.begin() + table.back);
  }
  if (words[0]++ == 0) {
    table.dst = dst;
    table.src = src;
  }
  const int64_t in_slot = walk.empty() && !variant.converts ? kernel::vector_bytes : 1;
  const auto in_group = static_cast<uint32_t>(in_slot * variant.threads * variant.slots);
  table.groups += (static_cast<uint32_t>(items) + in_group - 1) / in_group;
  words[table.front++] = static_cast<uint64_t>(items) << 32 | table.groups;
  words[table.front++] = widen_side(table.dst, dst);
  words[table.front++] = widen_side(table.src, src);
  if (!walk.empty()) words[table.front++] = table.back;
  return true;
}

void TabledCopies::submit(BatchTable& table) {
  if (table.groups == 0) return;
  const auto argument_for = [&](const TableSide& side, uint64_t& offset_of_first) {
    const KernelOperand operand(backend_, be::advance(side.first, side.reach.begin), {},
                                &Axis::dst_stride, side.reach.size());
    offset_of_first = static_cast<uint64_t>(operand.memory.offset - side.reach.begin);
    return operand.argument;
  };
  const usmem_be_argument dst = argument_for(table.dst, table.words[1]);
  const usmem_be_argument src = argument_for(table.src, table.words[2]);
  kernels_.submit(queue_, table.variant, table.groups, dst, src,
                  {USMEM_BE_ARG_VALUE, table.variant.tile_bytes, table.words.data()});
  table.groups = 0;
  table.words[0] = 0;
  table.front = BatchTable::heading_words;
  table.back = table.variant.tile_bytes / 8;
}

void TabledCopies::finish() {
  for (BatchTable& table : tables_) submit(table);
}

}  // namespace usm

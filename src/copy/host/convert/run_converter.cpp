#include "copy/host/convert/run_converter.hpp"

#include <utility>

namespace usm::hostcopy {
namespace {

// Shorter runs of the destination are scattered from a block that spans several.
constexpr int64_t least_direct_elements = step_values;
// A shorter run is mostly its two ends, which the steps cannot stream by themselves.
constexpr int64_t least_self_streamed_elements = 512;

// The first block of `count` elements, which leaves no rest too short for the steps.
int64_t next_block(int64_t count, int64_t block) {
  if (count <= block) return count;
  return count < block + step_values ? block - step_values : block;
}

}  // namespace

ConversionJob::ConversionJob(const ConversionPlan& plan, const Conversion& conversion,
                             char* caller_dst, const CellCopy& resources)
    : dst(caller_dst + plan.dst_offset),
      to_size(conversion.to.itemsize()),
      from_size(conversion.from.itemsize()),
      kernels(resources.kernels),
      streaming(resources.streaming),
      dst_runs(plan.axes, &Axis::dst_stride, to_size),
      coefficients(plan, conversion.coefficients.get()),
      steps(steps_for(conversion, coefficients.is_per_element(),
                      kernels != nullptr ? kernels->conversions : InstructionSet::baseline)),
      block(RunConverter::buffer_bytes / (steps.widest_value * steps.values_per_element)) {
  if (coefficients.is_per_element()) block = std::min(block, CoefficientReader::most_per_element);
}

RunConverter::RunConverter(const ConversionJob& job, int64_t slots)
    : job_(job),
      writer_(job.kernels, job.streaming, slots),
      parameters_(job.steps.parameters),
      coefficients_(job.coefficients) {}

void RunConverter::write(int64_t slot, int64_t index, const char* src, int64_t count,
                         int64_t prefetch_by) {
  slot_ = slot;
  index_ = index;
  src_ = src;
  prefetch_by_ = prefetch_by;
  const ElementRuns& runs = job_.dst_runs;
  for (const int64_t end = index + count; index < end; index = index_) {
    const int64_t most = job_.coefficients.span_at(index, end - index);
    if (runs.is_one_run() || runs.length() >= least_direct_elements) {
      write_adjacent(job_.dst + runs.offset_of(index), std::min(most, runs.left_at(index)));
    } else {
      const int64_t block = std::min(most, job_.block);
      runs.scatter(job_.dst, convert_to_buffer(block), index, block);
    }
  }
}

void RunConverter::write_adjacent(char* dst, int64_t count) {
  if (!job_.streaming && count >= step_values) return convert_blocks(dst, count, false);
  const int64_t size = job_.to_size;
  if (count >= least_self_streamed_elements && (bytes_to_line(dst) & (size - 1)) == 0) {
    // The writer joins only pieces of a line or more, so each end takes more than it must.
    const int64_t unaligned = bytes_to_line(dst) >> __builtin_ctzll(size);
    const int64_t head = unaligned == 0 ? 0 : unaligned + step_values;
    const int64_t odd = (count - head) % step_values;
    const int64_t tail = odd == 0 ? 0 : odd + step_values;
    write_through_buffer(dst, head);
    convert_blocks(dst + head * size, count - head - tail, true);
    return write_through_buffer(dst + (count - tail) * size, tail);
  }
  write_through_buffer(dst, count);
}

void RunConverter::write_through_buffer(char* dst, int64_t count) {
  for (int64_t block = 0; count > 0; count -= block, dst += block * job_.to_size) {
    block = next_block(count, job_.block);
    writer_.write(slot_, dst, convert_to_buffer(block), block * job_.to_size);
  }
}

void RunConverter::convert_blocks(char* out, int64_t count, bool streaming) {
  const bool needs_blocks = job_.steps.list.size() > 1 || job_.coefficients.is_per_element();
  for (int64_t block = 0; count > 0; count -= block, out += block * job_.to_size) {
    block = needs_blocks ? next_block(count, job_.block) : count;
    convert(out, src_, block, streaming);
  }
}

const char* RunConverter::convert_to_buffer(int64_t count) {
  const char* in = src_;
  if (count < step_values) {
    char* padded = between_steps_[1].data();
    std::memset(padded, 0, step_values * job_.from_size);
    std::memcpy(padded, src_, count * job_.from_size);
    in = padded;
  }
  convert(converted_.data(), in, count, false);
  return converted_.data();
}

void RunConverter::convert(char* out, const char* in, int64_t count, bool streaming) {
  coefficients_.point_at(index_, count, parameters_);
  index_ += count;
  src_ += count * job_.from_size;
  const Steps& steps = job_.steps;
  const int64_t values = std::max(count, step_values) * steps.values_per_element;
  int64_t prefetch_by = prefetch_by_;
  for (size_t step = 0; step + 1 < steps.list.size(); ++step) {
    char* between = between_steps_[step % 2].data();
    steps.list[step](between, in, values, std::exchange(prefetch_by, 0), false, parameters_);
    in = between;
  }
  steps.list.back()(out, in, values, prefetch_by, streaming, parameters_);
}

}  // namespace usm::hostcopy

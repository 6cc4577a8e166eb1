#include "copy/host/convert/run_converter.hpp"

namespace usm::hostcopy {
namespace {

constexpr int64_t block_bytes = 2048;
// Shorter runs of the destination are scattered from a block that spans several.
constexpr int64_t least_direct_elements = step_values;
// A shorter run is mostly its two ends, which the steps cannot stream by themselves.
constexpr int64_t least_self_streamed_elements = 512;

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
      block(block_bytes / (steps.widest_value * steps.values_per_element)) {
  if (coefficients.is_per_element()) block = std::min(block, CoefficientReader::most_per_element);
}

RunConverter::RunConverter(const ConversionJob& job, int64_t slots)
    : job_(job),
      writer_(job.kernels, job.streaming, slots),
      parameters_(job.steps.parameters),
      coefficients_(job.coefficients) {}

RunConverter::Span RunConverter::take(Span& span, int64_t count) const {
  Span front = span;
  front.count = std::min(count, span.count);
  span.index += front.count;
  span.src += front.count * job_.from_size;
  span.count -= front.count;
  return front;
}

void RunConverter::write(int64_t slot, int64_t index, const char* src, int64_t count,
                         int64_t prefetch_by) {
  const ElementRuns& runs = job_.dst_runs;
  for (Span rest{index, src, count, prefetch_by}; rest.count > 0;) {
    const int64_t most = job_.coefficients.span_at(rest.index, rest.count);
    if (runs.is_one_run() || runs.length() >= least_direct_elements) {
      const Span span = take(rest, std::min(most, runs.left_at(rest.index)));
      write_adjacent(slot, job_.dst + runs.offset_of(span.index), span);
    } else {
      const Span block = take(rest, std::min(most, job_.block));
      runs.scatter(job_.dst, convert_to_buffer(block), block.index, block.count);
    }
  }
}

void RunConverter::write_adjacent(int64_t slot, char* dst, Span span) {
  const int64_t size = job_.to_size;
  if (!job_.streaming) {
    return span.count < step_values ? write_through_buffer(slot, dst, span)
                                    : convert_blocks(dst, span, false);
  }
  if (span.count >= least_self_streamed_elements && (bytes_to_line(dst) & (size - 1)) == 0) {
    // The writer joins only pieces of a line or more, so each end takes more than it must.
    const int64_t unaligned = bytes_to_line(dst) / size;
    const int64_t head = unaligned == 0 ? 0 : unaligned + step_values;
    write_through_buffer(slot, dst, take(span, head));
    const int64_t odd = span.count % step_values;
    const Span body = take(span, span.count - (odd == 0 ? 0 : odd + step_values));
    convert_blocks(dst + head * size, body, true);
    dst += (head + body.count) * size;
  }
  write_through_buffer(slot, dst, span);
}

namespace {

// The next block of `count`, which leaves none too short for the steps.
int64_t next_block(int64_t count, int64_t block) {
  return count > block && count < block + step_values ? block - step_values : block;
}

}  // namespace

void RunConverter::write_through_buffer(int64_t slot, char* dst, Span span) {
  while (span.count > 0) {
    const Span block = take(span, next_block(span.count, job_.block));
    writer_.write(slot, dst, convert_to_buffer(block), block.count * job_.to_size);
    dst += block.count * job_.to_size;
  }
}

void RunConverter::convert_blocks(char* out, Span span, bool streaming) {
  const bool needs_blocks = job_.steps.list.size() > 1 || job_.coefficients.is_per_element();
  if (!needs_blocks) return convert(out, span, streaming);
  while (span.count > 0) {
    const Span block = take(span, next_block(span.count, job_.block));
    convert(out, block, streaming);
    out += block.count * job_.to_size;
  }
}

const char* RunConverter::convert_to_buffer(Span block) {
  if (block.count < step_values) {
    char* padded = between_steps_[1].data();
    std::memset(padded, 0, step_values * job_.from_size);
    std::memcpy(padded, block.src, block.count * job_.from_size);
    block.src = padded;
  }
  convert(converted_.data(), block, false);
  return converted_.data();
}

void RunConverter::convert(char* out, Span block, bool streaming) {
  coefficients_.point_at(block.index, block.count, parameters_);
  const Steps& steps = job_.steps;
  const int64_t count = std::max(block.count, step_values) * steps.values_per_element;
  StepRun run{nullptr, block.src, count, block.prefetch_by, false};
  for (size_t index = 0; index + 1 < steps.list.size(); ++index) {
    run.out = between_steps_[index % 2].data();
    steps.list[index](run, parameters_);
    run.in = run.out;
    run.prefetch_by = 0;
  }
  run.out = out;
  run.streaming = streaming;
  steps.list.back()(run, parameters_);
}

}  // namespace usm::hostcopy

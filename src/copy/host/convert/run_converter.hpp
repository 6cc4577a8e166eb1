// Converts runs of source elements and stores them, a block in the L1 cache at a time.
#pragma once

#include "copy/host/convert/coefficient_order.hpp"
#include "copy/host/convert/element_runs.hpp"
#include "copy/host/convert/float_modes.hpp"

namespace usm::hostcopy {

// What the threads of one conversion share. Elements are numbered in the order of the plan's axes.
struct ConversionJob {
  // The plan is simplified, and `caller_dst` is the caller's element zero.
  ConversionJob(const ConversionPlan& plan, const Conversion& conversion, char* caller_dst,
                const CellCopy& resources);

  char* dst;
  int64_t to_size;
  int64_t from_size;
  const VectorKernels* kernels;
  bool streaming;
  ElementRuns dst_runs;
  CoefficientOrder coefficients;
  Steps steps;
  int64_t block;  // elements
};

// For one thread, whose floating-point modes are the default ones while this lives.
class RunConverter {
 public:
  static constexpr int64_t buffer_bytes = 4096;

  // Runs that follow one another in the destination should come in the same slot.
  RunConverter(const ConversionJob& job, int64_t slots);

  // `src` holds `count` elements side by side, from `index` on. It is prefetched that many bytes
  // on, unless that is 0.
  void write(int64_t slot, int64_t index, const char* src, int64_t count, int64_t prefetch_by);

 private:
  using Buffer = std::array<char, buffer_bytes>;

  // These take the next `count` elements of the run that is being written.
  void write_adjacent(char* dst, int64_t count);
  void write_through_buffer(char* dst, int64_t count);
  void convert_blocks(char* out, int64_t count, bool streaming);
  const char* convert_to_buffer(int64_t count);
  void convert(char* out, const char* in, int64_t count, bool streaming);

  const ConversionJob& job_;
  int64_t slot_ = 0;
  int64_t index_ = 0;
  const char* src_ = nullptr;
  int64_t prefetch_by_ = 0;
  DefaultFloatModes modes_;
  RunWriter writer_;
  rules::Parameters parameters_;
  CoefficientReader coefficients_;
  alignas(line_bytes) std::array<Buffer, 2> between_steps_;
  alignas(line_bytes) Buffer converted_;
};

}  // namespace usm::hostcopy

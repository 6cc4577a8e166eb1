#include "copy/staging/device_steps.hpp"

#include <algorithm>
#include <tuple>

namespace usm {
namespace {

DeviceStep step_of_box(const Box& box, Side device_side) {
  const bool uploads = device_side == &Axis::dst_stride;
  const auto& [device, packing] = box.on(device_side);
  const bool converts = box.move->is_converted_by(uploads ? Converter::sink : Converter::source);
  // A download may hold the source's repeats once.
  return {without_repeats(with_packed({box.shape.axes, box.move->element_on_host(device_side)},
                                      other_side(device_side), packing),
                          &Axis::dst_stride),
          device,
          box.start + packing.offset,
          converts ? &box.move->converting->conversion : nullptr,
          box.walk,
          box.start,
          box.start + packing.bytes,
          box.move->rows_on(device_side),
          box.move->chain.get()};
}

bool converts_alike(const DeviceStep& one, const DeviceStep& other) {
  if (!one.conversion || !other.conversion) return one.conversion == other.conversion;
  const auto fields = [](const DeviceStep& step) {
    const Conversion& conversion = *step.conversion;
    return std::tie(conversion.to, conversion.from, conversion.saturate, conversion.coefficients,
                    step.walk.axis, step.walk.first, step.walk.step);
  };
  return fields(one) == fields(other);
}

bool differ_only_in_place(const DeviceStep& one, const DeviceStep& other) {
  const auto is_same = [](const Axis& a, const Axis& b) {
    return a.extent == b.extent && a.dst_stride == b.dst_stride && a.src_stride == b.src_stride;
  };
  return !one.rows && !one.chain && !other.chain && one.device.base == other.device.base &&
         one.device.kind == other.device.kind && one.shape.itemsize == other.shape.itemsize &&
         std::ranges::equal(one.shape.axes, other.shape.axes, is_same) &&
         converts_alike(one, other);
}

// On the device, and in the buffer.
std::pair<int64_t, int64_t> pace_between(const DeviceStep& one, const DeviceStep& next) {
  return {static_cast<int64_t>(next.device.offset - one.device.offset), next.staged - one.staged};
}

}  // namespace

void DeviceStep::for_each_run(RunChain::Visit visit) const {
  const auto begin = static_cast<int64_t>(device.offset);
  chain->for_each_device_run(begin, begin + end - start, [&](RunChain::Link run) {
    run.start += start - begin;
    visit(run);
  });
}

size_t count_of_copies(std::span<const DeviceStep> steps) {
  size_t count = 0;
  for (const DeviceStep& step : steps) {
    step.chain ? step.for_each_run([&](const RunChain::Link&) { ++count; }) : void(++count);
  }
  return count;
}

std::vector<DeviceStep> device_steps(const Load& load, Side device_side) {
  std::vector<DeviceStep> steps;
  steps.reserve(load.boxes.size());
  for (const Box& box : load.boxes) steps.push_back(step_of_box(box, device_side));
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < steps.size(); first = end) {
    const auto pace = [&](size_t index) { return pace_between(steps[index - 1], steps[index]); };
    end = first + 1;
    while (end < steps.size() && differ_only_in_place(steps[first], steps[end]) &&
           pace(end) == pace(first + 1)) {
      ++end;
    }
    // A short row of boxes costs less in a table than in a launch of its own.
    if (end - first == 1 || steps[end - 1].end - steps[first].start < load.bytes / 4) {
      for (size_t index = first; index < end; ++index) steps[kept++] = steps[index];
      continue;
    }
    Axis across{static_cast<int64_t>(end - first), 0, 0};
    std::tie(across.*device_side, across.*other_side(device_side)) = pace(first + 1);
    steps[first].shape.axes.push_back(across);
    steps[first].end = steps[end - 1].end;
    steps[kept++] = steps[first];
  }
  steps.erase(steps.begin() + static_cast<ptrdiff_t>(kept), steps.end());
  return steps;
}

}  // namespace usm

// The shortest way for a small copy within ordinary memory.
#include <memory>

#include "copy/copy.hpp"
#include "copy/host/host_copy.hpp"
#include "copy/overlap.hpp"
#include "copy/profile_hook.hpp"
#include "copy/staging/chunks.hpp"
#include "device/discovery.hpp"
#include "memory/records/registry.hpp"

namespace usm {
namespace {

// Within these, no product or sum of extents and strides overflows.
constexpr int64_t most_bytes_at_once = int64_t{64} << 10;
constexpr int64_t longest_stride_at_once = int64_t{1} << 40;

bool try_list_axes(const StridedPointer& dst, const StridedPointer& src, CopyShape& shape) {
  if (src.shape.size() > dst.shape.size()) return false;
  const size_t added = dst.shape.size() - src.shape.size();
  const auto is_short = [](int64_t stride) {
    return -longest_stride_at_once < stride && stride < longest_stride_at_once;
  };
  int64_t bytes = shape.itemsize;
  for (size_t index = 0; index < dst.shape.size(); ++index) {
    const bool repeats = index < added || src.shape[index - added] == 1;
    const Axis axis{dst.shape[index], dst.strides[index], repeats ? 0 : src.strides[index - added]};
    if (!repeats && src.shape[index - added] != axis.extent) return false;
    if (axis.extent < 1 || axis.extent > most_bytes_at_once) return false;
    bytes *= axis.extent;
    if (bytes > most_bytes_at_once || !is_short(axis.dst_stride) || !is_short(axis.src_stride)) {
      return false;
    }
    shape.axes.push_back(axis);
  }
  return true;
}

// Such a destination does not overlap itself.
bool has_nested_destination(const CopyPlan& plan) {
  int64_t reach = plan.element;
  for (size_t index = plan.axes.size(); index-- > 0;) {
    const Axis& axis = plan.axes[index];
    if (axis.dst_stride < reach) return false;
    reach += axis.dst_stride * (axis.extent - 1);
  }
  return true;
}

void copy_through_heap(const Item& item) {
  const Packing packing = pack_like(item.shape, &Axis::dst_stride, true);
  const auto aside = std::make_unique_for_overwrite<char[]>(packing.bytes);
  char* zero = aside.get() + packing.offset;
  const Item saving{End::borrowed(zero, item.dst.dtype), item.src,
                    with_packed(item.shape, &Axis::dst_stride, packing)};
  host_copy(plan_plain_copy(saving), zero, item.src.address.pointer);
  host_copy(plan_copy(with_packed(item.shape, &Axis::src_stride, packing)),
            item.dst.address.pointer, zero);
}

}  // namespace

bool try_copy_at_once(const StridedPointer& dst, const StridedPointer& src) {
  if (dst.dtype.scalar != src.dtype.scalar || trace::is_recording()) return false;
  Item item{End::borrowed(dst.element_zero, dst.dtype),
            End::borrowed(src.element_zero, src.dtype),
            {{}, dst.dtype.itemsize()}};
  if (!try_list_axes(dst, src, item.shape)) return false;
  // Queued work may be using our own memory, and the host's queue may be using any.
  const Queue& queue = default_queue_of(host_device());
  if (!queue.is_idle() || queue.is_shared() || find_range(dst.element_zero).in_range ||
      find_range(src.element_zero).in_range) {
    return false;
  }
  const CopyPlan plan = plan_plain_copy(item);
  if (!has_nested_destination(plan)) return false;
  if (may_overlap({{&item, 1}, {}})) {
    copy_through_heap(item);
  } else {
    host_copy(plan, dst.element_zero, src.element_zero);
  }
  return true;
}

}  // namespace usm

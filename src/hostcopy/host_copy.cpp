#include "hostcopy/host_copy.hpp"

#include <cstring>

namespace usm {
namespace {

void copy_axes(const CopyPlan& plan, size_t level, char* dst, const char* src) {
  if (level == plan.axes.size()) {
    std::memcpy(dst, src, plan.element);
    return;
  }
  const Axis& axis = plan.axes[level];
  if (axis.dst_stride == plan.element && axis.src_stride == plan.element) {
    std::memcpy(dst, src, axis.extent * plan.element);
    return;
  }
  for (int64_t i = 0; i < axis.extent; ++i) {
    copy_axes(plan, level + 1, dst + i * axis.dst_stride, src + i * axis.src_stride);
  }
}

}  // namespace

void host_copy(const CopyPlan& plan, void* dst, const void* src, HostCopyOptions) {
  if (plan.method == CopyMethod::nothing) return;
  copy_axes(plan, 0, static_cast<char*>(dst) + plan.dst_offset,
            static_cast<const char*>(src) + plan.src_offset);
}

void host_copy_bytes(void* dst, const void* src, size_t size, HostCopyOptions) {
  if (size != 0) std::memcpy(dst, src, size);
}

void host_fill_bytes(void* dst, uint8_t value, size_t size, HostCopyOptions) {
  if (size != 0) std::memset(dst, value, size);
}

const char* host_copy_isa() { return "portable"; }

}  // namespace usm

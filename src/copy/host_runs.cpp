#include "copy/host_runs.hpp"

#include <optional>

#include "base/blocking.hpp"
#include "copy/execution.hpp"
#include "copy/host/sharing_out.hpp"
#include "copy/overlap_many.hpp"
#include "device/discovery.hpp"
#include "memory/import.hpp"
#include "memory/records/profile_hooks.hpp"

namespace usm {
namespace {

bool has_no_work(const Queue& queue) { return queue.is_idle() && !queue.is_shared(); }

bool is_settled_on_host(const HostRuns::Start& start) {
  // Another library's array may view memory of ours.
  if (!start.memory) {
    const Ref<Allocation> ours = find_allocation(start.pointer);
    return !ours || !ours->may_be_pending();
  }
  const Allocation& allocation = *start.memory->allocation;
  return start.pointer && allocation.device().traits().runs_on_host &&
         !allocation.may_be_pending() && has_no_work(*start.memory->queue);
}

}  // namespace

bool HostRuns::try_add(Start dst, Start src, int64_t bytes) {
  if (bytes >= least_blocking_bytes || !is_settled_on_host(dst) || !is_settled_on_host(src)) {
    return false;
  }
  if (runs_.empty()) runs_.reserve(expected_);
  if (bytes != 0) runs_.push_back({dst.pointer, src.pointer, bytes});
  return true;
}

bool HostRuns::try_copy() {
  if (trace::is_recording() || !has_no_work(default_queue_of(host_device()))) return false;
  std::vector<EndRange> ranges;
  ranges.reserve(2 * runs_.size());
  int64_t total = 0;
  for (const Run& run : runs_) {
    for (const char* start : {static_cast<const char*>(run.dst), run.src}) {
      const auto begin = reinterpret_cast<uintptr_t>(start);
      ranges.push_back({begin, begin + run.bytes, ranges.size()});
    }
    total += run.bytes;
  }
  if (!are_destinations_alone(ranges)) return false;
  std::optional<Blocking> blocking;
  if (total >= least_blocking_bytes) blocking.emplace();
  share_among_threads(
      runs_.size(), [&](size_t index) { return runs_[index].bytes; },
      [&](size_t index, HostCopyOptions options) {
        host_copy_bytes(runs_[index].dst, runs_[index].src, runs_[index].bytes, options);
      });
  return true;
}

}  // namespace usm

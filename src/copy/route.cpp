#include "copy/route.hpp"

#include <algorithm>

namespace usm {
namespace {

// A driver moves less pageable memory than this as fast as our threads could start. Work that is
// not waited for must first be handed to a thread of its own.
constexpr int64_t least_waited_staged_bytes = int64_t{640} << 10;
constexpr int64_t least_queued_staged_bytes = int64_t{1} << 20;
// Without kernels, shorter rows than this move faster through the host.
constexpr int64_t least_pitched_row_bytes = 256;
// A kernel waits for the link once for each row of a pinned table, so threads gather short rows
// faster.
constexpr int64_t least_pinned_row_bytes = 1024;
// A driver call takes about as long as the link needs for this.
constexpr int64_t least_unpacked_bytes = int64_t{256} << 10;
// Fewer small items than this are as quick with a driver call for each.
constexpr int64_t fewest_gathered_items = 4;

bool is_pageable(const EndFacts& end) {
  return end.kind == EndKind::host && end.reach == Reach::outside;
}

// All that a driver's own copy can do.
bool is_plain_run(const ItemFacts& item) {
  return item.method == CopyMethod::run && !item.converts && !item.is_indexed;
}

bool can_kernel_read_source(const ItemFacts& item) {
  return item.src.reach == Reach::device || (item.is_indexed && item.src.reach == Reach::pinned &&
                                             item.row_bytes >= least_pinned_row_bytes);
}

bool is_between_host_ends(const ItemFacts& item) {
  return item.dst.kind == EndKind::host && item.src.kind == EndKind::host;
}

bool has_file_end(const ItemFacts& item) {
  return item.dst.kind == EndKind::file || item.src.kind == EndKind::file;
}

Engine engine_for_file(const ItemFacts& item) {
  const EndFacts& other = item.dst.kind == EndKind::file ? item.src : item.dst;
  return other.kind == EndKind::file || other.host_can_touch ? Engine::host_file : Engine::staging;
}

// On a processor behind a driver too, our threads begin sooner and copy faster than the driver's.
bool is_done_at_once_by_host(const ItemFacts& item, bool wait) {
  return wait && item.dst.host_can_touch && item.src.host_can_touch;
}

bool crosses_link_pageable(const ItemFacts& item) {
  return (is_pageable(item.dst) && item.src.kind == EndKind::device) ||
         (is_pageable(item.src) && item.dst.kind == EndKind::device);
}

// Small items share buffers, so it is their sum that decides.
bool is_staging_worthwhile(std::span<const ItemFacts> items, const QueueFacts& queue, bool wait) {
  int64_t bytes = 0;
  for (const ItemFacts& item : items) bytes += crosses_link_pageable(item) ? item.bytes : 0;
  return queue.wants_staging &&
         bytes >= (wait ? least_waited_staged_bytes : least_queued_staged_bytes);
}

bool is_within_kernels_reach(const ItemFacts& item, bool wait) {
  return item.bytes != 0 && !is_between_host_ends(item) && !is_done_at_once_by_host(item, wait) &&
         item.dst.reach == Reach::device && can_kernel_read_source(item);
}

template <class Test>
bool holds_for_several(std::span<const ItemFacts> items, const Test& test) {
  int64_t found = 0;
  return std::ssize(items) >= fewest_gathered_items &&
         std::ranges::any_of(items, [&](const ItemFacts& item) {
           return test(item) && ++found == fewest_gathered_items;
         });
}

// What the items of a request make worthwhile together.
struct SharedWays {
  bool stages_pageable;
  bool packs_small;
  bool has_tables;
};

Engine choose_engine(const ItemFacts& item, const QueueFacts& queue, bool wait, SharedWays ways) {
  if (item.bytes == 0) return Engine::none;
  if (item.src.kind == EndKind::constant) {
    return wait && item.dst.kind == EndKind::host ? Engine::host_fill : Engine::driver_fill;
  }
  if (has_file_end(item)) return engine_for_file(item);
  if (is_done_at_once_by_host(item, wait)) return Engine::host_copy;
  const bool is_run = is_plain_run(item);
  if (is_between_host_ends(item)) {
    return is_run && queue.runs_on_host ? Engine::driver_copy : Engine::host_copy;
  }
  if (ways.packs_small && could_be_packed(item, wait)) return Engine::staging;
  if (ways.has_tables && is_run && is_within_kernels_reach(item, wait)) return Engine::kernel;
  const auto driver_takes = [&](const EndFacts& end) {
    return end.reach >= Reach::pinned || (is_pageable(end) && !ways.stages_pageable);
  };
  if (is_run && driver_takes(item.dst) && driver_takes(item.src)) return Engine::driver_copy;
  if (!could_use_kernel(item, wait)) return Engine::staging;
  if (item.converts) return item.has_conversion_kernel ? Engine::kernel : Engine::staging;
  if (queue.has_kernels) return Engine::kernel;
  const bool has_long_rows = item.method == CopyMethod::rows &&
                             item.row_bytes >= least_pitched_row_bytes &&
                             item.src.kind == EndKind::device;
  return has_long_rows ? Engine::driver_rows : Engine::staging;
}

}  // namespace

bool could_use_kernel(const ItemFacts& item, bool wait) {
  return !is_plain_run(item) && is_within_kernels_reach(item, wait);
}

bool could_use_tables(std::span<const ItemFacts> items, bool wait) {
  return holds_for_several(items,
                           [&](const auto& one) { return is_within_kernels_reach(one, wait); });
}

// Pinned memory that is not waited for stays with the driver, which needs no host thread.
bool could_be_packed(const ItemFacts& item, bool wait) {
  const bool crosses = (item.dst.kind == EndKind::host && item.src.kind == EndKind::device) ||
                       (item.dst.kind == EndKind::device && item.src.kind == EndKind::host);
  return crosses && item.bytes != 0 && item.bytes < least_unpacked_bytes &&
         (wait || crosses_link_pageable(item));
}

bool packs_small_items(std::span<const ItemFacts> items, bool wait) {
  return holds_for_several(items, [&](const auto& one) { return could_be_packed(one, wait); });
}

Route choose_route(std::span<const ItemFacts> items, const QueueFacts& queue, bool wait) {
  const SharedWays ways{is_staging_worthwhile(items, queue, wait),
                        queue.wants_staging && packs_small_items(items, wait),
                        queue.has_kernels && could_use_tables(items, wait)};
  Route route;
  bool has_threads = false;
  bool driver_has_pageable = false;
  bool has_file = false;
  for (const ItemFacts& item : items) {
    const Engine engine = choose_engine(item, queue, wait, ways);
    route.engines.push_back(engine);
    has_file |= has_file_end(item);
    has_threads |= uses_host_threads(engine);
    driver_has_pageable |= engine == Engine::driver_copy && crosses_link_pageable(item);
  }
  // What another library submits to a shared queue could overtake threads that work on its behalf.
  // A file's errors must reach the caller, who may also close it as soon as the call returns.
  route.blocks_host = wait || has_file || driver_has_pageable ||
                      (has_threads && queue.is_shared && !queue.runs_on_host);
  route.can_be_captured = !route.blocks_host && !has_threads && !queue.runs_on_host;
  return route;
}

}  // namespace usm

// Chooses how each item of a request travels. Pure: it sees facts about devices, and no device.
#pragma once

#include "copy/end_kind.hpp"
#include "layout/plan.hpp"

namespace usm {

// How an end stands to the queue that runs the request.
enum class Reach : uint8_t {
  outside,      // pageable memory, or memory of another context
  part_pinned,  // host memory that begins in another library's pinned range, and leaves it
  pinned,       // host memory that another library has pinned, or a table that kernels can read
  context,      // of the queue's context: its host memory, or that of another of its devices
  device,       // on the queue's own device
};

struct EndFacts {
  EndKind kind;
  Reach reach;
  bool host_can_touch;  // true of every host end, and of a processor's memory behind a driver
};

struct ItemFacts {
  EndFacts dst;
  EndFacts src;
  CopyMethod method;
  int64_t bytes;
  int64_t row_bytes;  // for CopyMethod::rows
  bool converts = false;
  // The queue's device gives the exact bits. Needed only where could_use_kernel() holds.
  bool has_conversion_kernel = false;
  // An end has row indices. For a pinned table, `row_bytes` is what lies together there.
  bool is_indexed = false;
};

struct QueueFacts {
  bool runs_on_host;
  bool wants_staging;
  bool is_shared;    // other libraries submit to it too
  bool has_kernels;  // asked only where kernels or tables could be used: that loads a compiler
};

enum class Engine : uint8_t {
  none,       // no elements
  host_copy,  // host threads, from end to end
  host_fill,
  host_file,    // host threads, between a file and what they can touch, or another file
  staging,      // host threads, through buffers beside the device
  driver_copy,  // the back end's own operations, on the queue
  driver_fill,
  driver_rows,
  kernel,  // a copy kernel, on the queue
};

inline bool uses_host_threads(Engine engine) {
  return engine == Engine::host_copy || engine == Engine::host_fill ||
         engine == Engine::host_file || engine == Engine::staging;
}

struct Route {
  SmallVector<Engine, 8> engines;  // one for each item
  // The call may not return before the work is done, though it was not asked to wait.
  bool blocks_host = false;
  // All the work is the queue's, on memory that stays in place, so a graph could replay it.
  bool can_be_captured = false;
};

bool could_use_kernel(const ItemFacts& item, bool wait);
// So many items stay on the device that a few launches should serve them all, runs included.
bool could_use_tables(std::span<const ItemFacts> items, bool wait);
// If both hold, and the queue wants staging, the item shares a buffer with others.
bool could_be_packed(const ItemFacts& item, bool wait);
bool packs_small_items(std::span<const ItemFacts> items, bool wait);
Route choose_route(std::span<const ItemFacts> items, const QueueFacts& queue, bool wait);

}  // namespace usm

#include "transfer/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>

#include "base/blocking.hpp"
#include "base/cpu_cache.hpp"
#include "base/prefault.hpp"
#include "base/workers.hpp"
#include "hostcopy/host_copy.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

// How much is copied between two looks for Ctrl-C, and between two turns at the staging lock.
constexpr int64_t round_bytes = int64_t{1} << 30;
// Smaller chunks spend more time in driver calls than in moving.
constexpr int64_t least_chunk_bytes = int64_t{512} << 10;
constexpr int64_t chunks_per_lane = 3;
// Below this, the host changes a layout sooner than a kernel can be found and started.
constexpr int64_t least_device_relay_bytes = int64_t{256} << 10;
constexpr int64_t least_streaming_bytes = int64_t{8} << 20;
// From here, an upload reuses its buffers often enough to repay bringing them into the cache.
constexpr int64_t least_cached_upload_bytes = int64_t{250} << 20;

void copy_on_host(const CopyPlan& plan, char* dst, const char* src) {
  if (plan.nbytes() <= 2 * round_bytes) {
    host_copy(plan, dst, src);
    return;
  }
  const Chunks chunks(plan, &Axis::dst_stride, round_bytes);
  for (int64_t index = 0; index < chunks.count(); ++index) {
    const Chunk chunk = chunks[index];
    host_copy(plan_copy(chunk.shape), dst + chunk.dst_offset, src + chunk.src_offset);
    check_interrupt();
  }
}

// Zero if the destination has gaps.
int64_t dense_destination_bytes(const CopyShape& shape) {
  const int64_t bytes = count_of(shape.axes) * shape.itemsize;
  const Extent reach = reach_of(shape.axes, &Axis::dst_stride, shape.itemsize);
  return reach.begin == 0 && reach.end == bytes ? bytes : 0;
}

class Pipeline {
 public:
  Pipeline(const CopyPlan& plan, const PipeEnd& dst, const PipeEnd& src)
      : dst_(dst),
        src_(src),
        dst_relays_(relays(plan, dst)),
        src_relays_(!dst_relays_ && relays(plan, src)),
        lanes_(std::min(thread_count(), max_lanes)),
        chunk_bytes_(std::clamp(plan.nbytes() / (lanes_ * chunks_per_lane), least_chunk_bytes,
                                lane_buffer_bytes)),
        chunks_(plan, lead_side(), chunk_bytes_, dst_relays_),
        stores_(is_upload(dst) || plan.nbytes() >= least_streaming_bytes ? Stores::streaming
                                                                         : Stores::cached),
        bytes_per_chunk_(plan.nbytes() / std::max<int64_t>(chunks_.count(), 1)),
        dense_dst_(dense_destination(plan, dst)) {}

  void run() {
    for (int64_t first = 0; first < chunks_.count(); first = end_) {
      if (first != 0) check_interrupt();
      end_ = std::min(chunks_.count(), first + round_bytes / chunk_bytes_ * 5 / 4);
      next_ = first;
      run_round(static_cast<int>(std::min<int64_t>(lanes_, end_ - first)));
    }
  }

 private:
  struct Piece {
    Chunk chunk;
    Packing src_packing;
  };

  // A discrete device changes a layout far faster than its link can carry the bytes.
  static bool relays(const CopyPlan& plan, const PipeEnd& end) {
    return end.staging && plan.method != CopyMethod::run &&
           plan.nbytes() >= least_device_relay_bytes &&
           end.staging->device.traits().wants_staging && end.staging->has_kernels();
  }

  static bool is_upload(const PipeEnd& dst) {
    return dst.staging && dst.staging->device.traits().wants_staging;
  }

  // Only whole buffers are large enough to leave a core's own cache, where a device reads slowly.
  bool may_stay_in_shared_cache(int64_t nbytes) const {
    return is_upload(dst_) && !src_.staging && nbytes >= least_cached_upload_bytes &&
           shared_cache_bytes() >= lane_buffer_bytes * 2 * lanes_;
  }

  // Empty unless the destination is host memory without gaps.
  static std::span<char> dense_destination(const CopyPlan& plan, const PipeEnd& dst) {
    if (dst.staging) return {};
    return {static_cast<char*>(dst.address.pointer) + plan.dst_offset,
            static_cast<size_t>(dense_destination_bytes({plan.axes, plan.element}))};
  }

  void prefault_destination(const CopyShape& shape, char* to) const {
    const int64_t bytes = dense_destination_bytes(shape);
    if (bytes < least_chunk_bytes / 2) return;
    const std::span<char> part(to, bytes);
    prefault_part(dense_dst_.empty() ? part : dense_dst_, part);
  }

  // A side's staging holds the chunk in that side's own order, unless its device does the
  // re-laying.
  Side dst_order() const { return dst_relays_ ? &Axis::src_stride : &Axis::dst_stride; }
  Side src_order() const { return src_relays_ ? &Axis::dst_stride : &Axis::src_stride; }
  Side lead_side() const { return dst_.staging && !src_relays_ ? dst_order() : src_order(); }

  void run_round(int lanes) {
    // In address order, so that two copies in opposite directions cannot hold one lock each.
    const auto [low, high] = std::minmax(dst_.staging, src_.staging, std::less<>());
    std::unique_lock<LongLock> low_guard;
    if (low && low != high) low_guard = std::unique_lock(low->lock);
    const std::lock_guard high_guard(high->lock);
    const Uninterruptible holding_locks;
    const int64_t bytes = (end_ - next_) * bytes_per_chunk_;
    StoreChoice* choice = may_stay_in_shared_cache(bytes) ? &dst_.staging->upload_stores : nullptr;
    if (choice) stores_ = choice->next();
    const auto start = std::chrono::steady_clock::now();
    run_parallel(lanes, [this](int lane) { run_lane(lane); });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (choice) choice->record(static_cast<double>(bytes) / time.count());
  }

  void run_lane(int index) {
    Lane* up = nullptr;
    Lane* down = nullptr;
    const auto finish = [&] {
      if (down) down->finish();
      if (up) up->finish();
    };
    try {
      if (dst_.staging) up = &dst_.staging->lane(index);
      if (src_.staging) down = &src_.staging->lane(index);
      if (up == down) {
        run_shared_lane(*up);
      } else {
        run_lanes(up, down);
      }
      finish();
    } catch (const std::exception&) {
      next_ = end_;
      // Nothing may stay queued on memory that the caller is about to get back.
      for (Lane* lane : {down, up}) {
        try {
          if (lane) lane->finish();
        } catch (const Error&) {
          continue;  // The first error is the one to report.
        }
      }
      throw;
    }
  }

  void run_lanes(Lane* up, Lane* down) {
    std::optional<Piece> current = fetch(down, 0);
    for (int buffer = 0; current; buffer ^= 1) {
      // Only a download is worth claiming early: it runs while this thread copies.
      const std::optional<Piece> ahead = down ? fetch(down, buffer ^ 1) : std::nullopt;
      deliver(*current, down, buffer, up, buffer);
      current = down ? ahead : fetch(nullptr, 0);
    }
  }

  // Both sides are on one device, so each has one of the lane's buffers.
  void run_shared_lane(Lane& lane) {
    while (const std::optional<Piece> piece = fetch(&lane, 0)) deliver(*piece, &lane, 0, &lane, 1);
  }

  std::optional<Piece> fetch(Lane* down, int buffer) {
    const int64_t index = next_.fetch_add(1, std::memory_order_relaxed);
    if (index >= end_) return std::nullopt;
    Piece piece{chunks_[index], {}};
    if (down) {
      const Chunk& chunk = piece.chunk;
      piece.src_packing = pack_like(chunk.shape, src_order(), false);
      down->claim(buffer, piece.src_packing.bytes);
      down->download(buffer, chunk.shape, piece.src_packing,
                     be::advance(src_.address, chunk.src_offset));
    }
    return piece;
  }

  void deliver(const Piece& piece, Lane* down, int down_buffer, Lane* up, int up_buffer) {
    const Chunk& chunk = piece.chunk;
    CopyShape on_host = chunk.shape;
    char* to = up ? nullptr : static_cast<char*>(dst_.address.pointer) + chunk.dst_offset;
    if (to) prefault_destination(chunk.shape, to);  // while the download is under way
    const char* from = nullptr;
    if (down) {
      on_host = with_packed(on_host, &Axis::src_stride, piece.src_packing);
      from = down->host_buffer(down_buffer) + piece.src_packing.offset;
    } else {
      from = static_cast<const char*>(src_.address.pointer) + chunk.src_offset;
    }
    if (!up) {
      host_copy(plan_copy(on_host), to, from, {1, stores_});
      return;
    }
    const Packing packing = pack_like(chunk.shape, dst_order(), !dst_relays_);
    on_host = with_packed(on_host, &Axis::dst_stride, packing);
    for (Axis& axis : on_host.axes) {
      if (axis.dst_stride == 0) axis.extent = 1;
    }
    up->claim(up_buffer, packing.bytes);
    host_copy(plan_copy(on_host), up->host_buffer(up_buffer) + packing.offset, from, {1, stores_});
    up->upload(up_buffer, chunk.shape, packing, be::advance(dst_.address, chunk.dst_offset));
  }

  const PipeEnd dst_;
  const PipeEnd src_;
  const bool dst_relays_;
  const bool src_relays_;
  const int lanes_;
  const int64_t chunk_bytes_;
  const Chunks chunks_;
  Stores stores_;
  const int64_t bytes_per_chunk_;
  const std::span<char> dense_dst_;
  std::atomic<int64_t> next_{0};
  int64_t end_ = 0;
};

}  // namespace

void pipe_copy(const CopyPlan& plan, const PipeEnd& dst, const PipeEnd& src) {
  if (dst.staging || src.staging) {
    Pipeline(plan, dst, src).run();
  } else {
    copy_on_host(plan, static_cast<char*>(dst.address.pointer),
                 static_cast<const char*>(src.address.pointer));
  }
}

}  // namespace usm

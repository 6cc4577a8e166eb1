#include "copy/host/sharing_out.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/blocking.hpp"
#include "base/workers.hpp"

namespace usm {
namespace {

// Neighbours go to one thread, since their destinations may share cache lines and pages.
// The columns of a matrix share every line, so a large batch has larger handfuls.
constexpr int64_t least_handful_bytes = 128 << 10;
constexpr int64_t most_handful_bytes = 1 << 20;
constexpr int64_t handfuls_per_thread = 8;
// Starting a copy takes about as long as moving this much.
constexpr int64_t bytes_for_start = 256;
constexpr int64_t least_shared_bytes_per_thread = 512 << 10;
constexpr int64_t most_sharing_threads = 16;
constexpr int64_t least_streamed_batch_bytes = 8 << 20;
constexpr int64_t uninterrupted_batch_bytes = int64_t{1} << 30;

// Consecutive copies that one thread takes at a time.
struct Handful {
  size_t first;
  size_t end;
};

}  // namespace

void share_among_threads(size_t count, FunctionRef<int64_t(size_t)> bytes_of,
                         FunctionRef<void(size_t, HostCopyOptions)> copy) {
  int64_t total = 0;
  for (size_t index = 0; index < count; ++index) total += bytes_of(index);
  const int64_t threads = std::min<int64_t>(thread_count(), most_sharing_threads);
  // One that is larger would keep its thread busy long after the others had finished.
  const int64_t most_shared =
      std::clamp(total / (2 * threads), 2 * least_shared_bytes_per_thread, int64_t{16} << 20);
  const int64_t handful_bytes =
      std::clamp(total / (handfuls_per_thread * threads), least_handful_bytes, most_handful_bytes);
  const Stores stores = total >= least_streamed_batch_bytes ? Stores::streaming : Stores::by_size;

  std::vector<Handful> handfuls;
  int64_t waiting = 0;
  const auto run_handfuls = [&] {
    std::atomic<size_t> next{0};
    const int64_t width = std::clamp<int64_t>(waiting / least_shared_bytes_per_thread, 1, threads);
    run_parallel(static_cast<int>(width), [&](int) {
      for (size_t taken = next++; taken < handfuls.size(); taken = next++) {
        const auto [first, end] = handfuls[taken];
        for (size_t index = first; index < end; ++index) copy(index, {1, stores});
      }
    });
    handfuls.clear();
    waiting = 0;
  };

  int64_t in_last = 0;
  int64_t since_look = 0;
  for (size_t index = 0; index < count; ++index) {
    const int64_t bytes = bytes_of(index);
    if (bytes > most_shared) {
      copy(index, {0, stores});
    } else {
      if (handfuls.empty() || handfuls.back().end != index || in_last >= handful_bytes) {
        handfuls.push_back({index, index});
        in_last = 0;
      }
      ++handfuls.back().end;
      in_last += bytes + bytes_for_start;
      waiting += bytes + bytes_for_start;
    }
    since_look += bytes;
    if (since_look < uninterrupted_batch_bytes) continue;
    run_handfuls();
    check_interrupt();
    since_look = 0;
  }
  run_handfuls();
}

}  // namespace usm

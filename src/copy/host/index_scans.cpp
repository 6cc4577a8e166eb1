#include "copy/host/index_scans.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <span>
#include <vector>

#include "base/blocking.hpp"
#include "base/workers.hpp"
#include "layout/axes.hpp"
#include "layout/indexing.hpp"

namespace usm {
namespace {

// A thread's share, and the least for which other Python threads are let run.
constexpr int64_t indices_in_block = 32 << 10;
constexpr int64_t most_scanning_threads = 16;
// Up to so many rows for each index, a bit for each row takes no more room than a hash table.
constexpr int64_t most_rows_per_index = 256;

// Without a branch or a comparison, so that every instruction set has a vector loop for it. One of
// the two terms is negative just if the index is outside.
template <class Index>
bool has_index_outside(std::span<const Index> indices, int64_t extent) {
  const auto rows = static_cast<uint64_t>(extent);
  const uint64_t below = std::is_signed_v<Index> ? rows : 0;
  uint64_t signs = 0;
  for (const Index index : indices) {
    const auto wide = static_cast<uint64_t>(index);  // NOLINT(bugprone-signed-char-misuse)
    signs |= (wide + below) | (rows - 1 - wide);
  }
  return signs >> 63 != 0;
}

template <class Index>
bool has_index_outside_on_threads(std::span<const Index> indices, int64_t extent) {
  const int64_t count = std::ssize(indices);
  if (count <= 2 * indices_in_block) return has_index_outside(indices, extent);
  const Blocking blocking;
  std::atomic<int64_t> next{0};
  std::atomic<bool> found{false};
  const int64_t threads =
      std::min<int64_t>({count / indices_in_block / 2, most_scanning_threads, thread_count()});
  run_parallel(static_cast<int>(threads), [&](int) {
    for (int64_t first = 0; (first = next.fetch_add(indices_in_block)) < count;) {
      const auto block = indices.subspan(first, std::min(indices_in_block, count - first));
      if (has_index_outside(block, extent)) found = true;
    }
  });
  return found;
}

class RowBits {
 public:
  explicit RowBits(int64_t extent) : words_(divide_up(extent, 64)) {}

  // False if the row was there already.
  bool insert(uint64_t row) {
    uint64_t& word = words_[row / 64];
    const uint64_t before = word;
    word |= uint64_t{1} << row % 64;
    return word != before;
  }

 private:
  std::vector<uint64_t> words_;
};

// At most half full, with linear probing.
class RowHashes {
 public:
  explicit RowHashes(int64_t count)
      : slots_(std::bit_ceil(static_cast<uint64_t>(2 * count)), empty) {}

  bool insert(uint64_t row) {
    // Evenly spaced rows are common, and one multiplication leaves some spacings in clusters.
    uint64_t hash = row * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    for (hash >>= 64 - std::countr_zero(slots_.size());; ++hash) {
      uint64_t& slot = slots_[hash & (slots_.size() - 1)];
      if (slot == row) return false;
      if (slot != empty) continue;
      slot = row;
      return true;
    }
  }

 private:
  static constexpr uint64_t empty = UINT64_MAX;
  std::vector<uint64_t> slots_;
};

template <class Index, class RowSet>
void mark_from_the_end(std::span<const Index> indices, int64_t extent, RowSet seen,
                       FunctionRef<int64_t*()> make_room) {
  int64_t* marked = nullptr;
  for (size_t position = indices.size(); position-- > 0;) {
    const uint64_t row = row_named_by(indices[position], extent);
    if (row >= static_cast<uint64_t>(extent) || seen.insert(row)) continue;
    if (marked == nullptr) std::ranges::copy(indices, marked = make_room());
    marked[position] = no_row;
  }
}

}  // namespace

std::optional<int64_t> find_index_outside(const Indices& indices, int64_t extent) {
  return with_index_type(indices.type, [&]<class Index>(Index) -> std::optional<int64_t> {
    const std::span list(static_cast<const Index*>(indices.data), indices.count);
    if (!has_index_outside_on_threads(list, extent)) return std::nullopt;
    const auto outside = std::ranges::find_if(list, [&](Index index) {
      return row_named_by(index, extent) >= static_cast<uint64_t>(extent);
    });
    if (outside == list.end()) return std::nullopt;
    return outside - list.begin();
  });
}

void mark_overwritten_indices(const Indices& indices, int64_t extent,
                              FunctionRef<int64_t*()> make_room) {
  if (indices.count < 2) return;
  std::optional<Blocking> blocking;
  if (indices.count > indices_in_block) blocking.emplace();
  with_index_type(indices.type, [&]<class Index>(Index) {
    const std::span list(static_cast<const Index*>(indices.data), indices.count);
    if (extent / most_rows_per_index <= indices.count) {
      return mark_from_the_end(list, extent, RowBits(extent), make_room);
    }
    mark_from_the_end(list, extent, RowHashes(indices.count), make_room);
  });
}

}  // namespace usm

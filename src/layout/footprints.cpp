// Two footprints can meet only if their addresses meet modulo every period. Modulo the stride of a
// matrix's rows, its columns are short ranges, which a sort tells apart.
#include "layout/footprints.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <queue>

namespace usm {
namespace {

using FootprintGroup = std::vector<size_t>;

// Each cut sorts its group, so this bounds the work before runs are compared.
constexpr int most_nested_cuts = 16;

// Walks the runs of a footprint's first `rank` steps, which are nested, from low to high.
struct RunCursor {
  int64_t at;
  int64_t origin;
  int64_t index;
  size_t rank;
  size_t owner;

  bool operator>(const RunCursor& other) const { return at > other.at; }
};

// The offset of a run, counting along the lowest of `steps` first. Nothing past the last.
std::optional<int64_t> offset_of_run(std::span<const Footprint::Step> steps, int64_t index) {
  int64_t offset = 0;
  for (const auto& [stride, count] : steps) {
    offset += index % count * stride;
    index /= count;
  }
  return index == 0 ? std::optional(offset) : std::nullopt;
}

size_t nested_rank(const Footprint& footprint) {
  int64_t reach = footprint.run;
  size_t rank = 0;
  for (; rank < footprint.steps.size() && footprint.steps[rank].stride >= reach; ++rank) {
    reach += footprint.steps[rank].stride * (footprint.steps[rank].count - 1);
  }
  return rank;
}

class SharingSearch {
 public:
  explicit SharingSearch(std::span<const Footprint> all) : all_(all) {}

  void search(FootprintGroup group, int depth) {
    const auto is_read = [&](size_t index) { return !all_[index].is_written; };
    if (group.size() < 2 || found.writes || std::ranges::all_of(group, is_read)) return;
    for (const int64_t period : depth < most_nested_cuts ? periods_of(group) : Periods()) {
      std::vector<FootprintGroup> parts = cut(group, period);
      if (parts.size() == 1 && parts[0].size() == group.size()) continue;
      for (FootprintGroup& part : parts) search(std::move(part), depth + 1);
      return;
    }
    std::ranges::copy_if(group, std::back_inserter(found.reads), is_read);
    // A source that spanned several destinations may have been all that joined them.
    if (std::erase_if(group, is_read) != 0) return search(std::move(group), 0);
    compare_runs(group);
  }

  Sharing found;

 private:
  using Periods = SmallVector<int64_t, 8>;

  // 0 stands for the addresses as they are.
  Periods periods_of(const FootprintGroup& group) const {
    int64_t of_highest = 0;
    int64_t of_all = 0;
    const Footprint* deepest = &all_[group[0]];
    for (const size_t index : group) {
      const auto& steps = all_[index].steps;
      if (steps.size() > deepest->steps.size()) deepest = &all_[index];
      if (!steps.empty()) of_highest = std::gcd(of_highest, steps.back().stride);
      for (const auto& step : steps) of_all = std::gcd(of_all, step.stride);
    }
    Periods periods{0};
    const auto add = [&](int64_t period) {
      if (std::ranges::find(periods, period) == periods.end()) periods.push_back(period);
    };
    add(of_highest);
    add(of_all);
    for (const auto& step : deepest->steps) add(step.stride);
    return periods;
  }

  // Parts that share no byte with each other. Most that have one member are left out.
  std::vector<FootprintGroup> cut(const FootprintGroup& group, int64_t period) const {
    struct Arc {
      int64_t begin;
      int64_t end;
      size_t index;
    };
    std::vector<Arc> arcs;
    arcs.reserve(group.size());
    int64_t wrapped = 0;  // how far the last part goes on, from 0
    for (const size_t index : group) {
      const Footprint& footprint = all_[index];
      const int64_t begin = period ? footprint.begin % period : footprint.begin;
      int64_t end = begin + footprint.run;
      for (const auto& [stride, count] : footprint.steps) {
        end += (period ? stride % period : stride) * (count - 1);
      }
      if (period) wrapped = std::max(wrapped, end - period);
      arcs.push_back({begin, end, index});
    }
    if (!std::ranges::is_sorted(arcs, {}, &Arc::begin)) std::ranges::sort(arcs, {}, &Arc::begin);
    std::vector<FootprintGroup> parts;
    int64_t reached = wrapped;
    for (const Arc& arc : arcs) {
      if (parts.empty() || arc.begin >= reached) {
        // The first part stays, since the last may wrap around to it.
        if (parts.size() > 1 && parts.back().size() == 1) {
          parts.back().clear();
        } else {
          parts.emplace_back();
        }
      }
      parts.back().push_back(arc.index);
      reached = std::max(reached, arc.end);
    }
    if (parts.size() > 1 && arcs[0].begin < wrapped) {
      parts[0].insert(parts[0].end(), parts.back().begin(), parts.back().end());
      parts.pop_back();
    }
    return parts;
  }

  void compare_runs(const FootprintGroup& group) {
    std::priority_queue<RunCursor, std::vector<RunCursor>, std::greater<>> cursors;
    for (const size_t owner : group) {
      const Footprint& footprint = all_[owner];
      const size_t rank = nested_rank(footprint);
      const auto interleaved = std::span(footprint.steps).subspan(rank);
      for (int64_t index = 0; const auto offset = offset_of_run(interleaved, index); ++index) {
        cursors.push({footprint.begin + *offset, footprint.begin + *offset, 0, rank, owner});
      }
    }
    int64_t reached = cursors.top().at;
    size_t last_owner = 0;
    while (!cursors.empty()) {
      RunCursor cursor = cursors.top();
      cursors.pop();
      if (cursor.at < reached) {
        found.writes = std::pair(last_owner, cursor.owner);
        return;
      }
      const Footprint& footprint = all_[cursor.owner];
      reached = cursor.at + footprint.run;
      last_owner = cursor.owner;
      const auto next =
          offset_of_run(std::span(footprint.steps).first(cursor.rank), ++cursor.index);
      if (!next) continue;
      cursor.at = cursor.origin + *next;
      cursors.push(cursor);
    }
  }

  const std::span<const Footprint> all_;
};

}  // namespace

Footprint Footprint::of(const Axes& axes, int64_t Axis::*side, int64_t itemsize, int64_t begin) {
  SmallVector<Step, 8> rising;
  for (const Axis& axis : axes) {
    if (axis.extent > 1 && axis.*side != 0) rising.push_back({std::abs(axis.*side), axis.extent});
  }
  std::ranges::sort(rising, {}, &Step::stride);
  Footprint footprint{begin, itemsize, {}};
  auto& steps = footprint.steps;
  for (const Step& step : rising) {
    if (steps.empty() && step.stride <= footprint.run) {
      footprint.run += step.stride * (step.count - 1);
    } else if (!steps.empty() && step.stride == steps.back().stride * steps.back().count) {
      steps.back().count *= step.count;
    } else {
      steps.push_back(step);
    }
  }
  return footprint;
}

Sharing find_sharing(std::span<const Footprint> footprints) {
  FootprintGroup all(footprints.size());
  std::iota(all.begin(), all.end(), size_t{0});
  SharingSearch search(footprints);
  search.search(std::move(all), 0);
  return std::move(search.found);
}

}  // namespace usm

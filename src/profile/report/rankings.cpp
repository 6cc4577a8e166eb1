#include <algorithm>

#include "base/text.hpp"
#include "profile/report/reports.hpp"

namespace usm::trace {
namespace {

template <class AmountOf>
std::vector<Share> shares_of(const Recording& recording, size_t level, int64_t earlier,
                             const AmountOf& amount_of) {
  std::vector<Share> shares;
  for (const auto& [key, holder] : recording.holders) {
    if (level != 0 && holder.level != level) continue;
    const Amount amount = amount_of(holder);
    if (amount.count != 0) {
      shares.push_back({holder.site, recording.levels[holder.level].place, amount});
    }
  }
  if (earlier != 0) shares.push_back({nullptr, recording.levels[level].place, {earlier, 0}});
  sort_largest_first(shares);
  return shares;
}

Amount live_amount(const Holder& holder) { return holder.live; }

}  // namespace

void sort_largest_first(std::vector<Share>& shares) {
  std::ranges::sort(shares, std::greater(), [](const Share& share) { return share.amount.bytes; });
}

std::vector<Share> peak_shares(const Recording& recording, size_t level) {
  return shares_of(recording, level, recording.levels[level].earlier_at_peak,
                   [&](const Holder& holder) { return recording.at_peak(holder, level); });
}

std::vector<Share> live_shares(const Recording& recording, size_t level) {
  return shares_of(recording, level, recording.levels[level].earlier, live_amount);
}

std::vector<Share> never_freed(const Recording& recording, size_t level) {
  return shares_of(recording, level, 0, live_amount);
}

std::vector<const Flow*> largest_flows(const Recording& recording) {
  std::vector<const Flow*> flows;
  flows.reserve(recording.flows.size());
  for (const auto& entry : recording.flows) flows.push_back(&entry.second);
  std::ranges::sort(flows, std::greater(), [](const Flow* flow) { return flow->total.bytes; });
  return flows;
}

std::optional<int64_t> rate_of(int64_t bytes, int64_t nanoseconds) {
  if (nanoseconds <= 0) return std::nullopt;
  return static_cast<int64_t>(static_cast<double>(bytes) * 1e9 / static_cast<double>(nanoseconds));
}

std::string transfer_text(const Recording& recording, const Entry& entry) {
  const std::string to = recording.levels[entry.to].place.text();
  const char* manner = entry.blocks ? "" : "async ";
  if (entry.action == Action::fill) return concat(manner, "fill ", to);
  return concat(manner, "copy ", recording.levels[entry.from].place.text(), " -> ", to);
}

std::vector<std::string> omissions(const Recording& recording) {
  std::vector<std::string> notes;
  if (recording.dropped_entries != 0) {
    notes.push_back(concat("Only the first ", counted(recording.most_entries, "event"), " of ",
                           recording.most_entries + recording.dropped_entries,
                           " are listed singly. Totals, peaks and levels over time cover all."));
  }
  int64_t unfinished = 0;
  bool overflowed = false;
  for (const auto& [key, flow] : recording.flows) {
    unfinished += flow.unfinished;
    overflowed = overflowed || is_overflow_site(*flow.first.site);
  }
  for (const auto& [key, holder] : recording.holders) {
    overflowed = overflowed || is_overflow_site(*holder.site);
  }
  if (unfinished != 0) {
    notes.push_back(concat("The end of ", counted(unfinished, "asynchronous transfer"),
                           " was not seen: the profile stopped first, or too many were queued."));
  }
  if (overflowed) {
    notes.emplace_back("The table of call sites is full, so new ones are counted together.");
  }
  return notes;
}

}  // namespace usm::trace

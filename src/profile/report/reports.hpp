// A recording as text, and the rankings that the formats share.
#pragma once

#include "profile/report/recording.hpp"

namespace usm::trace {

std::string summary_text(const Recording& recording);
std::string json_text(const Recording& recording);
std::string html_text(const Recording& recording);
std::string perfetto_text(const Recording& recording);

// A call site's part of the memory in use. Without a site, what was allocated before the start.
struct Share {
  const Site* site;
  Place place;
  Amount amount;
};

// Each is sorted, the largest first.
std::vector<Share> peak_shares(const Recording& recording, size_t level);
std::vector<Share> live_shares(const Recording& recording, size_t level);
// Those of the live shares that have a site.
std::vector<Share> never_freed(const Recording& recording, size_t level);
std::vector<const Flow*> largest_flows(const Recording& recording);
void sort_largest_first(std::vector<Share>& shares);

// Bytes a second, or nothing.
std::optional<int64_t> rate_of(int64_t bytes, int64_t nanoseconds);
// "copy from A to B", "fill B".
std::string transfer_text(const Recording& recording, const Entry& entry);
// What the recording left out, a sentence each.
std::vector<std::string> omissions(const Recording& recording);

}  // namespace usm::trace

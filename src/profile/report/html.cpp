// The report as JSON, and as a page that draws that JSON. Its times are in seconds.
#include <algorithm>

#include "profile/report/json.hpp"
#include "profile/report/reports.hpp"

namespace usm::trace {
namespace {

constexpr size_t transfers_listed = 1000;
constexpr std::string_view page_template =
#include "profile_page.inc"
    ;

Json seconds(int64_t time) { return time < 0 ? Json() : Json::decimal(time, 9); }

Json rate_json(int64_t bytes, int64_t time) {
  const auto rate = rate_of(bytes, time);
  return rate ? Json(*rate) : Json();
}

Json site_json(const Site* site) {
  if (site == nullptr) return {};
  return Json::object({{"file", site->file}, {"line", site->line}, {"function", site->function}});
}

Json shares_json(const std::vector<Share>& shares) {
  std::vector<Json> rows;
  rows.reserve(shares.size());
  for (const auto& [site, place, amount] : shares) {
    rows.push_back(Json::object({{"bytes", amount.bytes},
                                 {"count", site ? Json(amount.count) : Json()},
                                 {"memory", place.device ? Json(place.text()) : Json()},
                                 {"site", site_json(site)}}));
  }
  return Json::array(rows);
}

Json level_json(const Recording& recording, size_t index) {
  const Level& level = recording.levels[index];
  std::vector<Json> samples;
  samples.reserve(level.samples.size());
  for (const Sample& at : level.samples) {
    samples.push_back(
        Json::array({seconds(at.time), at.most_in_use, at.most_reserved, at.in_use, at.reserved}));
  }
  return Json::object({{"peak", level.peak},
                       {"peak_time", seconds(level.peak_time)},
                       {"most_reserved", level.most_reserved},
                       {"in_use", level.in_use},
                       {"reserved", level.reserved},
                       {"at_peak", shares_json(peak_shares(recording, index))},
                       {"never_freed", shares_json(never_freed(recording, index))},
                       {"samples", Json::array(samples)}});
}

Json source_json(const Recording& recording, const Entry& entry) {
  return entry.action == Action::copy ? recording.levels[entry.from].place.text() : Json();
}

Json flows_json(const Recording& recording) {
  std::vector<Json> rows;
  for (const Flow* flow : largest_flows(recording)) {
    const Entry& first = flow->first;
    rows.push_back(Json::object({{"action", action_name(first.action)},
                                 {"asynchronous", !first.blocks},
                                 {"from", source_json(recording, first)},
                                 {"to", recording.levels[first.to].place.text()},
                                 {"bytes", flow->total.bytes},
                                 {"count", flow->total.count},
                                 {"timed", flow->timed.count},
                                 {"unfinished", flow->unfinished},
                                 {"seconds", seconds(flow->timed_ns)},
                                 {"rate", rate_json(flow->timed.bytes, flow->timed_ns)},
                                 {"site", site_json(first.site)}}));
  }
  return Json::array(rows);
}

Json largest_transfers_json(const Recording& recording) {
  std::vector<const Entry*> transfers;
  for (const Entry& entry : recording.entries) {
    if (entry.action == Action::copy || entry.action == Action::fill) transfers.push_back(&entry);
  }
  std::ranges::sort(transfers, {},
                    [](const Entry* entry) { return std::pair(-entry->bytes, entry->called); });
  transfers.resize(std::min(transfers.size(), transfers_listed));
  std::vector<Json> rows;
  rows.reserve(transfers.size());
  for (const Entry* entry : transfers) {
    const int64_t time = entry->is_timed() ? entry->ended - entry->started : 0;
    rows.push_back(Json::object({{"action", action_name(entry->action)},
                                 {"asynchronous", !entry->blocks},
                                 {"from", source_json(recording, *entry)},
                                 {"to", recording.levels[entry->to].place.text()},
                                 {"bytes", entry->bytes},
                                 {"queue", recording.queue_name(entry->queue)},
                                 {"called", seconds(entry->called)},
                                 {"started", seconds(entry->started)},
                                 {"ended", seconds(entry->ended)},
                                 {"uncertainty", seconds(entry->slack)},
                                 {"rate", rate_json(entry->bytes, time)},
                                 {"site", site_json(entry->site)}}));
  }
  return Json::array(rows);
}

Json amount_json(const Amount& amount) {
  return Json::object({{"bytes", amount.bytes}, {"count", amount.count}});
}

}  // namespace

std::string json_text(const Recording& recording) {
  std::vector<Json> places;
  for (size_t index = 1; index < recording.levels.size(); ++index) {
    const Level& level = recording.levels[index];
    if (level.samples.empty()) continue;
    places.push_back(Json::object({{"name", level.place.text()},
                                   {"device", level.place.device->label()},
                                   {"kind", kind_name(level.place.kind)},
                                   {"memory", level_json(recording, index)}}));
  }
  const std::vector<std::string> notes = omissions(recording);
  return Json::object({{"seconds", seconds(recording.duration)},
                       {"allocations", amount_json(recording.allocations)},
                       {"frees", amount_json(recording.frees)},
                       {"dropped_events", recording.dropped_entries},
                       {"notes", Json::array({notes.begin(), notes.end()})},
                       {"memory", level_json(recording, 0)},
                       {"places", Json::array(places)},
                       {"transfers", flows_json(recording)},
                       {"largest_transfers", largest_transfers_json(recording)}})
      .text();
}

std::string html_text(const Recording& recording) {
  constexpr std::string_view slot = "/*report*/";
  std::string page(page_template);
  return page.replace(page.find(slot), slot.size(), json_text(recording));
}

}  // namespace usm::trace

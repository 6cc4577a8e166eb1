// The report for a terminal.
#include <algorithm>

#include "base/text.hpp"
#include "profile/report/json.hpp"
#include "profile/report/reports.hpp"

namespace usm::trace {
namespace {

constexpr size_t summary_rows = 10;
using Row = std::vector<std::string>;

std::string scaled(int64_t value, int64_t step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  int64_t size = 1;
  for (; value / size >= step && unit + 1 != units.end(); ++unit) size *= step;
  if (size == 1) return concat(value, ' ', *unit);
  const int64_t tenths = value / size * 10 + (value % size * 10 + size / 2) / size;
  return concat(Json::decimal(tenths, 1).text(), ' ', *unit);
}

std::string size_text(int64_t bytes) {
  return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}
std::string time_text(int64_t time) { return scaled(time, 1000, {"ns", "us", "ms", "s"}); }

// The first `figures` columns are aligned to the right. The first row is the heading.
std::string table_text(const std::string& title, std::vector<Row> rows, size_t figures) {
  if (rows.size() == 1) return concat('\n', title, ": nothing\n");
  const size_t hidden = rows.size() - std::min(rows.size(), summary_rows + 1);
  rows.resize(rows.size() - hidden);
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text = concat('\n', title, '\n');
  for (const Row& row : rows) {
    for (size_t at = 0; at < row.size(); ++at) {
      const std::string padding(at + 1 < row.size() ? widths[at] - row[at].size() : 0, ' ');
      text += at < figures ? concat("  ", padding, row[at]) : concat("  ", row[at], padding);
    }
    text += '\n';
  }
  return hidden ? concat(text, "  and ", hidden, " more\n") : text;
}

std::string shares_text(const std::string& title, const std::vector<Share>& shares) {
  std::vector<Row> rows{{"Size", "Count", "Memory", "Call site"}};
  for (const auto& [site, place, amount] : shares) {
    rows.push_back({size_text(amount.bytes), site ? concat(amount.count) : "",
                    place.device ? place.text() : "",
                    site ? site->text() : "(allocated before the profile)"});
  }
  return table_text(title, std::move(rows), 2);
}

}  // namespace

std::string summary_text(const Recording& recording) {
  std::vector<Row> levels{{"Peak", "Most reserved", "At the end", "Memory"}};
  for (const Level& level : recording.levels) {
    if (level.place.device == nullptr || level.samples.empty()) continue;
    levels.push_back({size_text(level.peak), size_text(level.most_reserved),
                      size_text(level.in_use), level.place.text()});
  }
  Amount moved;
  std::vector<Row> flows{{"Size", "Count", "Rate", "Transfer", "Call site"}};
  for (const Flow* flow : largest_flows(recording)) {
    moved.add(flow->total);
    const auto rate = rate_of(flow->timed.bytes, flow->timed_ns);
    flows.push_back({size_text(flow->total.bytes), concat(flow->total.count),
                     rate ? scaled(*rate, 1000, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"}) : "-",
                     transfer_text(recording, flow->first), flow->first.site->text()});
  }
  const Level& all = recording.levels[0];
  std::string text =
      concat("usmem profile of ", time_text(recording.duration), ": ",
             counted(recording.allocations.count, "allocation"), " (",
             size_text(recording.allocations.bytes), "), ", counted(recording.frees.count, "free"),
             ", ", counted(moved.count, "transfer"), " (", size_text(moved.bytes), ")\n");
  text += table_text("Memory in use", std::move(levels), 3);
  text += shares_text(
      concat("Alive at the peak of ", size_text(all.peak), ", after ", time_text(all.peak_time)),
      peak_shares(recording, 0));
  text += table_text("Transfers", std::move(flows), 3);
  text += shares_text("Never freed", never_freed(recording, 0));
  for (const std::string& note : omissions(recording)) text += concat('\n', note, '\n');
  return text;
}

}  // namespace usm::trace

// The recording in the JSON trace format that Perfetto opens. Its times are in microseconds.
#include <algorithm>

#include "profile/report/json.hpp"
#include "profile/report/reports.hpp"

namespace usm::trace {
namespace {

Json microseconds(int64_t time) { return Json::decimal(time, 3); }

class TraceWriter {
 public:
  explicit TraceWriter(const Recording& recording) : recording_(recording) {
    for (size_t queue = 0; queue < recording.queue_devices.size(); ++queue) {
      queues_.push_back(recording.queue_name(queue));
    }
    for (const Level& level : recording.levels) places_.push_back(level.place.text());
    add_name("process_name", 0, "usmem");
  }

  void add_counters(size_t level) {
    const auto add_counter = [&](int64_t time, int64_t in_use, int64_t reserved) {
      add(Json::object({{"ph", "C"},
                        {"pid", 1},
                        {"ts", microseconds(time)},
                        {"name", places_[level]},
                        {"args", Json::object({{"in use", in_use}, {"reserved", reserved}})}}));
    };
    for (const Sample& at : recording_.levels[level].samples) {
      const bool fell = at.in_use != at.most_in_use || at.reserved != at.most_reserved;
      add_counter(at.time, at.most_in_use, at.most_reserved);
      if (fell) add_counter(at.time + 1, at.in_use, at.reserved);
    }
  }

  void add_memory_event(const Entry& entry) {
    const Place& place = recording_.levels[entry.to].place;
    const Site* origin = entry.action == Action::allocate ? entry.site : entry.origin;
    const Json args = Json::object({{"bytes", entry.bytes},
                                    {"kind", kind_name(place.kind)},
                                    {"memory", places_[entry.to]},
                                    {"queue", queues_[entry.queue]},
                                    {"site", entry.site->text()},
                                    {"allocated at", origin ? origin->text() : Json()}});
    add(Json::object({{"ph", "i"},
                      {"s", "t"},
                      {"pid", 1},
                      {"tid", track(entry.queue, "allocations", 0).id},
                      {"ts", microseconds(entry.called)},
                      {"name", action_name(entry.action)},
                      {"args", args}}));
  }

  // Slices on a track must not overlap. Entries come in the order of their ends.
  void add_transfer(const Entry& entry) {
    int64_t started = entry.started;
    const int64_t ended = entry.ended < 0 ? recording_.duration : entry.ended;
    const char* role = entry.blocks ? "transfers" : "async transfers";
    Track* row = &track(entry.queue, entry.ended < 0 ? "end not seen" : role, 0);
    for (size_t subtrack = 1; entry.blocks && row->busy_until > started; ++subtrack) {
      row = &track(entry.queue, role, subtrack);
    }
    // A queue is in order, so work that was seen late did not start before the last had ended.
    if (entry.ended >= 0) started = std::min(std::max(started, row->busy_until), ended);
    row->busy_until = std::max(row->busy_until, ended);
    const auto rate = rate_of(entry.bytes, entry.is_timed() ? entry.ended - entry.started : 0);
    const Json args =
        Json::object({{"bytes", entry.bytes},
                      {"from", entry.action == Action::copy ? places_[entry.from] : Json()},
                      {"to", places_[entry.to]},
                      {"queue", queues_[entry.queue]},
                      {"site", entry.site->text()},
                      {"bytes per second", rate ? Json(*rate) : Json()},
                      {"called at (us)", microseconds(entry.called)},
                      {"uncertainty (us)", microseconds(entry.slack)}});
    add(Json::object({{"ph", "X"},
                      {"pid", 1},
                      {"tid", row->id},
                      {"ts", microseconds(started)},
                      {"dur", microseconds(ended - started)},
                      {"name", action_name(entry.action)},
                      {"args", args}}));
  }

  std::string finish() {
    const std::vector<std::string> notes = omissions(recording_);
    text_ +=
        concat("\n],\"metadata\":",
               Json::object({{"notes", Json::array({notes.begin(), notes.end()})}}).text(), "}\n");
    return std::move(text_);
  }

 private:
  struct Track {
    size_t id;
    int64_t busy_until = 0;
  };

  void add(const Json& event) {
    text_.append(text_.empty() ? "{\"traceEvents\":[\n" : ",\n").append(event.text());
  }
  void add_name(const char* what, size_t track, const std::string& name) {
    add(Json::object({{"ph", "M"},
                      {"pid", 1},
                      {"tid", track},
                      {"name", what},
                      {"args", Json::object({{"name", name}})}}));
  }
  Track& track(size_t queue, std::string_view role, size_t subtrack) {
    const auto [found, is_new] =
        tracks_.try_emplace({queue, role, subtrack}, Track{tracks_.size() + 2});
    if (is_new) add_name("thread_name", found->second.id, concat(queues_[queue], ": ", role));
    return found->second;
  }

  const Recording& recording_;
  std::vector<std::string> queues_, places_;
  std::map<std::tuple<size_t, std::string_view, size_t>, Track> tracks_;
  std::string text_;
};

}  // namespace

std::string perfetto_text(const Recording& recording) {
  TraceWriter writer(recording);
  for (size_t level = 1; level < recording.levels.size(); ++level) writer.add_counters(level);
  for (const Entry& entry : recording.entries) {
    if (entry.action == Action::allocate || entry.action == Action::free) {
      writer.add_memory_event(entry);
    } else {
      writer.add_transfer(entry);
    }
  }
  return writer.finish();
}

}  // namespace usm::trace

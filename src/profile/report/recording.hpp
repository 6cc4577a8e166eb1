// What one profile has seen. Only its list of entries drops anything; the rest is running totals.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "base/site.hpp"
#include "memory/records/profile_hooks.hpp"

namespace usm::trace {

// The steady clock. Every time here is in nanoseconds.
int64_t now_ns();

// One kind of memory on one device. Without a device, ordinary host memory or a file.
struct Place {
  Device* device = nullptr;
  usmem_kind kind = USMEM_KIND_UNKNOWN;
  bool is_file = false;

  bool operator==(const Place&) const = default;
  std::string text() const;
};

const char* action_name(Action action);

struct Transfer {
  Action action = Action::copy;
  bool blocks = true;
  Place from, to;
  int64_t bytes = 0;
  const Site* site = nullptr;
  Device* queue_device = nullptr;
  Ref<Timeline> queue;
  // The work lay between `started` and `ended`, and took at most `slack` less than that.
  int64_t called = 0, started = 0, slack = 0;
  int64_t ended = -1;  // -1 if its end was not seen
};

struct Amount {
  int64_t bytes = 0;
  int64_t count = 0;
  void add(const Amount& more) { *this = {bytes + more.bytes, count + more.count}; }
};

// The levels of a stretch of time: the highest, and those at its end.
struct Sample {
  int64_t time;
  int64_t most_in_use, most_reserved;
  int64_t in_use, reserved;
};

struct Level {
  Place place;
  int64_t in_use = 0, reserved = 0;
  int64_t earlier = 0;  // the part of in_use from before the recording
  int64_t peak = 0, peak_time = 0, earlier_at_peak = 0, most_reserved = 0;
  uint64_t peaks = 0;  // how often the peak has risen
  int64_t sample_step = 1000;
  std::vector<Sample> samples{};
};

// The allocations of one call site in one place.
struct Holder {
  const Site* site;
  size_t level;
  Amount total{}, live{};
  // What was live at a peak is saved only when it first changes after that peak.
  struct Saved {
    uint64_t peak = 0;
    Amount live;
  };
  Saved at_own_peak{}, at_total_peak{};
};

struct Entry {
  Action action;
  bool blocks = true;
  uint16_t queue = 0;
  uint32_t from = 0, to = 0;  // levels; memory that is allocated or freed is at `to`
  int64_t bytes = 0;
  int64_t called = 0, started = 0, ended = 0, slack = 0;
  const Site* site = nullptr;
  const Site* origin = nullptr;  // of freed memory; null if it is from before the recording

  // Whether a transfer's time is known well enough to give a rate.
  bool is_timed() const { return ended > started && slack * 5 <= ended - started; }
};

// The transfers that one call site made between two places.
struct Flow {
  Entry first;
  Amount total{}, timed{};
  int64_t timed_ns = 0;
  int64_t unfinished = 0;
};

// Not thread-safe. Times count from the start.
class Recording {
 public:
  explicit Recording(size_t most_entries);

  void add_earlier(const Place& place, size_t in_use);
  void allocated(const Allocation& allocation, Queue& queue, const Site& site);
  void freed(const Allocation& allocation, size_t pooled_size, const Site& site);
  void set_reserved(const void* owner, const Place& place, size_t bytes);
  void transferred(const Transfer& transfer);
  void finish();

  // `level` is 0, or the holder's own.
  Amount at_peak(const Holder& holder, size_t level) const;
  std::string queue_name(size_t queue) const;

  const size_t most_entries;
  const int64_t start = now_ns();
  int64_t duration = 0;
  std::deque<Level> levels{1};  // the first is of all memory together
  std::map<std::pair<const Site*, size_t>, Holder> holders;
  std::map<std::tuple<const Site*, Action, bool, uint32_t, uint32_t>, Flow> flows;
  std::deque<Entry> entries;
  int64_t dropped_entries = 0;
  Amount allocations, frees;
  std::vector<Device*> queue_devices{nullptr};  // number 0 stands for a queue that is not known

 private:
  struct Live {
    Holder* holder;
    uint16_t queue;
  };
  uint32_t level_of(const Place& place);
  uint16_t number_of(Timeline& queue, Device& device);
  void hold(Holder& holder, const Amount& change);
  void move(size_t level, int64_t time, int64_t in_use, int64_t earlier, int64_t reserved);
  void keep(const Entry& entry);

  std::unordered_map<const Allocation*, Live> live_;
  std::map<const void*, int64_t> reserved_by_owner_;
  // Held, so that a later queue cannot take the address of one that has a number.
  std::map<const Timeline*, std::pair<Ref<Timeline>, uint16_t>> queues_;
};

}  // namespace usm::trace

// What the proofs share: one setting for their length, one for their seed, and printed counts.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/data.hpp"
#include "testdev/control.hpp"

namespace usm::testing {

// Before any thread reads the environment.
inline const bool uses_test_back_end = setenv("USMEM_BACKENDS", "builtin,test", 1) == 0;

inline uint64_t setting(const char* name, uint64_t usual) {
  const auto text = environment(name);
  return text ? std::stoull(*text) : usual;
}

inline uint64_t scaled(uint64_t quick) { return quick * setting("USMEM_SOAK_SCALE", 1); }
inline uint64_t first_seed() { return setting("USMEM_SOAK_SEED", 1); }

// tools/soak_summary.py adds these lines up.
inline void print_count(const std::string& part, const char* unit, uint64_t count) {
  std::puts(concat("count: ", part, ": ", count, ' ', unit).c_str());
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t odds) { return below(odds) == 0; }
  uint8_t byte() { return static_cast<uint8_t>(engine_()); }
  usmem_kind kind() { return static_cast<usmem_kind>(1 + below(3)); }
  template <class List>
  auto& pick(List& list) {
    return list[below(std::size(list))];
  }

 private:
  std::mt19937_64 engine_;
};

inline Device& test_device(int index = 0) { return select_device(concat("test:", index)); }

inline Ref<Context> context_of_both_test_devices() {
  const std::array devices{&test_device(0), &test_device(1)};
  return Context::create(devices);
}

// Host data that lives as long as a view of it, and is counted until then.
class HostData final : public RefCounted {
 public:
  explicit HostData(Data data) : data(std::move(data)) { ++alive; }
  ~HostData() override { --alive; }
  Memory view() { return view_host(data.data(), data.size(), false, Owner(Ref<HostData>(*this))); }

  Data data;
  static inline std::atomic<size_t> alive{0};
};

// Other threads may need a moment to let go.
template <class Condition>
bool once_all_work_has_run(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (testdev::run_all(); !condition(); testdev::run_all()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

// What the test device and the views hold when this is made, to be compared with later.
class Holdings {
 public:
  ::testing::AssertionResult are_back() const {
    const auto are_equal = [&] {
      release_ready();
      return Holdings() == *this;
    };
    if (once_all_work_has_run(are_equal)) return ::testing::AssertionSuccess();
    const Holdings now;
    return ::testing::AssertionFailure()
           << "leaked " << now.bytes_ - bytes_ << " bytes, " << now.handles_ - handles_
           << " handles and " << now.views_ - views_ << " viewed arrays";
  }
  bool operator==(const Holdings&) const = default;

 private:
  // The default queues are never released, so they must exist before anything is counted.
  std::array<Queue*, 2> defaults_{&default_queue_of(test_device(0)),
                                  &default_queue_of(test_device(1))};
  size_t bytes_ = testdev::allocated_bytes();
  size_t handles_ = testdev::live_handles();
  size_t views_ = HostData::alive;
};

}  // namespace usm::testing

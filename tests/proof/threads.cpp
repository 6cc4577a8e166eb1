// Many threads allocate, copy, export and drop, and pass memory to each other with work pending.
#include <mutex>

#include "copy/staging/buffers.hpp"
#include "exchange/dlpack/dlpack.hpp"
#include "memory/raw.hpp"
#include "order/host_task.hpp"
#include "proof/proof.hpp"

namespace usm::testing {
namespace {

constexpr size_t crowd_size = 8;

// Memory in which every byte is `value`, once its work is done.
struct Parcel {
  Memory memory;
  uint8_t value = 0;
};

// Each place has a lock of its own: one for all would order the threads, and hide their races.
template <class T, size_t Count>
class Exchange {
 public:
  T swap(Dice& dice, T given) {
    Place& place = dice.pick(places_);
    const std::lock_guard guard(place.mutex);
    return std::exchange(place.held, std::move(given));
  }

 private:
  struct Place {
    std::mutex mutex;
    T held{};
  };
  std::array<Place, Count> places_;
};

struct Commons {
  Ref<Context> context = context_of_both_test_devices();
  Device* cpu = &host_device();
  std::array<Ref<Queue>, 5> queues{Queue::create(*context, test_device(0)),
                                   Queue::create(*context, test_device(0)),
                                   Queue::create(*context, test_device(1)), default_queue_of(*cpu),
                                   Queue::create(*Context::create({&cpu, 1}), *cpu)};
  // Every thread reads these at once.
  std::array<Memory, 2> constants{holding(*queues[0], USMEM_KIND_DEVICE, Data(2 * mib, 77)),
                                  holding(*queues[3], USMEM_KIND_HOST, Data(2 * mib, 77))};
  Exchange<Parcel, 12> parcels;
  Exchange<Event, 3> events;
  std::atomic<void*> some_address{nullptr};
};

class CrowdMember {
 public:
  CrowdMember(Commons& commons, uint64_t seed) : commons_(commons), dice_(seed) {}

  void step() {
    if (!held_.memory.allocation) return start();
    const size_t choice = dice_.below(100);
    if (choice < 25) return void(held_ = commons_.parcels.swap(dice_, std::move(held_)));
    if (choice < 45) return move_elsewhere();
    if (choice < 55) return reimport();
    if (choice < 75) return check_and_drop();
    if (choice < 85) return void(held_ = {});
    if (choice < 93) return look_up();
    if (choice < 97) return change_own_queue();
    Pool& pool = pool_of(any_queue(), dice_.kind());
    dice_.one_in(2) ? void(pool.trim()) : pool.set_budget(dice_.below(2) * 64 * mib);
  }

 private:
  Queue& any_queue() { return own_ && dice_.one_in(4) ? *own_ : *dice_.pick(commons_.queues); }

  void start() {
    const size_t size = dice_.one_in(40)   ? mib + dice_.below(mib)
                        : dice_.one_in(10) ? 300 * kib
                                           : 2 + dice_.below(2000);
    held_ = {allocate(any_queue(), dice_.kind(), size), dice_.byte()};
    commons_.some_address.store(held_.memory.pointer(), std::memory_order_relaxed);
    Event done;
    if (dice_.one_in(3)) {
      held_.value = 77;
      done = copy_bytes_async(held_.memory, dice_.pick(commons_.constants), size);
    } else if (dice_.one_in(2)) {
      done =
          copy_bytes_async(held_.memory, make_ref<HostData>(Data(size, held_.value))->view(), size);
    } else {
      done = fill_bytes_async(held_.memory, held_.value);
    }
    const Event other = commons_.events.swap(dice_, done);
    dice_.one_in(4) ? other.wait() : void(other.is_complete());
  }

  void move_elsewhere() {
    const Memory to = allocate(any_queue(), dice_.kind(), held_.memory.nbytes);
    const auto size = static_cast<int64_t>(to.nbytes);
    const bool reversed = size < 500;
    const Array dst = view_array(to, 0, dense_layout({size}, 1), {});
    const Array src =
        view_array(held_.memory, reversed ? size - 1 : 0, {{size}, {reversed ? -1 : 1}, 1}, {});
    Queue* asked = dice_.one_in(3) ? &any_queue() : nullptr;
    dice_.one_in(3) ? copy(dst, src, asked) : void(copy_async(dst, src, asked));
    held_.memory = to;
  }

  void reimport() {
    const Memory& memory = held_.memory;
    const dl::Place place = place_of(memory);
    place.type == dl::cpu ? export_to_host(memory) : export_to_queue(memory, *memory.queue);
    const auto size = static_cast<int64_t>(memory.nbytes);
    auto* tensor = export_versioned({memory, 0, dense_layout({size}, 1), {}}, place);
    Owner owner(tensor, delete_tensor<dl::VersionedTensor>);
    held_.memory = view_foreign(read_tensor(*tensor), std::move(owner), memory.queue.get()).memory;
  }

  void check_and_drop() {
    EXPECT_TRUE(same(read(held_.memory), Data(held_.memory.nbytes, held_.value)));
    held_ = {};
  }

  void look_up() {
    // Another thread may be freeing this one, or handing it out again.
    void* address = commons_.some_address.load(std::memory_order_relaxed);
    if (const Ref<Allocation> found = find_allocation(address)) {
      EXPECT_LE(found->address().pointer, address);
    }
    void* raw = keep_raw(allocate(any_queue(), dice_.kind(), 100));
    EXPECT_EQ(take_raw(raw)->size(), 100U);
  }

  void change_own_queue() {
    Device* device = dice_.one_in(2) ? commons_.cpu : &test_device(0);
    const bool in_common = device != commons_.cpu && dice_.one_in(2);
    own_ = Queue::create(in_common ? *commons_.context : *Context::create({&device, 1}), *device);
  }

  Commons& commons_;
  Dice dice_;
  Ref<Queue> own_;
  Parcel held_;
};

TEST(Threads, ShareQueuesPoolsAndMemory) {
  constexpr uint64_t steps = 1000;
  const uint64_t rounds = scaled(2);
  for (uint64_t round = 0; round < rounds && !HasFailure(); ++round) {
    const Holdings before;
    {
      Commons commons;
      std::vector<std::jthread> threads;
      threads.reserve(crowd_size);
      for (uint64_t index = 0; index < crowd_size; ++index) {
        threads.emplace_back([&commons, seed = (first_seed() + round) * crowd_size + index] {
          CrowdMember member(commons, seed);
          for (uint64_t step = 0; step < steps; ++step) EXPECT_NO_THROW(member.step());
        });
      }
    }
    EXPECT_TRUE(before.are_back());
  }
  print_count("threads", "operations", rounds * crowd_size * steps);
  print_count("threads", "threads", rounds * crowd_size);
}

// More transfers than buffers, in both directions and between two contexts, with failures among
// them.
TEST(Threads, StageSideBySideAndFailApart) {
  constexpr size_t transfers = 16;
  const Holdings before;
  {
    const std::array contexts{context_of_both_test_devices(), context_of_both_test_devices()};
    const Data data = random_data(2 * mib + 100, first_seed());
    std::atomic<size_t> failures{0};
    const auto carry = [&](size_t index) {
      const Ref<Queue> first = Queue::create(*contexts[index % 2], test_device(0));
      const Ref<Queue> second = Queue::create(*contexts[1 - index % 2], test_device(0));
      const Memory there = allocate(*second, USMEM_KIND_DEVICE, data.size());
      try {
        copy_bytes(there, holding(*first, USMEM_KIND_DEVICE, data), data.size());
        EXPECT_TRUE(same(read(there), data));
      } catch (const Error&) {
        ++failures;
      }
    };
    for (uint64_t round = 0; round < scaled(2); ++round) {
      testdev::fail_call("copy", Dice(first_seed() + round).below(8 * transfers));
      std::vector<std::jthread> threads;
      threads.reserve(transfers);
      for (size_t index = 0; index < transfers; ++index) threads.emplace_back(carry, index);
      threads.clear();
      EXPECT_EQ(failures.exchange(0), 1U);
    }
    for (const Ref<Context>& context : contexts) {
      EXPECT_EQ(staging_of(*context, test_device(0)).leased_buffers(), 0U);
      EXPECT_LT(staging_of(*context, test_device(0)).bytes(), max_staging_bytes);
    }
  }
  EXPECT_TRUE(before.are_back());
  print_count("staging side by side", "threads", scaled(2) * transfers);
}

// The pool's polling and the caller's wait meet the same failure at the same time.
TEST(Threads, AFailureIsReportedOnceToItsWaiterWhoeverSeesItFirst) {
  const Ref<Queue> queue = Queue::create(host_device().default_context(), host_device());
  const std::jthread poller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) queue->timeline().poll_markers(queue->timeline().submitted());
  });
  for (uint64_t round = 0; round < scaled(100); ++round) {
    submit_host_task(*queue, [] { fail(USMEM_ERROR_DRIVER, "it went wrong"); });
    const Event failed = queue->barrier();
    ASSERT_TRUE(fails_with(USMEM_ERROR_DRIVER, "went wrong", [&] { failed.wait(); }));
    ASSERT_NO_THROW(queue->barrier().wait());
  }
}

}  // namespace
}  // namespace usm::testing

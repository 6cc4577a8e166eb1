// Random use of the pools, against a model in which all work happens at once and in order.
#include "order/submission.hpp"
#include "proof/proof.hpp"
#include "roster.hpp"

namespace usm::testing {
namespace {

struct ModelCounts {
  uint64_t operations = 0;
  uint64_t reuses = 0;
  uint64_t reuses_under_work = 0;
  uint64_t refusals = 0;
};

// Like OpenCL and SYCL, it cannot mark the work of a whole device.
const Backend& backend_without_device_markers() {
  static const Backend* const backend = [] {
    usmem_backend table = test_table();
    table.record_device = nullptr;
    return new Backend("test", table);
  }();
  return *backend;
}

class PoolModel {
 public:
  PoolModel(uint64_t seed, ModelCounts& counts) : dice_(seed), counts_(counts) {
    const Backend& backend = seed % 2 ? test_device().backend() : backend_without_device_markers();
    context_ = Context::create(std::array{&device_of(backend, test_device(0).handle()),
                                          &device_of(backend, test_device(1).handle())});
    for (size_t index = 0; index < queues_.size(); ++index) replace_queue(index);
  }

  void step() {
    ++counts_.operations;
    Slot& slot = dice_.pick(slots_);
    if (!slot.memory.allocation)
      return allocate_into(slot, dice_.one_in(2) ? USMEM_KIND_DEVICE : dice_.kind(), any_size());
    const size_t choice = dice_.below(100);
    if (choice < 14) return fill_part(slot);
    if (choice < 32) return copy_into(slot, dice_.pick(slots_));
    if (choice < 52) return drop(slot);
    if (choice < 62) return drop_while_read(slot);
    if (choice < 72) return drop_while_exported(slot);
    if (choice < 76) return swap_for_view(slot);
    if (choice < 82) return check(slot);
    if (choice < 94) return void(testdev::step(any_queue().handle()));
    if (choice < 96) return replace_queue(dice_.below(queues_.size()));
    adjust_pool();
  }

  void finish() {
    for (Slot& slot : slots_) {
      if (slot.memory.allocation) check(slot);
      slot = {};
    }
    check_witnesses();
    wait_for_releases();
    for (Pool* pool : pools_in(*context_)) {
      // The reaper may be in the middle of releasing a view.
      EXPECT_TRUE(once_all_work_has_run([&] { return pool->stats().in_use == 0; }));
      pool->trim();
      EXPECT_EQ(pool->stats().reserved, 0U);
    }
  }

 private:
  using Work = std::vector<Ref<Marker>>;
  struct Slot {
    Memory memory;
    Data expected;
    Work work;
  };
  struct Dropped {
    const char* start;
    size_t size;
    Work work;
  };
  // What was copied out of a block just before it was dropped.
  struct Witness {
    Ref<HostData> found;
    Data expected;
    Ref<Marker> done;
  };

  Queue& any_queue() { return *dice_.pick(queues_); }
  // Queue 3 is on the second device.
  void replace_queue(size_t index) {
    queues_[index] = Queue::create(*context_, *context_->devices()[index == 3]);
  }

  // Straight from the back end, so that looking teaches the runtime nothing.
  static Ref<Marker> secret_marker(Queue& queue) {
    return make_ref<Marker>(
        open_handle(queue.backend(), USMEM_BE_EVENT, &usmem_backend::record, queue.handle()),
        nullptr);
  }
  static bool is_done(const Work& work) {
    return std::all_of(work.begin(), work.end(), [](const Ref<Marker>& marker) {
      int32_t done = 0;
      marker->backend().call(&usmem_backend::wait, marker->handle(), 0, &done);
      return done != 0;
    });
  }
  static bool meets(const Memory& memory, const void* start, size_t size) {
    const auto one = reinterpret_cast<uintptr_t>(memory.pointer());
    const auto other = reinterpret_cast<uintptr_t>(start);
    return one < other + size && other < one + memory.nbytes;
  }

  size_t any_size() {
    if (dice_.one_in(60)) return mib + dice_.below(300 * kib);
    if (dice_.one_in(8)) return 200 * kib + 100 * kib * dice_.below(5) + dice_.below(2);
    return dice_.one_in(3) ? 1 + dice_.below(20000) : 300 * (1 + dice_.below(3));
  }

  bool allocate_unless_full(Slot& slot, usmem_kind kind, size_t size) {
    Queue& queue = any_queue();
    const size_t alignment = dice_.one_in(6) ? size_t{1} << dice_.below(17) : 1;
    Pool& pool = pool_of(queue, kind);
    const size_t reserved = pool.stats().reserved;
    try {
      slot.memory = allocate(queue, kind, size, static_cast<int64_t>(alignment));
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), USMEM_ERROR_OUT_OF_MEMORY) << error.what();
      EXPECT_TRUE(pool.limit() || device_is_small_) << error.what();
      ++counts_.refusals;
      return false;
    }
    EXPECT_EQ(reinterpret_cast<uintptr_t>(slot.memory.pointer()) % alignment, 0U);
    const PoolStats stats = pool.stats();
    EXPECT_LE(stats.reserved, std::max(reserved, pool.limit().value_or(SIZE_MAX)));
    EXPECT_LE(stats.in_use, stats.reserved);
    return true;
  }

  void allocate_into(Slot& slot, usmem_kind kind, size_t size) {
    if (!allocate_unless_full(slot, kind, size)) return;
    const Memory& memory = slot.memory;
    EXPECT_EQ(find_allocation(memory.pointer()), memory.allocation);
    for (const Slot& other : slots_) {
      if (&other == &slot || !other.memory.allocation) continue;
      EXPECT_FALSE(meets(memory, other.memory.pointer(), other.memory.nbytes)) << "both are live";
    }
    std::erase_if(dropped_, [&](const Dropped& earlier) {
      const bool done = is_done(earlier.work);
      if (!meets(memory, earlier.start, earlier.size)) return done;
      ++(done ? counts_.reuses : counts_.reuses_under_work);
      // Device memory may be, if its work is ordered; the data shows whether it was.
      EXPECT_TRUE(done || !memory.is_host_accessible()) << "reused early";
      return done;
    });
    slot.expected.assign(memory.nbytes, dice_.byte());
    if (memory.is_host_accessible()) {
      std::memcpy(memory.pointer(), slot.expected.data(), memory.nbytes);
    } else if (dice_.one_in(8)) {
      slot.expected = random_data(memory.nbytes, dice_.byte());
      copy_bytes(memory, Bytes(slot.expected.data()), memory.nbytes, &any_queue());
    } else {
      fill_without_event(slot, memory, slot.expected[0]);
    }
  }

  // As a kernel is launched from C: no marker exists until something needs one.
  void fill_without_event(Slot& slot, const Memory& part, uint8_t value) {
    Queue& queue = any_queue();
    Submission work(queue);
    work.use(*part.allocation, Access::write);
    work.begin();
    const Address address = part.address();
    queue.backend().call(&usmem_backend::fill, queue.handle(), &address, value, part.nbytes);
    slot.work.push_back(secret_marker(queue));
  }

  void fill_part(Slot& slot) {
    const size_t start = dice_.below(slot.memory.nbytes);
    const Memory part = slot.memory.slice(start, 1 + dice_.below(slot.memory.nbytes - start));
    const uint8_t value = dice_.byte();
    std::memset(slot.expected.data() + start, value, part.nbytes);
    if (dice_.one_in(2)) return fill_without_event(slot, part, value);
    slot.work.emplace_back(*fill_bytes_async(part, value, &any_queue()).marker());
  }

  void copy_into(Slot& dst, Slot& src) {
    if (!src.memory.allocation) return;
    const size_t size = 1 + dice_.below(std::min(dst.memory.nbytes, src.memory.nbytes));
    const size_t to = dice_.below(dst.memory.nbytes - size + 1);
    const size_t from = dice_.below(src.memory.nbytes - size + 1);
    try {
      const Event done = copy_bytes_async(dst.memory.slice(to, size), src.memory.slice(from, size),
                                          size, dice_.one_in(2) ? &any_queue() : nullptr);
      if (&dst != &src) src.work.emplace_back(*done.marker());
      if (&dst != &src) dst.work.emplace_back(*done.marker());
    } catch (const Error& error) {
      // Only an overlapping copy allocates.
      EXPECT_TRUE(&dst == &src && error.status() == USMEM_ERROR_OUT_OF_MEMORY) << error.what();
      return;
    }
    std::memmove(dst.expected.data() + to, src.expected.data() + from, size);
  }

  void drop(Slot& slot) {
    const usmem_kind kind = slot.memory.kind();
    const size_t size = slot.memory.nbytes;
    dropped_.push_back({static_cast<char*>(slot.memory.pointer()), size, std::move(slot.work)});
    slot = {};
    // The request that is most likely to get the same block back, or half of it.
    if (dice_.one_in(2)) allocate_into(slot, kind, dice_.one_in(4) ? size / 2 + 1 : size);
  }

  void drop_with_witness(Slot& slot, Ref<HostData> found, const Ref<Marker>& done) {
    witnesses_.push_back({std::move(found), std::move(slot.expected), done});
    slot.work.push_back(done);
    drop(slot);
    if (witnesses_.size() == 24) check_witnesses();
  }

  void drop_while_read(Slot& slot) {
    const auto found = make_ref<HostData>(Data(slot.memory.nbytes));
    const Event done =
        copy_bytes_async(found->view(), slot.memory, slot.memory.nbytes, &any_queue());
    drop_with_witness(slot, found, *done.marker());
  }

  // Another library reads the block and then overwrites it, on a queue that it soon destroys.
  void drop_while_exported(Slot& slot) {
    const Ref<Queue> consumer = Queue::create(*context_, slot.memory.allocation->device());
    consumer->note_shared();
    export_to_queue(slot.memory, *consumer);
    const auto found = make_ref<HostData>(Data(slot.memory.nbytes));
    const Address block = slot.memory.address();
    const Address host{found->data.data(), 0, found->data.data(), USMEM_KIND_UNKNOWN};
    const size_t size = slot.memory.nbytes;
    consumer->backend().call(&usmem_backend::copy, consumer->handle(), &host, &block, size, 0U);
    consumer->backend().call(&usmem_backend::fill, consumer->handle(), &block, 0xee, size);
    drop_with_witness(slot, found, secret_marker(*consumer));
  }

  void swap_for_view(Slot& slot) {
    slot.memory =
        view_pointer(*slot.memory.queue, slot.memory.pointer(), slot.memory.nbytes, false, {});
  }

  static void check(Slot& slot) { EXPECT_TRUE(same(read(slot.memory), slot.expected)); }

  void check_witnesses() {
    while (!witnesses_.empty()) {
      std::swap(dice_.pick(witnesses_), witnesses_.back());
      witnesses_.back().done->wait();
      EXPECT_TRUE(same(witnesses_.back().found->data, witnesses_.back().expected))
          << "work on a dropped block did not see its own data";
      witnesses_.pop_back();
    }
  }

  void adjust_pool() {
    Pool& pool = pool_of(any_queue(), dice_.kind());
    const size_t choice = dice_.below(8);
    if (choice < 1) {
      pool.trim();
    } else if (choice < 3) {
      pool.set_budget(dice_.below(3) * 400 * kib);
    } else if (choice < 6) {
      pool.set_limit(dice_.one_in(3) ? std::nullopt : std::optional(dice_.below(3 * mib)));
    } else {
      device_is_small_ = dice_.one_in(2);
      testdev::set_capacity(device_is_small_ ? dice_.below(12 * mib) : size_t{16} << 30);
    }
  }

  Dice dice_;
  ModelCounts& counts_;
  Ref<Context> context_;
  std::array<Ref<Queue>, 4> queues_;
  std::array<Slot, 16> slots_;
  std::vector<Dropped> dropped_;
  std::vector<Witness> witnesses_;
  bool device_is_small_ = false;
};

TEST(PoolModel, NoBlockOverlapsOrIsReusedEarlyAndAllDataIsRight) {
  ModelCounts counts;
  for (uint64_t run = 0; run < scaled(10) && !HasFailure(); ++run) {
    SCOPED_TRACE(concat("USMEM_SOAK_SEED=", first_seed() + run));
    const Holdings before;
    const bool unpooled = (first_seed() + run) % 5 == 0;
    setenv("USMEM_POOL", unpooled ? "off" : "on", 1);
    {
      PoolModel model(first_seed() + run, counts);
      for (int step = 0; step < 1500 && !HasFailure(); ++step) model.step();
      model.finish();
    }
    testdev::reset();
    EXPECT_TRUE(before.are_back());
  }
  unsetenv("USMEM_POOL");
  // Otherwise the runs would prove little.
  EXPECT_GT(counts.reuses, counts.operations / 100);
  EXPECT_GT(counts.reuses_under_work, counts.operations / 1000);
  EXPECT_GT(counts.refusals, 0U);
  print_count("pool model", "operations", counts.operations);
  print_count("pool model", "blocks reused under queued work", counts.reuses_under_work);
}

}  // namespace
}  // namespace usm::testing

// What only SYCL code can show: the table beside a stranger's host tasks, queues and failures.
// The conformance suite covers the rest.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <usmem/backend.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <sycl/sycl.hpp>

namespace {

using Handle = usmem_be_handle;
constexpr size_t size = 4096;
constexpr int64_t a_moment = 30'000'000;
constexpr int64_t long_enough = 60'000'000'000;

#define MUST(call) ASSERT_EQ(table->call, USMEM_OK) << table->last_error()

// Holds a queue back until it is opened, and then writes `value` over the memory.
class Gate {
 public:
  Gate(sycl::queue& queue, void* memory, int value) {
    const std::shared_future<void> opened = signal_.get_future();
    event = queue.submit([&](sycl::handler& command) {
      command.host_task([=] {
        opened.wait();
        std::memset(memory, value, size);
      });
    });
  }
  void open() { signal_.set_value(); }

  sycl::event event;

 private:
  std::promise<void> signal_;  // its destructor opens the gate too
};

class SyclTable : public testing::Test {
 protected:
  void SetUp() override {
    void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    table = reinterpret_cast<usmem_backend_entry>(dlsym(plugin, "usmem_backend_table"))();
    MUST(start());
    auto devices = sycl::device::get_devices();
    const auto found = std::ranges::find_if(devices, [](const sycl::device& candidate) {
      return candidate.has(sycl::aspect::usm_shared_allocations);
    });
    ASSERT_NE(found, devices.end()) << "no SYCL device has shared memory";
    MUST(adopt(USMEM_BE_DEVICE, USMEM_API_SYCL, &*found, nullptr, &device));
    MUST(open_context(&device, 1, USMEM_BE_DEFAULT, &context));
    MUST(open_queue(context, device, 0, &queue));
    MUST(allocate(context, device, USMEM_KIND_SHARED, size, &first));
    MUST(allocate(context, device, USMEM_KIND_SHARED, size, &second));
    std::memset(first.pointer, 0, size);
    std::memset(second.pointer, 0, size);
  }

  sycl::queue native_queue() {
    void* native = nullptr;
    EXPECT_EQ(table->native(USMEM_BE_QUEUE, queue, USMEM_API_SYCL, &native), USMEM_OK);
    return *static_cast<sycl::queue*>(native);
  }

  sycl::queue out_of_order_queue() {
    return {native_queue().get_context(), native_queue().get_device()};
  }

  Handle adopt(sycl::queue theirs) {
    Handle adopted = nullptr;
    EXPECT_EQ(table->adopt(USMEM_BE_QUEUE, USMEM_API_SYCL, &theirs, nullptr, &adopted), USMEM_OK);
    return adopted;
  }

  Handle record(Handle on) {
    Handle event = nullptr;
    EXPECT_EQ(table->record(on, &event), USMEM_OK) << table->last_error();
    return event;
  }

  bool completes(Handle event, int64_t timeout_ns) {
    int32_t done = 0;
    EXPECT_EQ(table->wait(event, timeout_ns, &done), USMEM_OK) << table->last_error();
    return done != 0;
  }

  static bool holds(const usmem_be_address& memory, char value) {
    const auto* bytes = static_cast<const char*>(memory.pointer);
    return std::count(bytes, bytes + size, value) == size;
  }

  const usmem_backend* table = nullptr;
  Handle device = nullptr;
  Handle context = nullptr;
  Handle queue = nullptr;
  usmem_be_address first{};
  usmem_be_address second{};
};

TEST_F(SyclTable, AnAdoptedOutOfOrderQueueRunsInOrder) {
  sycl::queue theirs = out_of_order_queue();
  ASSERT_FALSE(theirs.is_in_order());
  Handle adopted = adopt(theirs);

  Gate gate(theirs, first.pointer, 7);
  MUST(copy(adopted, &second, &first, size, 0));
  theirs.submit([&](sycl::handler& command) { command.memset(first.pointer, 9, size); });
  Handle end = record(adopted);
  EXPECT_FALSE(completes(end, a_moment));
  gate.open();
  ASSERT_TRUE(completes(end, long_enough));
  EXPECT_TRUE(holds(second, 7));
  EXPECT_TRUE(holds(first, 9));
}

TEST_F(SyclTable, ABlockingCopyFollowsAStrangersWork) {
  sycl::queue ours = native_queue();
  Gate gate(ours, first.pointer, 5);
  auto copied = std::async(
      std::launch::async, [&] { return table->copy(queue, &second, &first, size, USMEM_BE_WAIT); });
  EXPECT_EQ(copied.wait_for(std::chrono::nanoseconds(a_moment)), std::future_status::timeout);
  gate.open();
  EXPECT_EQ(copied.get(), USMEM_OK);
  EXPECT_TRUE(holds(second, 5));
}

TEST_F(SyclTable, AQueueFollowsAStrangersEvent) {
  sycl::queue theirs = out_of_order_queue();
  char value = 0;
  for (Handle on : {queue, adopt(out_of_order_queue())}) {
    Gate gate(theirs, first.pointer, ++value);
    Handle event = nullptr;
    MUST(adopt(USMEM_BE_EVENT, USMEM_API_SYCL, &gate.event, nullptr, &event));
    MUST(order_after(on, event));
    MUST(copy(on, &second, &first, size, 0));
    Handle end = record(on);
    EXPECT_FALSE(completes(end, a_moment));
    gate.open();
    ASSERT_TRUE(completes(end, long_enough));
    EXPECT_TRUE(holds(second, value));
  }
}

TEST_F(SyclTable, ReleasingABusyQueueDoesNotWait) {
  std::optional<sycl::queue> ours = native_queue();
  Gate gate(*ours, first.pointer, 4);
  ours.reset();
  MUST(copy(queue, &second, &first, size, 0));
  Handle end = record(queue);
  auto released = std::async(std::launch::async, table->release, USMEM_BE_QUEUE, queue);
  EXPECT_EQ(released.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  gate.open();
  ASSERT_TRUE(completes(end, long_enough));
  EXPECT_TRUE(holds(second, 4));
}

TEST_F(SyclTable, AnAsynchronousErrorIsRaisedOnceByTheNextWait) {
  native_queue().submit([](sycl::handler& command) {
    command.host_task([] { throw std::runtime_error("the task broke"); });
  });
  int32_t done = 0;
  EXPECT_EQ(table->wait(record(queue), long_enough, &done), USMEM_ERROR_DRIVER);
  EXPECT_STREQ(table->last_error(), "queued SYCL work failed: the task broke");
  MUST(fill(queue, &first, 1, size));
  EXPECT_TRUE(completes(record(queue), long_enough));
  EXPECT_TRUE(holds(first, 1));
}

TEST_F(SyclTable, RowsAreCopiedBetweenEveryPairOfPlaces) {
  std::vector<uint8_t> source(size);
  std::vector<uint8_t> result(size);
  for (size_t i = 0; i < size; ++i) source[i] = static_cast<uint8_t>(i % 251 + 1);
  const usmem_be_address from{nullptr, 0, source.data(), USMEM_KIND_UNKNOWN};
  const usmem_be_address to{nullptr, 0, result.data(), USMEM_KIND_UNKNOWN};
  for (Handle on : {queue, adopt(out_of_order_queue())}) {
    std::ranges::fill(result, 0);
    MUST(copy_rows(on, &first, 11, &from, 13, 10, 100));
    MUST(copy_rows(on, &second, 17, &first, 11, 10, 100));
    MUST(copy_rows(on, &to, 12, &second, 17, 10, 100));
    ASSERT_TRUE(completes(record(on), long_enough));
    for (size_t i = 0; i < size; ++i) {
      ASSERT_EQ(result[i], i < 1200 && i % 12 < 10 ? source[i / 12 * 13 + i % 12] : 0) << i;
    }
  }
}

TEST_F(SyclTable, AStrangersAllocationHasItsKindAndBounds) {
  const sycl::queue ours = native_queue();
  auto* theirs = sycl::malloc_device<char>(100, ours);
  usmem_be_pointer_info info{};
  MUST(query_pointer(context, theirs + 40, &info));
  EXPECT_EQ(info.kind, USMEM_KIND_DEVICE);
  EXPECT_EQ(info.device, device);
  if (ours.get_backend() == sycl::backend::opencl) {
    EXPECT_EQ(info.base, theirs);
    EXPECT_EQ(info.size, 100U);
  }
  sycl::free(theirs, ours);
  MUST(query_pointer(context, &info, &info));
  EXPECT_EQ(info.kind, USMEM_KIND_UNKNOWN);
}

}  // namespace

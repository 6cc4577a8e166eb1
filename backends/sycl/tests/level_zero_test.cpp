// Two Level Zero GPUs, played by two parts of the CPU. This program replaces the few functions of
// the runtime that differ. Like Level Zero's, the OpenCL adapter has no 2-D copy within a device.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <usmem/backend.h>

#include <cstring>
#include <map>
#include <sycl/sycl.hpp>

namespace {

struct Pretence {
  bool can_be_peers = false;
  bool access_is_on = false;
  int direct_peer_copies = 0;
  std::map<const void*, sycl::device> owners;  // of 4 KiB each

  bool is_peers(const void* pointer, const sycl::device& device) const {
    auto owner = owners.upper_bound(pointer);
    if (owner-- == owners.begin()) return false;
    return pointer < static_cast<const char*>(owner->first) + 4096 && owner->second != device;
  }
};

Pretence* pretence = nullptr;

template <class Function>
Function* real(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

void switch_access(bool on) {
  if (!pretence->can_be_peers) throw sycl::exception(sycl::errc::feature_not_supported);
  if (std::exchange(pretence->access_is_on, on) == on) throw sycl::exception(sycl::errc::invalid);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define REPLACES [[gnu::visibility("default")]]

REPLACES sycl::backend sycl::queue::get_backend() const noexcept {
  return pretence ? backend::ext_oneapi_level_zero : get_device().get_backend();
}

REPLACES bool sycl::device::ext_oneapi_can_access_peer(const device&, ext::oneapi::peer_access) {
  return pretence && pretence->can_be_peers;
}
REPLACES void sycl::device::ext_oneapi_enable_peer_access(const device&) { switch_access(true); }
REPLACES void sycl::device::ext_oneapi_disable_peer_access(const device&) { switch_access(false); }

REPLACES bool sycl::device::has(aspect which) const {
  if (pretence && which == aspect::usm_atomic_shared_allocations) return false;
  return real<bool(const device*, aspect)>("_ZNK4sycl3_V16device3hasENS0_6aspectE")(this, which);
}

REPLACES sycl::event sycl::queue::memcpy(void* dst, const void* src, size_t size,
                                         const std::vector<event>& after,
                                         const detail::code_location& where) {
  if (!pretence ||
      !(pretence->is_peers(dst, get_device()) || pretence->is_peers(src, get_device()))) {
    return real<event(queue*, void*, const void*, size_t, decltype(after), decltype(where))>(
        "_ZN4sycl3_V15queue6memcpyEPvPKvmRKSt6vectorINS0_5eventESaIS6_EERKNS0_6detail13code_"
        "locationE")(this, dst, src, size, after, where);
  }
  if (!pretence->access_is_on) throw exception(errc::runtime, "a peer's memory is not mapped");
  ++pretence->direct_peer_copies;
  return submit([&](handler& command) {
    command.depends_on(after);
    command.host_task([=] { std::memcpy(dst, src, size); });
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace {

#define SUCCEEDS(call) ASSERT_EQ(table->call, USMEM_OK) << table->last_error()

class LevelZero : public testing::Test {
 protected:
  using Bytes = std::array<uint8_t, 4096>;

  void SetUp() override {
    void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    table = reinterpret_cast<usmem_backend_entry>(dlsym(plugin, "usmem_backend_table"))();
    SUCCEEDS(start());
    const sycl::device cpu(sycl::cpu_selector_v);
    if (cpu.get_info<sycl::info::device::partition_max_sub_devices>() < 2) {
      GTEST_SKIP() << "the CPU cannot be split in two";
    }
    auto parts = cpu.create_sub_devices<sycl::info::partition_property::partition_by_counts>(
        std::vector<size_t>{1, 1});
    for (const int i : {0, 1}) {
      SUCCEEDS(adopt(USMEM_BE_DEVICE, USMEM_API_SYCL, &parts[i], nullptr, &devices[i]));
    }
    usmem_be_handle context = nullptr;
    SUCCEEDS(open_context(devices.data(), 2, 0, &context));
    SUCCEEDS(open_queue(context, devices[0], 0, &queue));
    SUCCEEDS(allocate(context, devices[0], USMEM_KIND_DEVICE, sizeof(Bytes), &near));
    SUCCEEDS(allocate(context, devices[0], USMEM_KIND_DEVICE, sizeof(Bytes), &beside));
    SUCCEEDS(allocate(context, devices[1], USMEM_KIND_DEVICE, sizeof(Bytes), &far));
    gpus.owners = {{near.pointer, parts[0]}, {beside.pointer, parts[0]}, {far.pointer, parts[1]}};
    pretence = &gpus;
  }
  void TearDown() override { pretence = nullptr; }

  static usmem_be_address on_host(Bytes& bytes) {
    return {nullptr, 0, bytes.data(), USMEM_KIND_UNKNOWN};
  }

  // Packs the first half of four rows from `near` into `target`.
  void expect_rows_to_reach(const usmem_be_address& target) {
    Bytes sent;
    Bytes seen{};
    for (size_t i = 0; i < sent.size(); ++i) sent[i] = static_cast<uint8_t>(i % 251);
    const usmem_be_address from = on_host(sent);
    const usmem_be_address to = on_host(seen);
    SUCCEEDS(copy(queue, &near, &from, sent.size(), USMEM_BE_WAIT));
    SUCCEEDS(copy_rows(queue, &target, 512, &near, 1024, 512, 4));
    SUCCEEDS(copy(queue, &to, &target, 2048, USMEM_BE_WAIT));
    for (size_t i = 0; i < 2048; ++i) ASSERT_EQ(seen[i], sent[i / 512 * 1024 + i % 512]) << i;
  }

  const usmem_backend* table = nullptr;
  Pretence gpus;
  std::array<usmem_be_handle, 2> devices{};
  usmem_be_handle queue = nullptr;
  usmem_be_address near{};
  usmem_be_address beside{};
  usmem_be_address far{};
};

TEST_F(LevelZero, RowsAreCopiedWithinADevice) { expect_rows_to_reach(beside); }

TEST_F(LevelZero, SharedMemoryMigratesWholeUnlikeTheProcessors) {
  for (const int64_t expected : {1, 0}) {
    usmem_be_value value{};
    SUCCEEDS(query(USMEM_BE_DEVICE, devices[0], "migrates_shared_whole", &value));
    EXPECT_EQ(*value.numbers, expected);
    pretence = nullptr;
  }
}

TEST_F(LevelZero, ACopyGoesThroughTheHostWithoutPeerAccess) {
  expect_rows_to_reach(far);
  EXPECT_EQ(gpus.direct_peer_copies, 0);
}

TEST_F(LevelZero, ACopyTurnsPeerAccessOnEvenAfterItWasTurnedOff) {
  gpus.can_be_peers = true;
  for (const int copies : {5, 10}) {
    expect_rows_to_reach(far);
    EXPECT_EQ(gpus.direct_peer_copies, copies);
    int32_t answer = 0;
    SUCCEEDS(peer(devices[0], devices[1], USMEM_BE_PEER_OFF, &answer));
  }
}

TEST_F(LevelZero, AnotherLibraryMayHaveTurnedPeerAccessOn) {
  gpus.can_be_peers = gpus.access_is_on = true;
  expect_rows_to_reach(far);
  EXPECT_EQ(gpus.direct_peer_copies, 5);
}

}  // namespace

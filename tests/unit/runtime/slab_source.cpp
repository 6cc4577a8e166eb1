// A pool over a source that is not a driver.
#include <map>

#include "unit/runtime/fixture.hpp"

namespace usm::testing {
namespace {

constexpr size_t ledger_capacity = size_t{8} << 20;

// Hands out buffers that are only numbers, and notes which are out.
class LedgerSlabs final : public SlabSource {
 public:
  LedgerSlabs(std::map<Handle, size_t>& out, bool scarce) : out_(out), scarce_(scarce) {}

  Address allocate(size_t size) override {
    if (size > ledger_capacity) fail(USMEM_ERROR_OUT_OF_MEMORY, "the ledger is full");
    auto* buffer = reinterpret_cast<Handle>(++made_);
    out_[buffer] = size;
    return {buffer, 0, nullptr, USMEM_KIND_DEVICE};
  }
  void free(const Address& slab, size_t size) override {
    EXPECT_EQ(out_.at(slab.base), size);
    out_.erase(slab.base);
  }
  bool is_scarce() const override { return scarce_; }

 private:
  std::map<Handle, size_t>& out_;
  bool scarce_;
  uintptr_t made_ = 0;
};

class OverLedger : public OnTestDevice {
 protected:
  Pool& pool_over_ledger(bool scarce) {
    return context->part<Pool>(*device, -1, [&] {
      return std::make_unique<Pool>(*context, *device, USMEM_KIND_DEVICE,
                                    std::make_unique<LedgerSlabs>(out, scarce));
    });
  }
  std::map<Handle, size_t> out;
};

TEST_F(OverLedger, BlocksShareASlabThatGoesBackWithTheContext) {
  {
    Pool& pool = pool_over_ledger(false);
    const Ref<Allocation> first = pool.allocate(*one, 100, 0);
    const Ref<Allocation> second = pool.allocate(*one, 100, 0);
    ASSERT_EQ(out.size(), 1U);
    EXPECT_EQ(first->address().base, out.begin()->first);
    EXPECT_EQ(second->address().base, out.begin()->first);
    EXPECT_NE(first->address().offset, second->address().offset);
  }
  one = two = nullptr;
  context = nullptr;
  ASSERT_TRUE(eventually(release_ready));
  EXPECT_TRUE(out.empty());
}

TEST_F(OverLedger, AScarceSourceIsAskedForNoMoreThanIsNeeded) {
  Pool& pool = pool_over_ledger(true);
  constexpr size_t size = size_t{1} << 20;
  pool.allocate(*one, size, 0);
  EXPECT_EQ(pool.stats().reserved, size);
  EXPECT_EQ(pool.trim(), size);
  EXPECT_TRUE(out.empty());
}

TEST_F(OverLedger, ItsRefusalReachesTheCaller) {
  try {
    pool_over_ledger(false).allocate(*one, 2 * ledger_capacity, 0);
    FAIL() << "the source cannot have given this much";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), USMEM_ERROR_OUT_OF_MEMORY);
    EXPECT_NE(std::string_view(error.what()).find("the ledger is full"), std::string_view::npos);
  }
}

}  // namespace
}  // namespace usm::testing

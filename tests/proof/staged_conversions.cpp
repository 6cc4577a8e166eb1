// Where a staged copy converts, seen by the test device's count of kernels.
#include "copy/cast_options.hpp"
#include "proof/fault_kernels.hpp"
#include "proof/fault_scenarios.hpp"

namespace usm::testing {
namespace {

class StagedConversions : public ::testing::Test {
 protected:
  static constexpr int64_t count = 700 * kib;

  void SetUp() override { install_test_compiler(); }
  void TearDown() override {
    testdev::reset();
    EXPECT_TRUE(before_.are_back());
  }

  static Array vector_in(const Memory& memory, Scalar scalar) {
    return view_array(memory, 0, dense_layout({count}, DType{scalar}.itemsize()), {scalar});
  }

  // Up as `on_device`, and down again as `on_host`. Returns the kernels of each way.
  static std::pair<size_t, size_t> kernels_in_round_trip(Scalar on_host, Scalar on_device,
                                                         size_t spare_bytes = 64 * mib) {
    const World world;
    const int64_t itemsize = DType{on_host}.itemsize();
    Data values(count * itemsize);
    const Data low_bytes = random_data(count, 1);
    for (int64_t index = 0; index < count; ++index) values[index * itemsize] = low_bytes[index];
    Data back(values.size());
    const Array middle = vector_in(allocate(*world.one, USMEM_KIND_DEVICE, 2 * count), on_device);
    testdev::set_capacity(testdev::allocated_bytes() + spare_bytes);
    const auto kernels_in = [](const Array& dst, const Array& src) {
      const size_t before = testdev::call_count("launch");
      convert(dst, src, {Casting::unsafe});
      return testdev::call_count("launch") - before;
    };
    const size_t up = kernels_in(middle, vector_in(viewing(values), on_host));
    const size_t down = kernels_in(vector_in(viewing(back), on_host), middle);
    EXPECT_TRUE(same(back, values));
    return {up, down};
  }

 private:
  Holdings before_;
};

TEST_F(StagedConversions, TheDeviceConvertsWhenItsTypeIsWider) {
  const auto [up, down] = kernels_in_round_trip(Scalar::uint8, Scalar::int16);
  EXPECT_GT(up, 0U);
  EXPECT_GT(down, 0U);
}

TEST_F(StagedConversions, TheHostConvertsWhenItsTypeIsWider) {
  EXPECT_EQ(kernels_in_round_trip(Scalar::int16, Scalar::uint8), (std::pair<size_t, size_t>()));
}

TEST_F(StagedConversions, TheHostConvertsForADeviceWithNoRoomForScratch) {
  EXPECT_EQ(kernels_in_round_trip(Scalar::uint8, Scalar::int16, 0), (std::pair<size_t, size_t>()));
}

}  // namespace
}  // namespace usm::testing

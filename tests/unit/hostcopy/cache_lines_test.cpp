#include "copy/host/cache_lines.hpp"

#include "support/data.hpp"

namespace usm::testing {
namespace {

TEST(DeviceBufferLoops, CopyEveryLengthAtEveryAlignment) {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the processor has no AVX2";
#else
  GTEST_SKIP() << "these loops are for x86-64";
#endif
  const Data source = random_data(40 * kib, 1);
  for (const bool writes_buffer : {false, true}) {
    for (const Stores stores : {Stores::cached, Stores::streaming}) {
      const hostcopy::RunLoop loop = hostcopy::device_buffer_loop(writes_buffer, stores);
      for (const int64_t bytes : {0, 1, 63, 64, 200, 2048, 4097, 16384, 16450, 33000}) {
        for (int64_t shift = 0; shift < 64; shift += 7) {
          Data found(source.size(), 0xA5);
          Data expected = found;
          std::copy_n(source.begin() + 3, bytes, expected.begin() + shift);
          loop(reinterpret_cast<char*>(found.data()) + shift,
               reinterpret_cast<const char*>(source.data()) + 3, bytes);
          ASSERT_TRUE(same(found, expected)) << bytes << " bytes at " << shift;
        }
      }
    }
  }
}

}  // namespace
}  // namespace usm::testing

#include "copy/host/host_copy.hpp"

#include "copy/host/vector_kernels.hpp"
#include "fenced_bytes.hpp"
#include "on_each_isa.hpp"
#include "unit/layout/random_copy.hpp"

namespace usm::testing {
namespace {

// Compares with the naive loop: the elements, the gaps between them, and guard bytes all round.
class CopyChecker {
 public:
  explicit CopyChecker(uint32_t seed) : random(seed), noise_(random.bytes((1 << 20) + 7)) {}

  void check(const CopyShape& shape, HostCopyOptions options) {
    const Side to = side_of(shape, &Axis::dst_stride);
    const Side from = side_of(shape, &Axis::src_stride);
    const FencedBytes source(from.size);
    char* src = random.one_in(2) ? source.begin() : source.end() - from.size;
    for (int64_t at = 0; at < from.size; at += 500009) {
      std::memcpy(src + at, &noise_[random.below(500000)],
                  std::min<int64_t>(500009, from.size - at));
    }
    const int64_t start = 128 + (random.one_in(2) ? random.below(64) : 16 * random.below(4));
    std::vector<char> expected(start + to.size + 128);
    std::memset(expected.data(), 0x5a, expected.size());
    std::vector<char> found = expected;
    naive_copy(shape.axes.begin(), shape.axes.end(), shape.itemsize, &expected[start + to.origin],
               src + from.origin);
    host_copy(plan_copy(shape), &found[start + to.origin], src + from.origin, options);
    EXPECT_EQ(std::memcmp(found.data(), expected.data(), found.size()), 0)
        << describe(shape) << ", stores " << static_cast<int>(options.stores);
  }

  void check_both_stores(const CopyShape& shape) {
    check(shape, {0, Stores::cached});
    check(shape, {0, Stores::streaming});
  }

  RandomCopies random;

 private:
  std::vector<char> noise_;
};

class HostCopy : public OnEachIsa {};

void check_random_copies(uint32_t seed, int rounds, int64_t least_bytes, int64_t most_bytes) {
  CopyChecker checker(seed + ::testing::GTEST_FLAG(random_seed));
  for (int round = 0; round < rounds && !::testing::Test::HasFailure(); ++round) {
    const int64_t bytes = least_bytes + checker.random.below(most_bytes - least_bytes);
    checker.check(checker.random.shape(bytes), {0, static_cast<Stores>(round % 3)});
  }
}

TEST_P(HostCopy, SmallRandomLayouts) {
  run([] { check_random_copies(1, 1500, 1, 20'000); });
}

TEST_P(HostCopy, RandomLayoutsOfSeveralTiles) {
  run([] { check_random_copies(2, 250, 20'000, 600'000); });
}

TEST_P(HostCopy, RandomLayoutsOnThreads) {
  run([] { check_random_copies(3, 40, 1'100'000, 3'000'000); });
}

TEST_P(HostCopy, EveryShortAxisBothWays) {
  run([] {
    CopyChecker checker(4);
    for (const int64_t size : {1, 2, 4, 8, 16}) {
      for (int64_t channels = 2; channels <= 18; ++channels) {
        const int64_t pixels = 2100 + checker.random.below(64);
        const int64_t pixel = channels * size;
        checker.check_both_stores({{{channels, pixels * size, size}, {pixels, size, pixel}}, size});
        checker.check_both_stores({{{channels, size, pixels * size}, {pixels, pixel, size}}, size});
      }
    }
  });
}

TEST_P(HostCopy, LinesOfEveryShortLengthAndStep) {
  run([] {
    CopyChecker checker(9);
    for (const int64_t size : {1, 2, 4, 8, 16}) {
      for (int64_t cells = 1; cells <= 70; cells += 1 + cells / 34) {
        for (const int64_t step : {0, 1, -1, 3, -2}) {
          const int64_t gaps = checker.random.one_in(4) ? 2 : 1;
          const Axes axes{{3, 150 * size, 220 * size}, {cells, gaps * size, step * size}};
          checker.check({axes, size}, {});
          for (const int64_t unit : {size, size / 2}) {
            if (unit < 2 || unit > 8) continue;
            CopyShape swapping{axes, 1};
            swapping.axes.push_back({size / unit, unit, unit});
            swapping.axes.push_back({unit, 1, -1});
            checker.check(swapping, {});
          }
        }
      }
    }
  });
}

TEST_P(HostCopy, TransposesCellsOfEverySize) {
  run([] {
    CopyChecker checker(5);
    for (int64_t cell = 1; cell <= 140; ++cell) {
      checker.check_both_stores({{{37, 41 * cell, cell}, {41, cell, 37 * cell}, {cell, 1, 1}}, 1});
    }
  });
}

TEST_P(HostCopy, TransposesSeveralPanelsOfWhichTheLastIsNarrower) {
  run([] {
    CopyChecker checker(8);
    constexpr int64_t rows = 300;
    for (const int64_t columns : {1100, 2179, 3201}) {
      const int64_t matrix = rows * columns * 4;
      checker.check_both_stores(
          {{{2, matrix, matrix}, {rows, columns * 4, 4}, {columns, 4, rows * 4}}, 4});
    }
  });
}

// Only some processors ever choose this loop.
TEST_P(HostCopy, TheLoopForRunsTakesAnyAlignment) {
  run([] {
    const hostcopy::VectorKernels* kernels = hostcopy::vector_kernels();
    const std::vector<char> source = RandomCopies(10).bytes(700);
    for (int64_t start = 0; kernels != nullptr && start < 64; ++start) {
      const int64_t bytes = 64 + 9 * start;
      std::vector<char> expected(800);
      std::vector<char> found = expected;
      std::memcpy(&expected[start], &source[3], bytes);
      kernels->copy(&found[start], &source[3], bytes);
      EXPECT_EQ(found, expected) << start;
    }
  });
}

TEST_P(HostCopy, SpansPastFourGiB) {
  run([] {
    constexpr int64_t rows = 70;
    constexpr int64_t columns = 300;
    constexpr int64_t pitch = (64 << 20) + 4;
    const FencedBytes sparse(rows * pitch);
    const std::vector<char> values = RandomCopies(6).bytes(rows * columns * 4);
    host_copy(plan_copy({{{rows, pitch, 4}, {columns, 4, rows * 4}}, 4}), sparse.begin(),
              values.data());
    EXPECT_EQ(std::memcmp(sparse.begin() + (rows - 1) * pitch, &values[(rows - 1) * 4], 4), 0);
    std::vector<char> back(values.size());
    host_copy(plan_copy({{{rows, 4, pitch}, {columns, rows * 4, 4}}, 4}), back.data(),
              sparse.begin());
    EXPECT_TRUE(back == values);
  });
}

TEST_P(HostCopy, CopiesAndFillsBytesAtAnyAlignment) {
  run([] {
    RandomCopies random(7);
    const std::vector<char> src = random.bytes(10 << 20);
    for (int round = 0; round < 200; ++round) {
      const int64_t size = round == 0 ? 9 << 20 : random.below(round % 10 == 1 ? 3 << 20 : 20'000);
      const int64_t start = 64 + random.below(4096);
      const char* from = &src[random.below(4096)];
      const HostCopyOptions options{static_cast<int>(random.below(4)),
                                    static_cast<Stores>(round % 3)};
      std::vector<char> expected(start + size + 64);
      std::vector<char> found = expected;
      std::memcpy(&expected[start], from, size);
      host_copy_bytes(&found[start], from, size, options);
      ASSERT_EQ(std::memcmp(found.data(), expected.data(), found.size()), 0) << round;
      std::memset(&expected[start], 0xc3, size);
      host_fill_bytes(&found[start], 0xc3, size, options);
      ASSERT_EQ(std::memcmp(found.data(), expected.data(), found.size()), 0) << round;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Isa, HostCopy, ::testing::Values("avx2", "portable", "scalar"),
                         [](const auto& info) { return info.param; });

TEST(HostCopyIsa, AnUnknownNameIsAnError) {
  in_child_with({{"USMEM_ISA", "mmx"}}, [] {
    EXPECT_TRUE(error_text_of(host_copy_isa).starts_with("USMEM_ISA is 'mmx'"));
  });
}

}  // namespace
}  // namespace usm::testing

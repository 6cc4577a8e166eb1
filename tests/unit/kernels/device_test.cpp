// Runs the kernels on every CUDA and OpenCL device that has a compiler.
// USMEM_TEST_KERNEL_CASES sets the number of random cases, and USMEM_TEST_KERNEL_BYTES their size.
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <thread>

#include "unit/kernels/cases.hpp"
#include "unit/kernels/rig.hpp"

namespace usm::kernel_test {
namespace {

void copy_naively(const Axis* axis, const CopyShape& shape, uint8_t* dst, const uint8_t* src) {
  if (axis == shape.axes.end()) {
    std::memcpy(dst, src, shape.itemsize);
    return;
  }
  for (int64_t index = 0; index < axis->extent; ++index) {
    copy_naively(axis + 1, shape, dst + index * axis->dst_stride, src + index * axis->src_stride);
  }
}

// The source's allocation ends with its last element, so a bounds checker sees any read past it.
::testing::AssertionResult copies(Rig& rig, const Case& copy) {
  const Extent to = copy.reach(&Axis::dst_stride);
  const Extent from = copy.reach(&Axis::src_stride);
  const int64_t dst_zero = guard + copy.dst_skew - to.begin;
  const int64_t src_zero = copy.src_skew - from.begin;
  const Buffer source = random_bytes(src_zero + from.end, 1);
  Buffer expected = random_bytes(dst_zero + to.end + guard, 2);
  const Rig::Block dst(rig, expected.size());
  const Rig::Block src(rig, source.size());
  dst.write(0, expected);
  src.write(0, source);
  rig.kernels.launch(rig.queue.get(), copy.shape, dst.at(dst_zero), src.at(src_zero));
  copy_naively(copy.shape.axes.begin(), copy.shape, &expected[dst_zero], &source[src_zero]);
  const Buffer found = dst.read(0, expected.size());
  if (found == expected) return ::testing::AssertionSuccess();
  const auto wrong = std::mismatch(found.begin(), found.end(), expected.begin()).first;
  return ::testing::AssertionFailure()
         << "byte " << wrong - found.begin() - dst_zero << " is wrong: " << copy.text();
}

class Kernels : public OnDevices {};

TEST_P(Kernels, EachFormCopiesExactly) {
  on_each_device([](Rig& rig) {
    for (const int64_t size : {1, 2, 4, 8, 16}) {
      for (const Case& copy : cases_of_each_form(size)) EXPECT_TRUE(copies(rig, copy));
    }
  });
}

TEST_P(Kernels, RandomLayoutsCopyExactly) {
  const int count = setting("USMEM_TEST_KERNEL_CASES", 400);
  const int bytes = setting("USMEM_TEST_KERNEL_BYTES", 100000);
  on_each_device([&](Rig& rig) {
    RandomCases cases(1);
    for (int index = 0; index < count; ++index) {
      const int64_t size = 1 << index % 5;
      ASSERT_TRUE(copies(rig, cases.next(size, bytes / size)));
    }
  });
}

TEST_P(Kernels, EmptySingleAndDeepCopies) {
  Numbers order(21);
  std::iota(order.rbegin(), order.rend(), 0);
  Case deep = permuted(4, Numbers(order.size(), 2), order);
  deep.shape.axes.resize(65, {1, 7, 9});
  on_each_device([&](Rig& rig) {
    rig.kernels.launch(rig.queue.get(), {{{0, 1, 1}}, 1}, {}, {});
    EXPECT_TRUE(copies(rig, {{{}, 4}, 4, 8}));
    EXPECT_TRUE(copies(rig, deep));
  });
}

// Only the rows are touched, so the allocation costs no memory on a CPU.
TEST_P(Kernels, SpansPastFourGibibytes) {
  constexpr int64_t rows = 64;
  constexpr int64_t pitch = 66 << 20;
  bool ran = false;
  on_each_device([&](Rig& rig) {
    const auto most = backend_->number(USMEM_BE_DEVICE, rig.device, "max_mem_alloc_size");
    if (most.value_or(0) < rows * pitch) return;
    ran = true;
    const Rig::Block sparse(rig, rows * pitch);
    const Rig::Block dense(rig, rows * 512);
    const auto check = [&](int64_t columns, int64_t dense_row, int64_t dense_column) {
      const Buffer source = random_bytes(rows * 512, columns + dense_row);
      const CopyShape out{{{rows, pitch, dense_row}, {columns, 4, dense_column}}, 4};
      const CopyShape back{{{rows, dense_row, pitch}, {columns, dense_column, 4}}, 4};
      dense.write(0, source);
      rig.kernels.launch(rig.queue.get(), out, sparse.at(0), dense.at(0));
      for (int64_t row = 0; row < rows; ++row) {
        Buffer expected(columns * 4);
        copy_naively(&out.axes[1], out, expected.data(), &source[row * dense_row]);
        ASSERT_EQ(sparse.read(row * pitch, expected.size()), expected) << "row " << row;
      }
      dense.write(0, Buffer(source.size()));
      rig.kernels.launch(rig.queue.get(), back, dense.at(0), sparse.at(0));
      EXPECT_EQ(dense.read(0, rows * columns * 4),
                Buffer(source.begin(), source.begin() + rows * columns * 4));
    };
    check(3, 12, 4);
    check(127, 127 * 4, 4);
    check(127, 4, rows * 4);
    check(128, 4, rows * 4);
  });
  if (!ran) GTEST_SKIP() << "no device allocates " << rows * pitch << " bytes at once";
}

TEST_P(Kernels, SmallGroupsCopyExactly) {
  Spy::answers["max_work_group_size"] = 24;
  Rig rig(*backend_, devices_.front());
  EXPECT_TRUE(copies(rig, permuted(2, {131, 67}, {1, 0})));
  EXPECT_TRUE(copies(rig, permuted(2, {13, 7}, {1, 0})));
  // More groups than one launch of a fixed width holds.
  EXPECT_TRUE(copies(rig, permuted(2, {331, 167}, {1, 0})));
}

TEST_P(Kernels, CompilesOnceAndSurvivesItsCache) {
  Spy::hides_binaries = false;
  const ScratchFolder cache;
  setenv("USMEM_CACHE_DIR", cache.path.c_str(), 1);
  const auto compiles_of_a_new_user = [&] {
    Spy::builds[USMEM_BE_SOURCE] = 0;
    Rig rig(*backend_, devices_.front());
    std::vector<std::jthread> threads;
    for (int64_t index = 0; index < 4; ++index) {
      threads.emplace_back([&rig, index] {
        EXPECT_TRUE(copies(rig, permuted(4, {5 + index, 7}, {1, 0})));
      });
    }
    threads.clear();
    return Spy::builds[USMEM_BE_SOURCE].load();
  };
  EXPECT_EQ(compiles_of_a_new_user(), 1);
  EXPECT_EQ(compiles_of_a_new_user(), 0);
  EXPECT_EQ(Spy::builds[USMEM_BE_BINARY], 1);

  std::filesystem::resize_file(cache.only_file(), 100);
  EXPECT_EQ(compiles_of_a_new_user(), 1);
  EXPECT_EQ(compiles_of_a_new_user(), 0);

  Spy::refuses_binaries = true;
  EXPECT_EQ(compiles_of_a_new_user(), 1);
  setenv("USMEM_CACHE_DIR", (cache.only_file() / "not a folder").c_str(), 1);
  EXPECT_EQ(compiles_of_a_new_user(), 1);
}

INSTANTIATE_TEST_SUITE_P(On, Kernels, ::testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

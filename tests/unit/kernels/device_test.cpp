// Runs the kernels on every CUDA and OpenCL device that has a compiler.
// USMEM_TEST_KERNEL_CASES sets the number of random cases, and USMEM_TEST_KERNEL_BYTES their size.
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <thread>

#include "copy/device/copy_kernels.hpp"
#include "support/ci.hpp"
#include "tables.hpp"
#include "unit/kernels/cases.hpp"
#include "unit/kernels/scratch.hpp"

namespace usm::kernel_test {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr int64_t guard = 64;

Bytes random_bytes(int64_t count, uint32_t seed) {
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = (seed = seed * 1664525 + 1013904223) >> 24;
  return bytes;
}

void copy_naively(const Axis* axis, const CopyShape& shape, uint8_t* dst, const uint8_t* src) {
  if (axis == shape.axes.end()) {
    std::memcpy(dst, src, shape.itemsize);
    return;
  }
  for (int64_t index = 0; index < axis->extent; ++index) {
    copy_naively(axis + 1, shape, dst + index * axis->dst_stride, src + index * axis->src_stride);
  }
}

// The table of the back end under test, with its builds counted.
struct Spy {
  static inline const usmem_backend* real = nullptr;
  static inline std::atomic<int> builds[3];
  static inline bool refuses_binaries = false;
  static inline bool hides_binaries = true;
  static inline int64_t threads = 0;

  static usmem_backend table(const usmem_backend& of) {
    real = &of;
    for (auto& count : builds) count = 0;
    refuses_binaries = false;
    hides_binaries = true;
    threads = 0;
    usmem_backend table = of;
    table.build = [](Handle context, Handle device, int32_t format, const void* code, size_t size,
                     const char* options, Handle* program) -> usmem_status {
      ++builds[format];
      if (format == USMEM_BE_BINARY && refuses_binaries) return USMEM_ERROR_BUILD;
      return real->build(context, device, format, code, size, options, program);
    };
    table.query = [](int32_t type, Handle object, const char* key,
                     usmem_be_value* out) -> usmem_status {
      // PoCL compiles a kernel once more to hand its binary over.
      if (hides_binaries && type == USMEM_BE_PROGRAM) return USMEM_ERROR_UNSUPPORTED;
      if (threads == 0 || std::strcmp(key, "max_work_group_size") != 0) {
        return real->query(type, object, key, out);
      }
      *out = {nullptr, &threads, 1};
      return USMEM_OK;
    };
    return table;
  }
};

struct Rig {
  Rig(const Backend& backend, Handle device)
      : backend(backend),
        device(device),
        context(open_handle(backend, USMEM_BE_CONTEXT, &usmem_backend::open_context, &device,
                            size_t{1}, uint32_t{0})),
        queue(open_handle(backend, USMEM_BE_QUEUE, &usmem_backend::open_queue, context.get(),
                          device, uint32_t{0})),
        kernels(backend, context.get(), device) {}

  struct Block {
    Block(Rig& rig, size_t size) : rig(rig), size(size) {
      rig.backend.call(&usmem_backend::allocate, rig.context.get(), rig.device, USMEM_KIND_DEVICE,
                       size, &address);
    }
    ~Block() {
      report_if_fails("free", [&] {
        rig.backend.call(&usmem_backend::free, rig.context.get(), rig.device, &address, size);
      });
    }
    Address at(int64_t offset) const { return be::advance(address, offset); }
    void write(int64_t offset, Bytes bytes) const {
      move(at(offset), {nullptr, 0, bytes.data(), USMEM_KIND_UNKNOWN}, bytes.size());
    }
    Bytes read(int64_t offset, size_t count) const {
      Bytes bytes(count);
      move({nullptr, 0, bytes.data(), USMEM_KIND_UNKNOWN}, at(offset), count);
      return bytes;
    }
    void move(const Address& to, const Address& from, size_t count) const {
      rig.backend.call(&usmem_backend::copy, rig.queue.get(), &to, &from, count,
                       uint32_t{USMEM_BE_WAIT});
    }

    Rig& rig;
    size_t size;
    Address address{};
  };

  // The source's allocation ends with its last element, so a bounds checker sees any read past it.
  testing::AssertionResult copies(const Case& copy) {
    const Extent to = copy.reach(&Axis::dst_stride);
    const Extent from = copy.reach(&Axis::src_stride);
    const int64_t dst_zero = guard + copy.dst_skew - to.begin;
    const int64_t src_zero = copy.src_skew - from.begin;
    const Bytes source = random_bytes(src_zero + from.end, 1);
    Bytes expected = random_bytes(dst_zero + to.end + guard, 2);
    const Block dst(*this, expected.size());
    const Block src(*this, source.size());
    dst.write(0, expected);
    src.write(0, source);
    kernels.launch(queue.get(), copy.shape, dst.at(dst_zero), src.at(src_zero));
    copy_naively(copy.shape.axes.begin(), copy.shape, &expected[dst_zero], &source[src_zero]);
    const Bytes found = dst.read(0, expected.size());
    if (found == expected) return testing::AssertionSuccess();
    const auto wrong = std::mismatch(found.begin(), found.end(), expected.begin()).first;
    return testing::AssertionFailure()
           << "byte " << wrong - found.begin() - dst_zero << " is wrong: " << copy.text();
  }

  const Backend& backend;
  Handle device;
  OwnedHandle context;
  OwnedHandle queue;
  CopyKernels kernels;
};

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const usmem_backend& table = GetParam() == "cuda" ? cuda_table() : opencl_table();
    if (table.start() != USMEM_OK) {
      if (GetParam() == "cuda") GTEST_SKIP() << table.last_error();
      USM_SKIP_UNLESS_CI(table.last_error());
    }
    backend_.emplace(GetParam(), Spy::table(table));
    for (Handle device : backend_->handles(USMEM_BE_BACKEND, nullptr, "devices")) {
      if (backend_->text(USMEM_BE_DEVICE, device, "kernel_dialect")) devices_.push_back(device);
    }
    if (devices_.empty()) USM_SKIP_UNLESS_CI("no " + GetParam() + " device has a compiler");
    static const ScratchFolder shared_cache;
    setenv("USMEM_CACHE_DIR", shared_cache.path.c_str(), 1);
  }

  template <class Check>
  void on_each_device(Check check) {
    for (Handle device : devices_) {
      SCOPED_TRACE(*backend_->text(USMEM_BE_DEVICE, device, "name"));
      Rig rig(*backend_, device);
      check(rig);
    }
  }

  std::optional<Backend> backend_;
  std::vector<Handle> devices_;
};

TEST_P(Kernels, EachFormCopiesExactly) {
  on_each_device([](Rig& rig) {
    for (const int64_t size : {1, 2, 4, 8, 16}) {
      for (const Case& copy : cases_of_each_form(size)) EXPECT_TRUE(rig.copies(copy));
    }
  });
}

TEST_P(Kernels, RandomLayoutsCopyExactly) {
  const int count = std::stoi(environment("USMEM_TEST_KERNEL_CASES").value_or("400"));
  const int bytes = std::stoi(environment("USMEM_TEST_KERNEL_BYTES").value_or("100000"));
  on_each_device([&](Rig& rig) {
    RandomCases cases(1);
    for (int index = 0; index < count; ++index) {
      const int64_t size = 1 << index % 5;
      ASSERT_TRUE(rig.copies(cases.next(size, bytes / size)));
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
    EXPECT_TRUE(rig.copies({{{}, 4}, 4, 8}));
    EXPECT_TRUE(rig.copies(deep));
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
      const Bytes source = random_bytes(rows * 512, columns + dense_row);
      const CopyShape out{{{rows, pitch, dense_row}, {columns, 4, dense_column}}, 4};
      const CopyShape back{{{rows, dense_row, pitch}, {columns, dense_column, 4}}, 4};
      dense.write(0, source);
      rig.kernels.launch(rig.queue.get(), out, sparse.at(0), dense.at(0));
      for (int64_t row = 0; row < rows; ++row) {
        Bytes expected(columns * 4);
        copy_naively(&out.axes[1], out, expected.data(), &source[row * dense_row]);
        ASSERT_EQ(sparse.read(row * pitch, expected.size()), expected) << "row " << row;
      }
      dense.write(0, Bytes(source.size()));
      rig.kernels.launch(rig.queue.get(), back, dense.at(0), sparse.at(0));
      EXPECT_EQ(dense.read(0, rows * columns * 4),
                Bytes(source.begin(), source.begin() + rows * columns * 4));
    };
    check(3, 12, 4);
    check(127, 127 * 4, 4);
    check(127, 4, rows * 4);
    check(128, 4, rows * 4);
  });
  if (!ran) GTEST_SKIP() << "no device allocates " << rows * pitch << " bytes at once";
}

TEST_P(Kernels, SmallGroupsCopyExactly) {
  Spy::threads = 24;
  Rig rig(*backend_, devices_.front());
  EXPECT_TRUE(rig.copies(permuted(2, {131, 67}, {1, 0})));
  EXPECT_TRUE(rig.copies(permuted(2, {13, 7}, {1, 0})));
  // More groups than one launch of a fixed width holds.
  EXPECT_TRUE(rig.copies(permuted(2, {331, 167}, {1, 0})));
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
        EXPECT_TRUE(rig.copies(permuted(4, {5 + index, 7}, {1, 0})));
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

INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

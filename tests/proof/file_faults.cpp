// The runtime's reads and writes reach the three functions below, which this program defines.
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>

#include "copy/cast_options.hpp"
#include "copy/staging/buffers.hpp"
#include "proof/fault_scenarios.hpp"
#include "support/file_regions.hpp"

namespace usm::testing {
namespace {

struct FileFaults {
  std::atomic<int> calls{0};
  std::atomic<int> failing_call{-1};
  std::atomic<int> error{0};          // 0 moves no byte
  std::atomic<bool> stumbles{false};  // calls are cut short, or interrupted
} file_faults;

ssize_t call_with_faults(long number, int descriptor, const iovec* ranges, int count,
                         off_t position) {
  const int call = file_faults.calls++;
  if (call == file_faults.failing_call) {
    errno = file_faults.error;
    return errno == 0 ? 0 : -1;
  }
  std::vector<iovec> taken(ranges, ranges + count);
  if (file_faults.stumbles) {
    errno = EINTR;
    if (call % 3 == 0) return -1;
    taken.resize((count + 1) / 2);
    taken.back().iov_len = taken.back().iov_len * 2 / 3 + 1;
  }
  return syscall(number, descriptor, taken.data(), taken.size(), position, 0);
}

// A file's rows have gaps between them, so a call has many ranges.
struct FileTrip {
  static constexpr int64_t rows = 200;
  static constexpr int64_t width = 3000;

  FileTrip(Queue& queue, DType dtype)
      : array(allocate_array(queue, USMEM_KIND_DEVICE,
                             dense_layout({rows, width}, dtype.itemsize()), dtype)) {
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(&data[1 + row * (width + 9)], width, &expected[row * width]);
    }
  }

  void run() const {
    const TemporaryFile sink;
    convert(array, region_in(source, 1, {{rows, width}, {width + 9, 1}, 1}), {Casting::unsafe});
    convert(region_in(sink, 0, dense_layout({rows, width}, 1)), array, {Casting::unsafe});
    EXPECT_TRUE(same(sink.bytes(), expected));
  }

  const Data data = random_data(rows * (width + 9), 1);
  const TemporaryFile source{data};
  Data expected = Data(rows * width);
  const Array array;
};

class FileFaultsTest : public ::testing::Test {
 protected:
  void TearDown() override {
    file_faults.failing_call = -1;
    file_faults.stumbles = false;
    world.reset();
    EXPECT_TRUE(before.are_back());
  }

  template <class Action>
  void for_each_trip(const Action& action) {
    for (Queue* queue : {world->host.get(), world->one.get()}) {
      for (const Scalar scalar : {Scalar::uint8, Scalar::int16}) action(FileTrip(*queue, {scalar}));
    }
  }

  Holdings before;
  std::optional<World> world{std::in_place};
};

TEST_F(FileFaultsTest, ShortAndInterruptedCallsChangeNothing) {
  file_faults.stumbles = true;
  file_faults.calls = 0;
  for_each_trip([](const FileTrip& trip) { trip.run(); });
  EXPECT_GT(file_faults.calls, 100);
}

TEST_F(FileFaultsTest, EachFailedCallIsAnErrorAndTheNextCopyWorks) {
  for_each_trip([&](const FileTrip& trip) {
    file_faults.calls = 0;
    trip.run();
    const int calls = file_faults.calls;
    ASSERT_GE(calls, 2);
    for (int call = 0; call < 2 * calls; ++call) {
      file_faults.calls = 0;
      file_faults.failing_call = call / 2;
      file_faults.error = call % 2 == 0 ? EIO : 0;
      try {
        trip.run();
        ADD_FAILURE() << "the failure of call " << call / 2 << " was swallowed";
      } catch (const FileError& error) {
        EXPECT_EQ(error.number(), call % 2 == 0 ? EIO : ENOSPC);
        EXPECT_STREQ(error.path(), "the test's file");
      } catch (const Error& error) {
        EXPECT_EQ(error.status(), call % 2 == 0 ? USMEM_ERROR_FILE : USMEM_ERROR_FILE_FORMAT);
      }
      EXPECT_EQ(staging_of(*world->context, test_device(0)).leased_buffers(), 0U);
    }
    file_faults.failing_call = -1;
    trip.run();
  });
}

TEST_F(FileFaultsTest, AFileThatHasShrunkIsAnErrorAndNotZeros) {
  for_each_trip([](const FileTrip& trip) {
    ASSERT_EQ(ftruncate(trip.source.descriptor(), std::ssize(trip.data) - 9), 0);
    EXPECT_TRUE(fails_with(USMEM_ERROR_FILE_FORMAT, "ends early", [&] { trip.run(); }));
  });
}

}  // namespace
}  // namespace usm::testing

extern "C" {

ssize_t preadv(int descriptor, const iovec* ranges, int count, off_t position) {
  return usm::testing::call_with_faults(SYS_preadv, descriptor, ranges, count, position);
}

ssize_t pwritev(int descriptor, const iovec* ranges, int count, off_t position) {
  return usm::testing::call_with_faults(SYS_pwritev, descriptor, ranges, count, position);
}

// As on a file system that cannot tell what it has cached.
ssize_t preadv2(int, const iovec*, int, off_t, int) {
  errno = EOPNOTSUPP;
  return -1;
}
}

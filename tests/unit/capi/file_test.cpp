#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "fixture.hpp"
#include "support/temporary_file.hpp"

namespace capi_test {
namespace {

using usm::testing::TemporaryFile;

std::vector<int32_t> numbers_in(const TemporaryFile& file, size_t offset) {
  const std::vector<uint8_t> bytes = file.bytes();
  std::vector<int32_t> numbers((bytes.size() - offset) / 4);
  std::memcpy(numbers.data(), bytes.data() + offset, 4 * numbers.size());
  return numbers;
}

TEST_P(OnDevice, FileRegionsAreSourcesAndDestinationsOfViewsAndCasts) {
  const TemporaryFile file;
  const Array region = Array::from_file(file.descriptor(), 3, USMEM_INT32, {2, 3});
  copy(region, uploaded(queue, {2, 3}));
  EXPECT_EQ(numbers_in(file, 3), counting<int32_t>(6));
  EXPECT_EQ(values_of(region.permute({1, 0}).clone(queue)), (std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(region.clone().queue(), Queue::get_default());
  const Array doubled = region.slice(1, 2, 2, -2).astype(USMEM_FLOAT32, {.scale = {2}}, queue);
  convert_async(region.slice(1, 0, 2, 2), doubled, {.casting = Casting::unsafe});
  EXPECT_EQ(numbers_in(file, 3), (std::vector{4, 1, 0, 10, 4, 6}));
  EXPECT_EQ(lseek(file.descriptor(), 0, SEEK_CUR), 0);
}

TEST_P(OnDevice, FileRegionsAreEndsOfBatches) {
  const TemporaryFile file;
  const Array first = Array::from_file(file.descriptor(), 0, USMEM_INT32, {3});
  const Array second = Array::from_file(file.descriptor(), 20, USMEM_INT32, {3}, {-4});
  const Array values = uploaded(queue, {3});
  copy_many(std::vector{first, second}, std::vector{values, values});
  EXPECT_EQ(numbers_in(file, 0), (std::vector{0, 1, 2, 2, 1, 0}));
  EXPECT_EQ(values_of(stack(std::vector{first, values, second}, 1, queue)),
            (std::vector{0, 0, 0, 1, 1, 1, 2, 2, 2}));
  EXPECT_EQ(status_of([&] {
              copy_many(std::vector{first, first}, std::vector{values, values});
            }),
            USMEM_ERROR_INVALID_VALUE);
}

TEST_P(OnDevice, FileRegionsHaveNoMemory) {
  const TemporaryFile file({1, 2, 3, 4});
  const Array region = Array::from_file(file.descriptor(), 0, USMEM_UINT8, {4});
  EXPECT_EQ(region.info().memory, nullptr);
  EXPECT_EQ(status_of([&] { region.memory(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { region.span<uint8_t>(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { region.to_dlpack(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(status_of([&] { region.pointer(); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_TRUE(last_error_has("region of a file"));
}

TEST_P(OnDevice, FileRegionsReportWhatIsWrongWithTheFile) {
  const TemporaryFile file({1, 2, 3, 4});
  const Array region = Array::from_file(file.descriptor(), 1, USMEM_INT32, {1});
  EXPECT_EQ(status_of([&] { region.clone(queue); }), USMEM_ERROR_FILE_FORMAT);
  EXPECT_TRUE(last_error_has("it has 4 bytes"));
  usmem_array none = nullptr;
  EXPECT_EQ(usmem_array_from_file(-1, 0, USMEM_INT8, 0, nullptr, nullptr, &none), USMEM_ERROR_FILE);
  EXPECT_EQ(errno, EBADF);
  ASSERT_EQ(fcntl(file.descriptor(), F_SETFL, O_APPEND), 0);
  const Array appended = Array::from_file(file.descriptor(), 0, USMEM_INT32, {1});
  EXPECT_EQ(status_of([&] { copy(appended, uploaded(queue, {1})); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_EQ(file.bytes(), (std::vector<uint8_t>{1, 2, 3, 4}));
}

}  // namespace
}  // namespace capi_test

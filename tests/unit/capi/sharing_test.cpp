#include <sys/wait.h>
#include <unistd.h>

#include "fixture.hpp"

namespace capi_test {
namespace {

TEST(Sharing, AnotherProcessOpensAViewAndWritesThroughIt) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  // Before the allocation, so that the child can only get it through the handle.
  const pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    usmem_share_handle handle{};
    const ssize_t size = read(ends[0], handle.bytes, sizeof handle.bytes);
    usmem_array raw = nullptr;
    if (usmem_array_open_shared(handle.bytes, size, &raw) != USMEM_OK) _exit(1);
    const Array column = Array::take(raw);
    if (values_of(column) != std::vector{1, 3, 5}) _exit(2);
    column.fill<int32_t>(9);
    _exit(0);
  }
  const Queue queue = Queue::create(Context::create({Device("builtin")}));
  const Array array = Array::view(allocate_shareable(queue, 24), USMEM_INT32, {3, 2});
  copy(array, uploaded(queue, {3, 2}));
  const std::string handle = share(array.slice(1, 1, 1));
  EXPECT_EQ(write(ends[1], handle.data(), handle.size()), static_cast<ssize_t>(handle.size()));
  int status = -1;
  waitpid(child, &status, 0);
  for (const int end : ends) close(end);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(values_of(array), (std::vector{0, 9, 2, 9, 4, 9}));
}

TEST(Sharing, MemoryOpensUntilItIsReleased) {
  const Queue queue = Queue::create(Context::create({Device("builtin")}));
  Memory memory = allocate_shareable(queue, 100, Kind::host);
  const std::string handle = share(memory.slice(10, 20));
  usmem_memory raw{};
  ASSERT_EQ(usmem_memory_open_shared(handle.data(), handle.size(), &raw), USMEM_OK);
  Memory opened = Memory::take(raw);
  EXPECT_EQ(opened.pointer(), static_cast<char*>(memory.pointer()) + 10);
  EXPECT_EQ(opened.size(), 20U);
  EXPECT_EQ(opened.context(), queue.context());
  memory = opened = {};
  EXPECT_EQ(status_of([&] { open_shared(handle); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_TRUE(last_error_has("stale"));
  EXPECT_EQ(status_of([&] { share(Memory(queue, 8)); }), USMEM_ERROR_INVALID_VALUE);
  EXPECT_TRUE(last_error_has("usmem_allocate_shareable"));
}

}  // namespace
}  // namespace capi_test

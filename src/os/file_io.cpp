#include "os/file_io.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace usm {
namespace {

static_assert(sizeof(ByteRange) == sizeof(iovec) &&
              offsetof(ByteRange, size) == offsetof(iovec, iov_len) && most_byte_ranges <= IOV_MAX);

template <class Call>
int64_t move_ranges(Call call, int descriptor, std::span<const ByteRange> ranges,
                    int64_t position) {
  while (true) {
    const int64_t moved = call(descriptor, reinterpret_cast<const iovec*>(ranges.data()),
                               static_cast<int>(ranges.size()), position);
    if (moved >= 0 || errno != EINTR) return moved;
  }
}

}  // namespace

std::optional<FileStatus> file_status(int descriptor) {
  struct stat status {};
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags < 0 || fstat(descriptor, &status) != 0) return std::nullopt;
  const bool is_block = S_ISBLK(status.st_mode);
  return FileStatus{.has_positions = S_ISREG(status.st_mode) || is_block,
                    .can_read = (flags & O_ACCMODE) != O_WRONLY,
                    .can_write = (flags & O_ACCMODE) != O_RDONLY,
                    .appends = (flags & O_APPEND) != 0,
                    .bypasses_cache = (flags & O_DIRECT) != 0,
                    .device = is_block ? status.st_rdev : status.st_dev,
                    .inode = is_block ? 0 : status.st_ino};
}

std::optional<int64_t> file_size(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  return S_ISBLK(status.st_mode) ? INT64_MAX : status.st_size;
}

Descriptor duplicate_descriptor(int descriptor) {
  return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
}

int64_t read_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position) {
  return move_ranges(preadv, descriptor, ranges, position);
}

int64_t read_cached_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position) {
  const auto call = [](auto... arguments) { return preadv2(arguments..., RWF_NOWAIT); };
  return move_ranges(call, descriptor, ranges, position);
}

int64_t write_ranges(int descriptor, std::span<const ByteRange> ranges, int64_t position) {
  return move_ranges(pwritev, descriptor, ranges, position);
}

void announce_read(int descriptor, int64_t position, int64_t bytes) noexcept {
  // The kernel cuts a longer request to the disk's limit, which may be as low as this.
  constexpr int64_t most = 128 << 10;
  for (int64_t done = 0; done < bytes; done += most) {
    posix_fadvise(descriptor, position + done, std::min(most, bytes - done), POSIX_FADV_WILLNEED);
  }
}

}  // namespace usm

#include "memory/file.hpp"

#include <mutex>

#include "device/discovery.hpp"

namespace usm {
namespace {

// Leaves room for sums of positions, far beyond what any file system allows.
constexpr int64_t largest_file_bytes = int64_t{1} << 62;

// With the top bit set, it is no address or handle of this process.
Handle identity_of(const FileStatus& status) {
  const uint64_t mixed = status.inode + status.device * 0x9e3779b97f4a7c15;
  return reinterpret_cast<Handle>(mixed | uint64_t{1} << 63);
}

}  // namespace

FileAllocation::FileAllocation(Ref<OpenFile> file)
    : Allocation(1), path_(file->path()), file_(std::move(file)) {
  address_ = {identity_of(file_->status()), 0, nullptr, USMEM_KIND_UNKNOWN};
  size_ = largest_file_bytes;
  device_ = &host_device();
  context_ = device_->default_context();
  foreign_ = true;
}

Ref<OpenFile> FileAllocation::opened() {
  std::unique_lock guard(lock_);
  Ref<OpenFile> file = file_;
  guard.unlock();
  if (!file) {
    fail(USMEM_ERROR_INVALID_VALUE, path_,
         " has been closed; read its arrays before it is, or open it again");
  }
  return file;
}

bool FileAllocation::is_closed() {
  const std::lock_guard guard(lock_);
  return !file_;
}

void FileAllocation::close() {
  Ref<OpenFile> last;  // released after the lock
  const std::lock_guard guard(lock_);
  std::swap(last, file_);
}

Array file_region(FileAllocation& file, int64_t offset, Layout layout, DType dtype) {
  const Extent extent = checked_extent(layout);
  if (offset < 0 || extent.begin < -offset || extent.end > largest_file_bytes - offset) {
    fail(USMEM_ERROR_INVALID_VALUE, "an array of shape ", to_string(layout.shape),
         " and byte strides ", to_string(layout.strides), " at byte offset ", offset,
         " does not lie within ", file.path(), "; check 'shape', 'strides' and 'offset'");
  }
  Memory whole{Ref<Allocation>(file), default_queue_of(host_device()), 0, file.size()};
  return {std::move(whole), offset, std::move(layout), dtype};
}

void check_file_source(const Array& region) {
  const Extent extent = extent_of(region.layout);
  file_of(region.memory).opened()->check_reading(extent.size() ? region.offset + extent.end : 0);
}

}  // namespace usm

#include "os/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "os/descriptor.hpp"

namespace usm {

std::string read_own_file(const std::string& path, int64_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string bytes;
  struct stat status {};
  if (file && fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
      status.st_size <= most_bytes) {
    bytes.resize(static_cast<size_t>(status.st_size));
    if (read(file.get(), bytes.data(), bytes.size()) != status.st_size) bytes.clear();
  }
  return bytes;
}

void make_own_directories(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

bool try_replace_file(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool whole = write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
  const bool closed = close(descriptor) == 0;
  if (!whole || !closed || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
  return true;
}

void touch_file(const std::string& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

std::vector<OwnFile> list_own_files(const std::string& directory) {
  std::vector<OwnFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status {};
    if (lstat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid()) {
      files.push_back({entry->path().filename(), static_cast<uintmax_t>(status.st_size),
                       status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
    }
  }
  return files;
}

}  // namespace usm

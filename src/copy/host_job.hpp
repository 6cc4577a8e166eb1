// The part of a request that host threads carry out. Ordering against other work is the caller's.
#pragma once

#include <optional>

#include "copy/file_job.hpp"
#include "copy/host/host_copy.hpp"
#include "copy/move.hpp"
#include "copy/route.hpp"
#include "copy/staging/pipeline.hpp"

namespace usm {

// Holds addresses only, so it may outlive the request, unless that has row indices.
class HostJob {
 public:
  // Those that will be added are among `moves`.
  explicit HostJob(std::span<const Move> moves);
  void add(const Move& move, Engine engine);

  int64_t bytes() const { return bytes_; }
  bool is_staged() const { return !staged_.empty(); }

  // Lets the threads that staging will need wake while the caller waits for earlier work.
  void rouse_threads() const;
  // Returns when all is done. Can be interrupted after each GiB.
  void run() const;

 private:
  struct Direct {
    CopyPlan plan;
    char* dst = nullptr;
    const char* src = nullptr;  // null for a fill
    uint8_t byte = 0;
    const IndexedEnd* rows = nullptr;
    std::optional<Converting> converting = Converting::none();
  };
  static void run(const Direct& move, HostCopyOptions options = {});
  static void convert(const Direct& move, const Converting& converting, HostCopyOptions options);
  void run_many() const;

  size_t most_moves_;
  int64_t converted_elements_ = 0;
  // Apart from the rest, so that a small copy allocates nothing.
  Direct first_direct_;
  bool has_direct_ = false;
  std::vector<Direct> direct_;
  std::vector<StagedCopy> staged_;  // one for each pair of devices
  std::optional<FileJob> files_;
  int64_t bytes_ = 0;
};

}  // namespace usm

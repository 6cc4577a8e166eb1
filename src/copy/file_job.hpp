// The moves of a request that have a file at one end, or at both.
#pragma once

#include <map>
#include <vector>

#include "copy/move.hpp"
#include "copy/route.hpp"
#include "copy/staging/pipeline.hpp"

namespace usm {

// Keeps its files open.
class FileJob {
 public:
  void add(const Move& move, Engine engine);
  // Returns when all is done. Can be interrupted several times a second.
  void run() const;

 private:
  const OpenFile* keep_open(const End& end);

  std::map<int, Ref<OpenFile>> files_;  // by descriptor, since each region may have its own
  // One for each pair of places. Those with no staging on either side need no buffers.
  std::vector<StagedCopy> groups_;
};

}  // namespace usm

// Many runs between the host and one device, laid end to end. Staging cuts and carries them as if
// they were one long run, so every load is full and a run costs almost nothing to plan.
#pragma once

#include <vector>

#include "base/function_ref.hpp"
#include "device/backend.hpp"

namespace usm {

class RunChain {
 public:
  struct Link {
    int64_t start;  // in the chain
    int64_t bytes;
    Address device;
    char* host;
  };
  using Visit = FunctionRef<void(const Link&)>;

  void add(int64_t bytes, const Address& device, char* host);
  // With the gaps that keep links aligned.
  int64_t bytes() const;
  const std::vector<Link>& links() const { return links_; }

  // The parts of links that lie between two places in the chain.
  void for_each_link(int64_t begin, int64_t end, Visit visit) const;
  // The same, with those joined that are neighbours on the device. `host` then means nothing.
  void for_each_device_run(int64_t begin, int64_t end, Visit visit) const;

 private:
  std::vector<Link> links_;
};

}  // namespace usm

#include "copy/staging/run_chain.hpp"

#include <algorithm>
#include <optional>

#include "layout/axes.hpp"

namespace usm {
namespace {

constexpr int64_t chain_alignment = 64;

bool is_continued_by(const RunChain::Link& link, const Address& device) {
  return device.base == link.device.base && device.kind == link.device.kind &&
         device.offset == link.device.offset + link.bytes;
}

}  // namespace

int64_t RunChain::bytes() const {
  return links_.empty() ? 0 : round_up(links_.back().start + links_.back().bytes, chain_alignment);
}

void RunChain::add(int64_t bytes, const Address& device, char* host) {
  // A kernel moves vectors if both of its sides are aligned alike.
  const uint64_t address =
      device.pointer ? reinterpret_cast<uintptr_t>(device.pointer) : device.offset;
  const int64_t start = !links_.empty() && is_continued_by(links_.back(), device)
                            ? links_.back().start + links_.back().bytes
                            : this->bytes() + static_cast<int64_t>(address % 16);
  links_.push_back({start, bytes, device, host});
}

void RunChain::for_each_link(int64_t begin, int64_t end, Visit visit) const {
  const auto ends_before = [begin](const Link& link) { return link.start + link.bytes <= begin; };
  for (auto link = std::ranges::partition_point(links_, ends_before);
       link != links_.end() && link->start < end; ++link) {
    const int64_t start = std::max(link->start, begin);
    const int64_t skipped = start - link->start;
    visit({start, std::min(link->bytes - skipped, end - start), be::advance(link->device, skipped),
           link->host + skipped});
  }
}

void RunChain::for_each_device_run(int64_t begin, int64_t end, Visit visit) const {
  std::optional<Link> joined;
  for_each_link(begin, end, [&](const Link& link) {
    if (joined && is_continued_by(*joined, link.device)) {
      joined->bytes += link.bytes;
      return;
    }
    if (joined) visit(*joined);
    joined = link;
  });
  if (joined) visit(*joined);
}

}  // namespace usm

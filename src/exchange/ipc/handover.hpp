// Passes a segment's descriptor to another process of the same user, over an abstract Unix socket.
// That needs no ptrace right, and the socket has no file to leave behind.
#pragma once

#include "exchange/ipc/segment.hpp"

namespace usm {

// Names this process as the handle's exporter and signs it. The first call starts a thread, which
// answers for as long as the process lives.
std::string issue_share_handle(ShareHandle handle);

// The segment of a handle that this process issued; null for another's. Throws if it is stale.
Ref<Segment> own_segment(const ShareHandle& handle, std::string_view bytes);
// Asks the exporter. Throws if it has ended, refuses, or does not answer.
Descriptor request_descriptor(const ShareHandle& handle, std::string_view bytes);

}  // namespace usm

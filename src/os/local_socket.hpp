// Messages between processes of one machine, each of which may carry a file descriptor.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

// No call waits unless it says so. After a failure, errno says why.
namespace usm::local_socket {

Descriptor open();
// A name has no file, and lasts as long as its socket.
bool listen(int socket, const std::string& name);
bool connect(int socket, const std::string& name);
Descriptor accept(int listener);

bool peer_is_same_user(int connection);
uint32_t own_user();

// `descriptor` is negative for none.
bool send(int connection, std::string_view bytes, int descriptor = -1);
// The message's size, 0 once the peer has closed, or -1. Without `descriptor`, none is taken.
int64_t receive(int connection, std::span<char> bytes, Descriptor* descriptor = nullptr);

enum class State : uint8_t { quiet, readable, broken, not_open };
// Waits until one is not quiet, for ever if the timeout is negative, and may return early.
std::vector<State> wait_for_any(std::span<const int> sockets, int timeout_ms);

}  // namespace usm::local_socket

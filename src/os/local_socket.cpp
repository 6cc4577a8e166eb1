#include "os/local_socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

namespace usm::local_socket {
namespace {

struct AbstractName {
  explicit AbstractName(const std::string& name)
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(address.sun_path + 1, sizeof address.sun_path - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size;
};

struct Message {
  Message(const char* bytes, size_t size, bool with_descriptor)
      : body{const_cast<char*>(bytes), size} {
    if (!with_descriptor) return;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }

  iovec body;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{.msg_iov = &body, .msg_iovlen = 1};
};

State state_of(const pollfd& watched) {
  if (watched.revents & POLLNVAL) return State::not_open;
  if (watched.revents & POLLIN) return State::readable;
  return watched.revents == 0 ? State::quiet : State::broken;
}

}  // namespace

Descriptor open() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool listen(int socket, const std::string& name) {
  const AbstractName own(name);
  return bind(socket, own.get(), own.size) == 0 && ::listen(socket, SOMAXCONN) == 0;
}

bool connect(int socket, const std::string& name) {
  const AbstractName theirs(name);
  return ::connect(socket, theirs.get(), theirs.size) == 0;
}

Descriptor accept(int listener) {
  return Descriptor(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

bool peer_is_same_user(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == own_user();
}

uint32_t own_user() { return geteuid(); }

bool send(int connection, std::string_view bytes, int descriptor) {
  Message message(bytes.data(), bytes.size(), descriptor >= 0);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  return sendmsg(connection, &message.header, MSG_NOSIGNAL) >= 0;
}

int64_t receive(int connection, std::span<char> bytes, Descriptor* descriptor) {
  Message message(bytes.data(), bytes.size(), descriptor != nullptr);
  const ssize_t size = recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC);
  if (size < 0 || descriptor == nullptr) return size;
  if (cmsghdr* rights = CMSG_FIRSTHDR(&message.header); rights && rights->cmsg_type == SCM_RIGHTS) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
    *descriptor = Descriptor(received);
  }
  return size;
}

std::vector<State> wait_for_any(std::span<const int> sockets, int timeout_ms) {
  std::vector<pollfd> watched;
  watched.reserve(sockets.size());
  for (const int socket : sockets) watched.push_back({socket, POLLIN, 0});
  std::vector<State> states(sockets.size(), State::quiet);
  if (poll(watched.data(), watched.size(), timeout_ms) > 0) {
    for (size_t i = 0; i < watched.size(); ++i) states[i] = state_of(watched[i]);
  }
  return states;
}

}  // namespace usm::local_socket

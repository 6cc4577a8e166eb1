// The request is the handle itself. The answer is one Verdict, with a descriptor if it is granted.
#include "exchange/ipc/handover.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/blocking.hpp"

namespace usm {
namespace {

enum class Verdict : uint8_t { granted, released, forged };

constexpr std::chrono::seconds answer_time_limit{30};
constexpr int answer_look_ms = 50;

struct Exporter {
  uint64_t id = random_word();
  SipKey key{random_word(), random_word()};
  LongLock starting;
};

// A forked child closes it, or callers would queue there for a parent that has ended.
std::atomic<int> listening_socket{-1};

[[gnu::constructor]] void close_listener_in_children() {
  pthread_atfork(nullptr, nullptr, [] { const Descriptor closed(listening_socket.exchange(-1)); });
}

struct SocketName {
  explicit SocketName(uint64_t exporter) {
    const std::string name = concat('\0', "usmem-", exporter);
    name.copy(address.sun_path, name.size());
    size = offsetof(sockaddr_un, sun_path) + name.size();
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size;
};

struct Answer {
  Verdict verdict = Verdict::forged;
  iovec body{&verdict, sizeof verdict};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &body, .msg_iovlen = 1};

  void make_room_for_descriptor() {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }
};

Descriptor open_unix_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made) fail(USMEM_ERROR_DRIVER, "cannot open a socket to share memory by: ", errno_text());
  return made;
}

bool peer_is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

Verdict judge_handle(std::string_view bytes, Ref<Segment>& segment) {
  if (!is_signed_with(bytes, per_process<Exporter>().key)) return Verdict::forged;
  segment = Segment::find(parse_share_handle(bytes).segment);
  return segment ? Verdict::granted : Verdict::released;
}

void check_verdict(Verdict verdict) {
  if (verdict == Verdict::released) {
    fail(USMEM_ERROR_INVALID_VALUE,
         "this share handle is stale: its exporter has released the memory; keep the array alive "
         "there until it has been opened");
  }
  if (verdict != Verdict::granted) {
    fail(USMEM_ERROR_INVALID_VALUE, "this share handle was altered: its exporter did not issue it");
  }
}

void answer_caller(const Descriptor& caller) {
  char request[max_share_handle_bytes];
  const ssize_t size = recv(caller.get(), request, sizeof request, 0);
  if (size <= 0) return;
  const ExitGuard guard;  // this may be the segment's last reference
  Ref<Segment> segment;
  Answer answer;
  answer.verdict = judge_handle({request, static_cast<size_t>(size)}, segment);
  if (segment) {
    answer.make_room_for_descriptor();
    cmsghdr* rights = CMSG_FIRSTHDR(&answer.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    const int descriptor = segment->descriptor();
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  if (sendmsg(caller.get(), &answer.message, MSG_NOSIGNAL) < 0 && errno != EPIPE &&
      errno != ECONNRESET) {
    fail(USMEM_ERROR_DRIVER, "sendmsg failed: ", errno_text());
  }
}

// Callers are polled together, so one that is stopped before it has asked holds up no other.
void answer_callers(int listener) {
  std::vector<Descriptor> callers;
  for (;;) {
    std::vector<pollfd> watched;
    watched.reserve(callers.size() + 1);
    for (const Descriptor& caller : callers) watched.push_back({caller.get(), POLLIN, 0});
    watched.push_back({listener, POLLIN, 0});
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched.back().revents & POLLNVAL) return;  // the program closed all of its descriptors
    for (size_t i = 0; i < callers.size(); ++i) {
      if (watched[i].revents == 0) continue;
      const Descriptor caller = std::move(callers[i]);
      report_if_fails("handing memory to another process", [&] { answer_caller(caller); });
    }
    std::erase_if(callers, [](const Descriptor& caller) { return !caller; });
    if (watched.back().revents == 0) continue;
    Descriptor caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!caller) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // until a descriptor is free
    } else if (peer_is_same_user(caller)) {
      callers.push_back(std::move(caller));
    }
  }
}

void start_answering(Exporter& exporter) {
  const Blocking blocking;
  const std::lock_guard once(exporter.starting);
  if (listening_socket.load() >= 0) return;
  try {
    // A fork waits for this lock, so no child gets a socket that it does not know to close.
    std::unique_lock no_fork(immortal<ShortLock>());
    const int listener = open_unix_socket().leak();
    listening_socket.store(listener);
    no_fork.unlock();
    const SocketName name(exporter.id);
    if (bind(listener, name.get(), name.size) != 0 || listen(listener, SOMAXCONN) != 0) {
      fail(USMEM_ERROR_DRIVER, "cannot listen on a socket to share memory by: ", errno_text());
    }
    start_thread("usmem-share", [listener] { answer_callers(listener); });
  } catch (const std::exception&) {
    const Descriptor closed(listening_socket.exchange(-1));
    throw;
  }
}

[[noreturn]] void fail_exporter_gone() {
  fail(USMEM_ERROR_INVALID_VALUE,
       "this share handle is stale: its exporter has ended, or is on another machine or in "
       "another network namespace; open a handle while the process that made it runs");
}

// Repeats a socket call until it no longer says to try again.
template <class Call>
void call_exporter(const Descriptor& connection, const Call& call) {
  const auto deadline = std::chrono::steady_clock::now() + answer_time_limit;
  while (call() < 0) {
    if (errno == ECONNREFUSED || errno == ECONNRESET || errno == EPIPE) fail_exporter_gone();
    if (errno != EAGAIN && errno != EINTR) {
      fail(USMEM_ERROR_DRIVER, "cannot reach this share handle's exporter: ", errno_text());
    }
    if (std::chrono::steady_clock::now() > deadline) {
      fail(USMEM_ERROR_DRIVER, "this share handle's exporter did not answer within ",
           answer_time_limit.count(), " s; it is stopped, or has run out of file descriptors");
    }
    pollfd watched{connection.get(), POLLIN, 0};
    if (poll(&watched, 1, answer_look_ms) > 0 && (watched.revents & POLLIN)) continue;
    check_interrupt();
    std::this_thread::yield();
  }
}

}  // namespace

std::string issue_share_handle(ShareHandle handle) {
  auto& exporter = per_process<Exporter>();
  start_answering(exporter);
  handle.exporter = exporter.id;
  return encode_share_handle(handle, exporter.key);
}

Ref<Segment> own_segment(const ShareHandle& handle, std::string_view bytes) {
  Ref<Segment> segment;
  if (handle.exporter == per_process<Exporter>().id) check_verdict(judge_handle(bytes, segment));
  return segment;
}

Descriptor request_descriptor(const ShareHandle& handle, std::string_view bytes) {
  const Blocking blocking;
  const Descriptor connection = open_unix_socket();
  const int number = connection.get();
  const SocketName name(handle.exporter);
  call_exporter(connection, [&] { return connect(number, name.get(), name.size); });
  if (!peer_is_same_user(connection)) {
    fail(USMEM_ERROR_INVALID_VALUE, "this share handle's exporter runs as another user than ",
         geteuid(), "; only the same user can open it");
  }
  call_exporter(connection, [&] { return send(number, bytes.data(), bytes.size(), MSG_NOSIGNAL); });

  Answer answer;
  ssize_t size = 0;
  call_exporter(connection, [&] {
    answer.make_room_for_descriptor();
    return size = recvmsg(number, &answer.message, MSG_CMSG_CLOEXEC);
  });
  if (size == 0) fail_exporter_gone();
  int received = -1;
  if (cmsghdr* rights = CMSG_FIRSTHDR(&answer.message); rights && rights->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
  }
  Descriptor descriptor(received);
  check_verdict(answer.verdict);
  if (!descriptor) {
    errno = EMFILE;  // the one reason for which the system drops it on the way
    fail(USMEM_ERROR_DRIVER, "cannot receive shared memory: ", errno_text());
  }
  return descriptor;
}

}  // namespace usm

// The request is the handle itself. The answer is one Verdict, with a descriptor if it is granted.
#include "exchange/ipc/handover.hpp"

#include <cerrno>
#include <chrono>
#include <mutex>
#include <thread>

#include "base/blocking.hpp"
#include "os/local_socket.hpp"
#include "os/random.hpp"
#include "os/threads.hpp"

namespace usm {
namespace {

enum class Verdict : char { granted, released, forged };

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
  around_forks(nullptr, nullptr, [] { const Descriptor closed(listening_socket.exchange(-1)); });
}

std::string socket_name(uint64_t exporter) { return concat("usmem-", exporter); }

Descriptor open_unix_socket() {
  Descriptor made = local_socket::open();
  if (!made) fail(USMEM_ERROR_DRIVER, "cannot open a socket to share memory by: ", errno_text());
  return made;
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
  const int64_t size = local_socket::receive(caller.get(), request);
  if (size <= 0) return;
  const ExitGuard guard;  // this may be the segment's last reference
  Ref<Segment> segment;
  const auto verdict =
      static_cast<char>(judge_handle({request, static_cast<size_t>(size)}, segment));
  if (!local_socket::send(caller.get(), {&verdict, 1}, segment ? segment->descriptor() : -1) &&
      errno != EPIPE && errno != ECONNRESET) {
    fail(USMEM_ERROR_DRIVER, "sendmsg failed: ", errno_text());
  }
}

// Callers are polled together, so one that is stopped before it has asked holds up no other.
void answer_callers(int listener) {
  using local_socket::State;
  std::vector<Descriptor> callers;
  for (;;) {
    std::vector<int> watched;
    watched.reserve(callers.size() + 1);
    for (const Descriptor& caller : callers) watched.push_back(caller.get());
    watched.push_back(listener);
    const std::vector<State> states = local_socket::wait_for_any(watched, -1);
    if (states.back() == State::not_open) return;  // the program closed all of its descriptors
    for (size_t i = 0; i < callers.size(); ++i) {
      if (states[i] == State::quiet) continue;
      const Descriptor caller = std::move(callers[i]);
      report_if_fails("handing memory to another process", [&] { answer_caller(caller); });
    }
    std::erase_if(callers, [](const Descriptor& caller) { return !caller; });
    if (states.back() == State::quiet) continue;
    Descriptor caller = local_socket::accept(listener);
    if (!caller) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // until a descriptor is free
    } else if (local_socket::peer_is_same_user(caller.get())) {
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
    const std::string name = socket_name(exporter.id);
    if (!local_socket::listen(listener, name)) {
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
void call_exporter(int connection, const Call& call) {
  const auto deadline = std::chrono::steady_clock::now() + answer_time_limit;
  while (!call()) {
    if (errno == ECONNREFUSED || errno == ECONNRESET || errno == EPIPE) fail_exporter_gone();
    if (errno != EAGAIN && errno != EINTR) {
      fail(USMEM_ERROR_DRIVER, "cannot reach this share handle's exporter: ", errno_text());
    }
    if (std::chrono::steady_clock::now() > deadline) {
      fail(USMEM_ERROR_DRIVER, "this share handle's exporter did not answer within ",
           answer_time_limit.count(), " s; it is stopped, or has run out of file descriptors");
    }
    const auto states = local_socket::wait_for_any({&connection, 1}, answer_look_ms);
    if (states[0] == local_socket::State::readable) continue;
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
  const std::string name = socket_name(handle.exporter);
  call_exporter(number, [&] { return local_socket::connect(number, name); });
  if (!local_socket::peer_is_same_user(number)) {
    fail(USMEM_ERROR_INVALID_VALUE, "this share handle's exporter runs as another user than ",
         local_socket::own_user(), "; only the same user can open it");
  }
  call_exporter(number, [&] { return local_socket::send(number, bytes); });

  char verdict = 0;
  Descriptor descriptor;
  int64_t size = 0;
  call_exporter(number, [&] {
    size = local_socket::receive(number, {&verdict, 1}, &descriptor);
    return size >= 0;
  });
  if (size == 0) fail_exporter_gone();
  check_verdict(static_cast<Verdict>(verdict));
  if (!descriptor) {
    errno = EMFILE;  // the one reason for which the system drops it on the way
    fail(USMEM_ERROR_DRIVER, "cannot receive shared memory: ", errno_text());
  }
  return descriptor;
}

}  // namespace usm

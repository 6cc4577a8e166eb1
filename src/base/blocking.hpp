// How the runtime tells an interpreter that it is about to block, without knowing of Python.
#pragma once

namespace usm {

struct BlockingHooks {
  // Releases the interpreter's lock if this thread holds it, and returns a token; else null.
  void* (*release)() noexcept;
  // Never returns on a daemon thread of an interpreter that is shutting down.
  void (*reacquire)(void* token) noexcept;
  // Runs pending signal handlers, with the lock held. True if one of them raised.
  bool (*interrupted)() noexcept;
};

// `hooks` must live as long as the process.
void set_blocking_hooks(const BlockingHooks* hooks) noexcept;

// Wraps anything that waits or takes long. Scopes may nest.
class Blocking {
 public:
  Blocking() noexcept;
  ~Blocking();
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;

 private:
  bool released_ = false;
};

// Throws USMEM_ERROR_INTERRUPTED after Ctrl-C.
// Call inside a Blocking scope, holding no lock: it may run Python code.
void check_interrupt();

// Keeps check_interrupt from running Python code on this thread, while a lock is held.
class Uninterruptible {
 public:
  Uninterruptible() noexcept;
  ~Uninterruptible();
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
};

}  // namespace usm

#include "support/interpreter.hpp"

#include <pthread.h>

#include <atomic>
#include <optional>
#include <thread>

#include "base/blocking.hpp"
#include "base/process.hpp"
#include "order/lifecycle.hpp"

namespace usm::py {
namespace {

struct DeferredRelease {
  Owner::Release release;
  void* object;
  DeferredRelease* next;
};

std::atomic<DeferredRelease*> deferred_releases{nullptr};
std::atomic<bool> pending_call_added{false};
std::atomic<bool> interpreter_closing{false};
std::atomic<int> threads_adding_calls{0};
thread_local int may_attach_depth = 0;

// One release can end in another, through a view of a view of a view. Past this depth the rest
// wait for the outermost one to finish, so that no chain overflows the stack.
constexpr int deepest_release = 32;
thread_local int release_depth = 0;

void run_release(Owner::Release release, void* object) noexcept {
  // It may run Python code, which an exception on its way out would break.
  std::optional<nb::error_scope> keep_current_error;
  if (PyErr_Occurred() != nullptr) keep_current_error.emplace();
  ++release_depth;
  release(object);
  --release_depth;
}

int run_pending_call(void*) {
  pending_call_added = false;
  run_deferred_releases();
  return 0;
}

void defer_release(Owner::Release release, void* object) noexcept {
  ++threads_adding_calls;
  // With no interpreter left, or no memory, leaking the object is the only safe course.
  auto* entry =
      interpreter_closing ? nullptr : new (std::nothrow) DeferredRelease{release, object, nullptr};
  if (entry != nullptr) {
    while (!deferred_releases.compare_exchange_weak(entry->next, entry)) {
    }
    if (!pending_call_added.exchange(true) && Py_AddPendingCall(run_pending_call, nullptr) != 0) {
      pending_call_added = false;
    }
  }
  --threads_adding_calls;
}

void close_interpreter() {
  interpreter_closing = true;
  while (threads_adding_calls != 0) std::this_thread::yield();
  run_deferred_releases();
}

void drop_python_object(void* object) { Py_DECREF(static_cast<PyObject*>(object)); }
void drop_python_buffer(void* buffer) { delete static_cast<Buffer*>(buffer); }

constexpr BlockingHooks python_blocking_hooks{
    .release = []() noexcept -> void* {
      return thread_is_attached() ? PyEval_SaveThread() : nullptr;
    },
    .reacquire =
        [](void* state) noexcept { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); },
    .interrupted = []() noexcept { return PyErr_CheckSignals() != 0; },
};

}  // namespace

void release_attached(Owner::Release release, void* object) noexcept {
  if (!thread_is_attached() || release_depth >= deepest_release) {
    return defer_release(release, object);
  }
  run_release(release, object);
  run_deferred_releases();
}

void if_attachable(FunctionRef<void()> action) noexcept {
  if (thread_is_attached()) return action();
  if (may_attach_depth == 0 || interpreter_closing) return;
  if (PyThreadState* own = PyGILState_GetThisThreadState()) {
    python_blocking_hooks.reacquire(own);
    action();
    PyEval_SaveThread();
  }
}

MayAttach::MayAttach() noexcept { ++may_attach_depth; }
MayAttach::~MayAttach() { --may_attach_depth; }

// Pending calls run only on the main thread, which may be blocked for good, so making an Owner
// and finishing a wait come here too.
void run_deferred_releases() noexcept {
  while (deferred_releases.load(std::memory_order_relaxed) != nullptr && release_depth == 0) {
    for (DeferredRelease* entry = deferred_releases.exchange(nullptr); entry != nullptr;) {
      run_release(entry->release, entry->object);
      delete std::exchange(entry, entry->next);
    }
  }
}

Owner owner_of(nb::handle object) {
  return attached_owner<drop_python_object>(object.inc_ref().ptr());
}

Owner owner_of(Buffer* buffer) { return attached_owner<drop_python_buffer>(buffer); }

void bind_interpreter(nb::module_& module) {
  set_blocking_hooks(&python_blocking_hooks);
  module.def("_finish_queued_work", finish_queued_work);
  module.def("_exit_wait_seconds", [] { return exit_patience().count(); });
  const nb::object at_exit = nb::module_::import_("atexit").attr("register");
  at_exit(nb::cpp_function(close_interpreter));
  at_exit(module.attr("_finish_queued_work"));  // the later handler runs first
  pthread_atfork(nullptr, nullptr, [] {
    threads_adding_calls = 0;
    pending_call_added = false;
  });
}

}  // namespace usm::py

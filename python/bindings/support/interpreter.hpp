// Python objects that the runtime holds. No thread of the runtime or a driver takes the GIL.
#pragma once

#include "base/function_ref.hpp"
#include "base/ref.hpp"
#include "support/common.hpp"

namespace usm::py {

// Calls release(object) with the interpreter attached: at once if this thread is, else later on
// one that is. Never after finalisation. Safe on any thread, so also in a DLPack deleter.
void release_attached(Owner::Release release, void* object) noexcept;
// Runs the releases that are waiting. Call it after a wait, with the interpreter attached.
void run_deferred_releases() noexcept;

// Runs `action` if this thread is attached, or has a MayAttach and a Python thread state.
void if_attachable(FunctionRef<void()> action) noexcept;
// For code that another library calls after releasing the GIL, and in which taking it is safe.
class MayAttach {
 public:
  MayAttach() noexcept;
  ~MayAttach();
  MayAttach(const MayAttach&) = delete;
  MayAttach& operator=(const MayAttach&) = delete;
};

// An Owner whose `Release` may touch Python.
template <void (*Release)(void*)>
Owner attached_owner(void* object) {
  run_deferred_releases();
  return {object, [](void* held) { release_attached(Release, held); }};
}

// Keeps a Python object alive.
Owner owner_of(nb::handle object);

// A buffer of another object, held until this goes.
class Buffer {
 public:
  Buffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) nb::raise_python_error();
  }
  ~Buffer() { PyBuffer_Release(&view_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  const Py_buffer* operator->() const { return &view_; }
  void* data() const { return view_.buf; }
  size_t size() const { return static_cast<size_t>(view_.len); }

 private:
  Py_buffer view_;
};

// Takes over a Buffer made with `new`.
Owner owner_of(Buffer* buffer);

}  // namespace usm::py

/// @file
/// @defgroup cpp_handle usmem/cpp/handle.hpp
/// Errors, and ownership of the C interface's handles.
#pragma once

#include <usmem/usmem.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace usmem {

/// @addtogroup cpp_handle
/// @{

/// What a failed call throws. `what()` names the cause.
class Error : public std::runtime_error {
 public:
  /// Makes an error.
  /// @param status A `USMEM_ERROR_` constant.
  /// @param message The text for `what()`.
  Error(usmem_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  /// Says what kind of failure this is.
  /// @return A `USMEM_ERROR_` constant.
  usmem_status status() const noexcept { return status_; }

 private:
  usmem_status status_;
};

/// Turns the failure of a C function into an exception.
/// @param status What the function returned, just now and on this thread.
/// @throws Error With that status and the message of usmem_last_error(), unless it is `USMEM_OK`.
inline void check(usmem_status status) {
  if (status != USMEM_OK) [[unlikely]] {
    throw Error(status, usmem_last_error());
  }
}

/// A kind of memory.
enum class Kind : usmem_kind {
  unknown = USMEM_KIND_UNKNOWN,  ///< Said of an address that a context does not own.
  device = USMEM_KIND_DEVICE,    ///< On the device. The host reaches it only on the built-in CPU.
  shared = USMEM_KIND_SHARED,    ///< For both the host and the device. The driver moves it.
  host = USMEM_KIND_HOST         ///< On the host, where the device reaches it too.
};

/// Keeps wrapped memory alive until the last view has gone and its queued work is complete.
using Owner = std::shared_ptr<const void>;

/// @}

namespace detail {

/// @cond
// Calls a C function whose last parameter is its result.
template <class Result, class Function, class... Args>
Result call(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

inline void delete_owner(void* owner) { delete static_cast<Owner*>(owner); }
/// @endcond

/// The base of Context, Queue, Event, Array, Program, Kernel and Profile. It owns one reference to
/// a C handle, or is null. None of its members throws.
/// @ingroup cpp_handle
/// @tparam Derived The class that derives from it.
/// @tparam Raw The C handle's type.
/// @tparam Retain The C function that adds a reference.
/// @tparam Release The C function that gives one up.
template <class Derived, class Raw, void (*Retain)(Raw), void (*Release)(Raw)>
class Handle {
 public:
  /// Makes a null object.
  Handle() = default;

  /// Makes a second reference to the same thing.
  /// @param other The object to copy.
  Handle(const Handle& other) noexcept : raw_(other.raw_) { Retain(raw_); }

  /// Takes another object's reference.
  /// @param other It is left null.
  Handle(Handle&& other) noexcept : raw_(other.release()) {}

  /// Gives up this reference, and takes another.
  /// @param other The object to refer to.
  /// @return This object.
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }

  /// Gives up the reference. It never waits.
  ~Handle() { Release(raw_); }

  /// Wraps a C handle, and takes over the caller's reference.
  /// @param raw The handle, which may be null.
  /// @return The object.
  static Derived take(Raw raw) noexcept {
    Derived taken;
    static_cast<Handle&>(taken).raw_ = raw;
    return taken;
  }

  /// Wraps a C handle, and adds a reference of its own.
  /// @param raw The handle, which may be null. It stays the caller's.
  /// @return The object.
  static Derived share(Raw raw) noexcept {
    Retain(raw);
    return take(raw);
  }

  /// Lends the C handle.
  /// @return The handle, valid while this object holds it.
  Raw get() const noexcept { return raw_; }

  /// Hands the reference to the caller, and leaves this object null.
  /// @return The handle, for the caller to release.
  Raw release() noexcept { return std::exchange(raw_, nullptr); }

  /// Asks whether there is a handle.
  /// @return False for a null object.
  explicit operator bool() const noexcept { return raw_ != nullptr; }

  /// Compares handles.
  /// @param other Another object.
  /// @return Whether both hold the same handle.
  bool operator==(const Handle& other) const noexcept { return raw_ == other.raw_; }

 private:
  Raw raw_ = nullptr;
};

}  // namespace detail
}  // namespace usmem

// Errors, and ownership of the C interface's handles.
#pragma once

#include <usmem/usmem.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace usmem {

class Error : public std::runtime_error {
 public:
  Error(usmem_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  usmem_status status() const noexcept { return status_; }

 private:
  usmem_status status_;
};

inline void check(usmem_status status) {
  if (status != USMEM_OK) [[unlikely]] {
    throw Error(status, usmem_last_error());
  }
}

enum class Kind : usmem_kind {
  unknown = USMEM_KIND_UNKNOWN,
  device = USMEM_KIND_DEVICE,
  shared = USMEM_KIND_SHARED,
  host = USMEM_KIND_HOST
};

// Keeps wrapped memory alive until the last view has gone and its queued work is complete.
using Owner = std::shared_ptr<const void>;

namespace detail {

// Calls a C function whose last parameter is its result.
template <class Result, class Function, class... Args>
Result call(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

inline void delete_owner(void* owner) { delete static_cast<Owner*>(owner); }

template <class Derived, class Raw, void (*Retain)(Raw), void (*Release)(Raw)>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle& other) noexcept : raw_(other.raw_) { Retain(raw_); }
  Handle(Handle&& other) noexcept : raw_(other.release()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() { Release(raw_); }

  // take() takes over the caller's reference, and share() adds one.
  static Derived take(Raw raw) noexcept {
    Derived taken;
    static_cast<Handle&>(taken).raw_ = raw;
    return taken;
  }
  static Derived share(Raw raw) noexcept {
    Retain(raw);
    return take(raw);
  }

  Raw get() const noexcept { return raw_; }
  // Hands this reference to the caller.
  Raw release() noexcept { return std::exchange(raw_, nullptr); }
  explicit operator bool() const noexcept { return raw_ != nullptr; }
  bool operator==(const Handle& other) const noexcept { return raw_ == other.raw_; }

 private:
  Raw raw_ = nullptr;
};

}  // namespace detail
}  // namespace usmem

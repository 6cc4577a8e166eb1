// A started back end: its table behind calls that throw.
#pragma once

#include <usmem/backend.h>

#include <atomic>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/process.hpp"

namespace usm {

using Address = usmem_be_address;
using Handle = usmem_be_handle;
using Value = std::variant<std::string, std::vector<int64_t>>;

class Backend {
 public:
  // `survives_fork` is for back ends without a driver.
  Backend(std::string name, const usmem_backend& table, bool survives_fork = false);

  // For messages and keys. Code asks for a capability, and never compares it with a known one.
  const std::string& name() const { return name_; }

  template <class Operation>
  bool has(Operation usmem_backend::*operation) const {
    return table_.*operation != nullptr;
  }

  // backend.call(&usmem_backend::fill, queue, &address, value, size)
  template <class... Params, class... Args>
  void call(usmem_status (*usmem_backend::*operation)(Params...), Args... args) const {
    check_usable();
    if (!has(operation)) fail_unsupported();
    const usmem_status status = (table_.*operation)(args...);
    if (status != USMEM_OK) fail(status, table_.last_error());
  }

  // Nothing if the back end cannot answer; `why_not` then gets its reason.
  std::optional<Value> query(int32_t type, Handle object, const char* key,
                             std::string* why_not = nullptr) const;
  std::optional<int64_t> number(int32_t type, Handle object, const char* key) const;
  std::optional<std::string> text(int32_t type, Handle object, const char* key) const;
  // Throws if the back end cannot answer.
  std::vector<Handle> handles(int32_t type, Handle object, const char* key) const;

  // Borrowed. Throws USMEM_ERROR_UNSUPPORTED if the object is not of that API.
  void* native(int32_t type, Handle object, usmem_api api) const;
  // Does nothing in a forked child or during exit, and reports a failure on stderr.
  void release(int32_t type, Handle object) const noexcept;

  bool is_inherited() const noexcept { return !survives_fork_ && generation_ != fork_generation(); }
  bool can_release() const noexcept { return !is_inherited() && !is_exiting() && !is_lost(); }
  void check_usable() const {
    if (is_inherited()) fail_inherited();
    if (is_lost()) fail_lost();
  }

 private:
  // Other code has destroyed its memory and handles, as a reset of a CUDA device does.
  bool is_lost() const noexcept { return can_be_lost_ && look_for_loss(); }
  bool look_for_loss() const noexcept;
  // The answer to "loss", which lasts until the thread's next call to the back end.
  std::optional<std::string_view> loss() const noexcept;
  [[noreturn]] void fail_lost() const;
  [[noreturn]] void fail_unsupported() const;
  [[noreturn]] void fail_inherited() const;

  std::string name_;
  usmem_backend table_{};
  bool survives_fork_;
  bool can_be_lost_ = false;
  uint32_t generation_ = fork_generation();
  mutable std::atomic<int64_t> intact_in_period_{-1};
};

// Owns one reference to a back end's object.
class OwnedHandle {
 public:
  OwnedHandle() = default;
  OwnedHandle(const Backend& backend, int32_t type, Handle handle)
      : backend_(&backend), type_(type), handle_(handle) {}
  OwnedHandle(OwnedHandle&& other) noexcept
      : backend_(other.backend_), type_(other.type_), handle_(std::exchange(other.handle_, {})) {}
  OwnedHandle& operator=(OwnedHandle other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(type_, other.type_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~OwnedHandle() {
    if (handle_) backend_->release(type_, handle_);
  }

  Handle get() const { return handle_; }
  const Backend& backend() const { return *backend_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  const Backend* backend_ = nullptr;
  int32_t type_ = 0;
  Handle handle_ = nullptr;
};

// Calls an operation whose last parameter receives a new object of `type`.
template <class Operation, class... Args>
OwnedHandle open_handle(const Backend& backend, int32_t type, Operation operation, Args... args) {
  Handle handle = nullptr;
  backend.call(operation, args..., &handle);
  return {backend, type, handle};
}

}  // namespace usm

// Intrusive reference counts: a handle is one pointer.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace usm {

class RefCounted {
 public:
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  void retain() noexcept {
    if (!is_immortal()) count_.fetch_add(1, std::memory_order_relaxed);
  }
  void release() noexcept {
    if (!is_immortal() && count_.fetch_sub(1, std::memory_order_acq_rel) == 1) dispose();
  }
  // For tables of weak pointers: fails once the last reference has gone.
  bool try_retain() noexcept {
    if (is_immortal()) return true;
    uint32_t seen = count_.load(std::memory_order_relaxed);
    while (seen != 0 && !count_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) {
    }
    return seen != 0;
  }
  // Default contexts and queues are never destroyed, which spares hot paths their counts.
  void make_immortal() noexcept { immortal_.store(true, std::memory_order_relaxed); }

 protected:
  explicit RefCounted(uint32_t count = 1) : count_(count) {}
  virtual ~RefCounted() = default;
  virtual void dispose() noexcept { delete this; }
  void revive() noexcept { count_.store(1, std::memory_order_release); }

 private:
  bool is_immortal() const noexcept { return immortal_.load(std::memory_order_relaxed); }

  std::atomic<uint32_t> count_;
  std::atomic<bool> immortal_{false};
};

template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  Ref(T& object) : object_(&object) { object.retain(); }
  Ref(const Ref& other) : object_(other.object_) {
    if (object_) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class Derived>
  Ref(Ref<Derived> other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->release();
  }

  // Takes over a reference that the caller holds.
  static Ref adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  // Hands this reference to the caller.
  T* leak() noexcept { return std::exchange(object_, nullptr); }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Ref& other) const noexcept { return object_ == other.object_; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

// Something of another library's that is released exactly once, possibly from any thread.
class Owner {
 public:
  using Release = void (*)(void*);

  Owner() = default;
  Owner(void* object, Release release) : object_(object), release_(release) {}
  template <class T>
  explicit Owner(Ref<T> ref)
      : object_(ref.leak()), release_([](void* held) { static_cast<T*>(held)->release(); }) {}
  Owner(Owner&& other) noexcept
      : object_(other.object_), release_(std::exchange(other.release_, nullptr)) {}
  Owner& operator=(Owner other) noexcept {
    std::swap(object_, other.object_);
    std::swap(release_, other.release_);
    return *this;
  }
  ~Owner() {
    if (release_) release_(object_);
  }
  explicit operator bool() const noexcept { return release_ != nullptr; }

 private:
  void* object_ = nullptr;
  Release release_ = nullptr;
};

}  // namespace usm

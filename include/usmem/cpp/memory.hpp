// Owning views of bytes, and the pools that they come from.
#pragma once

#include <ranges>
#include <span>
#include <type_traits>
#include <usmem/cpp/queue.hpp>

namespace usmem {

// A vector, array or span of plain values.
template <class Range>
concept PlainRange = std::ranges::contiguous_range<Range> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>;

namespace detail {

template <class T>
std::span<T> host_span(const usmem_memory_info& info, void* pointer, size_t size) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (!info.host_accessible) {
    throw Error(USMEM_ERROR_UNSUPPORTED, "the host cannot touch this device memory; copy it out");
  }
  if (info.readonly && !std::is_const_v<T>) {
    throw Error(USMEM_ERROR_INVALID_VALUE, "the memory is read-only; ask for a span of const");
  }
  if (size % sizeof(T) != 0 || reinterpret_cast<uintptr_t>(pointer) % alignof(T) != 0) {
    throw Error(USMEM_ERROR_INVALID_VALUE,
                std::to_string(size) +
                    " bytes at this address are not whole, aligned elements of " +
                    std::to_string(sizeof(T)) + " bytes");
  }
  return {static_cast<T*>(pointer), size / sizeof(T)};
}

}  // namespace detail

class Memory {
 public:
  Memory() = default;
  Memory(const Queue& queue, size_t size, Kind kind = Kind::device, size_t alignment = 0) {
    check(usmem_allocate(queue.get(), static_cast<usmem_kind>(kind), size, alignment, &raw_));
  }
  Memory(const Memory& other) {
    if (other) check(usmem_memory_retain(&other.raw_, &raw_));
  }
  Memory(Memory&& other) noexcept : raw_(other.release()) {}
  Memory& operator=(Memory other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Memory() {
    if (*this) usmem_memory_release(&raw_);
  }

  // Memory of the queue's context or, with a null queue, ordinary host memory. A pointer to const
  // gives a read-only view.
  template <class T>
  static Memory wrap(const Queue& queue, T* pointer, size_t size, Owner owner = {}) {
    return take(detail::call<usmem_memory>(
        usmem_memory_wrap, queue.get(), const_cast<std::remove_const_t<T>*>(pointer), size,
        std::is_const_v<T>, detail::delete_owner, new Owner(std::move(owner))));
  }
  // take() takes over the caller's reference, and share() adds one.
  static Memory take(usmem_memory raw) noexcept {
    Memory taken;
    taken.raw_ = raw;
    return taken;
  }
  static Memory share(const usmem_memory* raw) {
    return take(detail::call<usmem_memory>(usmem_memory_retain, raw));
  }

  usmem_memory_info info() const {
    return detail::call<usmem_memory_info>(usmem_memory_describe, &raw_);
  }
  size_t size() const { return info().size; }
  Kind kind() const { return static_cast<Kind>(info().kind); }
  Queue queue() const { return Queue::share(info().queue); }
  Context context() const { return Context::share(info().context); }
  Device device() const { return Device(info().device); }

  Memory slice(size_t offset, size_t size) const {
    return take(detail::call<usmem_memory>(usmem_memory_slice, &raw_, offset, size));
  }
  // Orders `consumer` behind the work pending on the memory, or waits for it.
  void* pointer(const Queue& consumer = {}) const {
    return detail::call<void*>(usmem_memory_pointer, &raw_, consumer.get());
  }
  // For the host; waits for pending work. The span does not keep the memory alive.
  template <class T>
  std::span<T> span() const {
    return detail::host_span<T>(info(), pointer(), size());
  }

  template <PlainRange Range>
  void copy_to_host(Range&& values) const {
    const auto bytes = std::as_writable_bytes(std::span(values));
    check(usmem_memory_read(&raw_, bytes.data(), bytes.size()));
  }
  template <PlainRange Range>
  void copy_from_host(const Range& values) const {
    const auto bytes = std::as_bytes(std::span(values));
    check(usmem_memory_write(&raw_, bytes.data(), bytes.size()));
  }
  void fill(uint8_t value) const { check(usmem_memory_fill(&raw_, value)); }
  Event fill_async(uint8_t value, const Queue& queue = {}, const Events& depends = {}) const {
    return detail::submit(depends, usmem_memory_fill_async, &raw_, value, queue.get());
  }
  void prefetch(const Queue& queue) const { check(usmem_memory_prefetch(&raw_, queue.get())); }
  void advise(const Queue& queue, int32_t advice) const {
    check(usmem_memory_advise(&raw_, queue.get(), advice));
  }

  const usmem_memory* get() const noexcept { return &raw_; }
  // Hands this reference to the caller.
  usmem_memory release() noexcept { return std::exchange(raw_, usmem_memory{}); }
  explicit operator bool() const noexcept { return raw_.opaque[0] != nullptr; }

 private:
  usmem_memory raw_{};
};

// Both copy all of `src` to the start of `dst`.
inline void copy(const Memory& dst, const Memory& src) {
  check(usmem_memory_copy(dst.get(), src.get(), src.size()));
}
inline Event copy_async(const Memory& dst, const Memory& src, const Queue& queue = {},
                        const Events& depends = {}) {
  return detail::submit(depends, usmem_memory_copy_async, dst.get(), src.get(), src.size(),
                        queue.get());
}

class Pool {
 public:
  explicit Pool(Queue queue, Kind kind = Kind::device)
      : queue_(std::move(queue)), kind_(static_cast<usmem_kind>(kind)) {}

  usmem_pool_info info() const {
    return detail::call<usmem_pool_info>(usmem_pool_describe, queue_.get(), kind_);
  }
  void set_limit(size_t limit) const { check(usmem_pool_set_limit(queue_.get(), kind_, limit)); }
  void set_budget(size_t budget) const {
    check(usmem_pool_set_budget(queue_.get(), kind_, budget));
  }
  size_t trim() const { return detail::call<size_t>(usmem_pool_trim, queue_.get(), kind_); }

 private:
  Queue queue_;
  usmem_kind kind_;
};

}  // namespace usmem

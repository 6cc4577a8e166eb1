/// @file
/// @defgroup cpp_memory usmem/cpp/memory.hpp
/// Owning views of bytes, and the pools that they come from.
#pragma once

#include <ranges>
#include <span>
#include <type_traits>
#include <usmem/cpp/elements.hpp>
#include <usmem/cpp/queue.hpp>

namespace usmem {

/// @addtogroup cpp_memory
/// @{

/// A vector, array or span of trivially copyable values.
template <class Range>
concept PlainRange = std::ranges::contiguous_range<Range> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>;

/// @cond
namespace detail {

template <class T>
void check_host_access(const usmem_memory_info& info) {
  if (!info.host_accessible) {
    throw Error(USMEM_ERROR_UNSUPPORTED, "the host cannot touch device memory of " +
                                             Device(info.device).name() +
                                             "; copy it to shared or host memory first");
  }
  if (info.readonly && !std::is_const_v<T>) {
    throw Error(USMEM_ERROR_INVALID_VALUE, "the memory is read-only; ask for const elements");
  }
}

template <class T>
std::span<T> host_span(void* pointer, size_t size) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (size % sizeof(T) != 0 || reinterpret_cast<uintptr_t>(pointer) % alignof(T) != 0) {
    throw Error(USMEM_ERROR_INVALID_VALUE, std::to_string(size) +
                                               " bytes at this address are not whole, aligned " +
                                               elements_text<T>());
  }
  return {static_cast<T*>(pointer), size / sizeof(T)};
}

}  // namespace detail
/// @endcond

/// An owning view of bytes. A copy refers to the same bytes.
class Memory {
 public:
  /// Makes a null object.
  Memory() = default;

  /// Allocates memory from a pool. Its contents are unspecified.
  /// @param queue Gives the device and the context, and becomes the memory's queue.
  /// @param size The size in bytes.
  /// @param kind Device, shared or host memory.
  /// @param alignment A power of two up to 2 MiB, or 0 for the default, which is at least 64.
  /// @throws Error `USMEM_ERROR_OUT_OF_MEMORY`: There is no room, the pool's limit is reached, or
  ///   the device has no memory of this kind.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The alignment is not allowed.
  Memory(const Queue& queue, size_t size, Kind kind = Kind::device, size_t alignment = 0) {
    check(usmem_allocate(queue.get(), static_cast<usmem_kind>(kind), size, alignment, &raw_));
  }

  /// Makes a second reference to memory.
  /// @param other The memory, which may be null.
  /// @throws Error If usmem_memory_retain() fails.
  Memory(const Memory& other) {
    if (other) check(usmem_memory_retain(&other.raw_, &raw_));
  }

  /// Takes another object's reference.
  /// @param other It is left null.
  Memory(Memory&& other) noexcept : raw_(other.release()) {}

  /// Gives up this reference, and takes another.
  /// @param other The memory to refer to.
  /// @return This object.
  Memory& operator=(Memory other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }

  /// Gives up the reference. It never waits.
  ~Memory() {
    if (*this) usmem_memory_release(&raw_);
  }

  /// Views memory that the caller allocated.
  /// @tparam T Any type. If it is const, the view is read-only.
  /// @param queue A queue of the context that the memory belongs to, or null for ordinary host
  ///   memory.
  /// @param pointer The first byte.
  /// @param size The size in bytes.
  /// @param owner Held until the last view has gone and its queued work is complete. It may be
  ///   empty.
  /// @return The view.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The bytes are not within one allocation of the
  ///   queue's context.
  template <class T>
  static Memory wrap(const Queue& queue, T* pointer, size_t size, Owner owner = {}) {
    return take(detail::call<usmem_memory>(
        usmem_memory_wrap, queue.get(), const_cast<std::remove_const_t<T>*>(pointer), size,
        std::is_const_v<T>, detail::delete_owner, new Owner(std::move(owner))));
  }

  /// Wraps a C handle, and takes over the caller's reference.
  /// @param raw The handle, which may be null.
  /// @return The object.
  static Memory take(usmem_memory raw) noexcept {
    Memory taken;
    taken.raw_ = raw;
    return taken;
  }

  /// Wraps a C handle, and adds a reference of its own.
  /// @param raw The handle, which stays the caller's.
  /// @return The object.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The handle is null.
  static Memory share(const usmem_memory* raw) {
    return take(detail::call<usmem_memory>(usmem_memory_retain, raw));
  }

  /// Describes memory.
  /// @return The description.
  /// @throws Error If usmem_memory_describe() fails.
  usmem_memory_info info() const {
    return detail::call<usmem_memory_info>(usmem_memory_describe, &raw_);
  }

  /// Gives the size.
  /// @return A number of bytes.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  size_t size() const { return info().size; }

  /// Gives the kind.
  /// @return The kind. Ordinary host memory that is wrapped counts as Kind::host.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Kind kind() const { return static_cast<Kind>(info().kind); }

  /// Gives the queue that runs the memory's work when none is named.
  /// @return The queue.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Queue queue() const { return Queue::share(info().queue); }

  /// Gives the context of the memory's queue.
  /// @return The context.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Context context() const { return Context::share(info().context); }

  /// Gives the device that the memory was allocated for.
  /// @return The device.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: This object is null.
  Device device() const { return Device(info().device); }

  /// Views part of some memory.
  /// @param offset Where the part starts, in bytes.
  /// @param size Its size in bytes.
  /// @return The view. It keeps the whole allocation alive.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The part is not within the memory.
  Memory slice(size_t offset, size_t size) const {
    return take(detail::call<usmem_memory>(usmem_memory_slice, &raw_, offset, size));
  }

  /// Gets the address of memory, ready for use. Ask again after you queue more work on it.
  /// @param consumer The queue that will use the memory: its later work is held back until the work
  ///   pending on the memory is complete. With a null queue, this call waits for that work.
  /// @return The address, which is valid while the memory is.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The memory is an OpenCL buffer, which has no address:
  ///   see usmem_memory_native().
  void* pointer(const Queue& consumer = {}) const {
    return detail::call<void*>(usmem_memory_pointer, &raw_, consumer.get());
  }

  /// Gives the host the bytes as elements, after waiting for pending work.
  /// @tparam T A trivially copyable type. It must be const if the memory is read-only.
  /// @return The elements. The span does not keep the memory alive.
  /// @throws Error `USMEM_ERROR_UNSUPPORTED`: The host cannot reach the memory.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is read-only and `T` is not const, or
  ///   the bytes are not whole, aligned elements.
  template <class T>
  std::span<T> span() const {
    detail::check_host_access<T>(info());
    return detail::host_span<T>(pointer(), size());
  }

  /// Copies the start of some memory to the host, and waits.
  /// @param values Receives as many bytes as it has.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is too short.
  template <PlainRange Range>
  void copy_to_host(Range&& values) const {
    const auto bytes = std::as_writable_bytes(std::span(values));
    check(usmem_memory_read(&raw_, bytes.data(), bytes.size()));
  }

  /// Copies from the host to the start of some memory, and waits.
  /// @param values All of its bytes are copied.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is too short, or read-only.
  template <PlainRange Range>
  void copy_from_host(const Range& values) const {
    const auto bytes = std::as_bytes(std::span(values));
    check(usmem_memory_write(&raw_, bytes.data(), bytes.size()));
  }

  /// Sets every byte of some memory, and waits.
  /// @param value The byte.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is read-only.
  void fill(uint8_t value) const { check(usmem_memory_fill(&raw_, value)); }

  /// Starts fill(), and does not wait.
  /// @param value The byte.
  /// @param queue The queue to run on, or null for the memory's own.
  /// @param depends Events to complete first, of any back end.
  /// @return An event for the work.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is read-only.
  Event fill_async(uint8_t value, const Queue& queue = {}, const Events& depends = {}) const {
    return detail::submit(depends, usmem_memory_fill_async, &raw_, value, queue.get());
  }

  /// Asks the driver to move shared memory to a device. It is a hint, and changes no contents.
  /// @param queue A queue of that device.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is of another context than the queue.
  void prefetch(const Queue& queue) const { check(usmem_memory_prefetch(&raw_, queue.get())); }

  /// Tells the driver how shared memory will be used. It is a hint, and changes no contents.
  /// @param queue A queue of the device that the advice is about.
  /// @param advice The driver's own number, such as a `CUmem_advise` value.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The memory is of another context than the queue.
  void advise(const Queue& queue, int32_t advice) const {
    check(usmem_memory_advise(&raw_, queue.get(), advice));
  }

  /// Lends the C handle.
  /// @return A pointer into this object.
  const usmem_memory* get() const noexcept { return &raw_; }

  /// Hands the reference to the caller, and leaves this object null.
  /// @return The handle, for the caller to release.
  usmem_memory release() noexcept { return std::exchange(raw_, usmem_memory{}); }

  /// Asks whether there is any memory.
  /// @return False for a null object.
  explicit operator bool() const noexcept { return raw_.opaque[0] != nullptr; }

 private:
  usmem_memory raw_{};
};

/// Copies all of one memory to the start of another, between any two devices, and waits.
/// @param dst The destination.
/// @param src The source, which may overlap it.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: `dst` is too short, or read-only.
inline void copy(const Memory& dst, const Memory& src) {
  check(usmem_memory_copy(dst.get(), src.get(), src.size()));
}

/// Starts to copy all of one memory to the start of another, and does not wait.
/// @param dst The destination.
/// @param src The source.
/// @param queue The queue to run on, or null for that of the operand that is on a device.
/// @param depends Events to complete first, of any back end.
/// @return An event for the work.
/// @throws Error `USMEM_ERROR_INVALID_VALUE`: A side is too short, or `dst` is read-only.
inline Event copy_async(const Memory& dst, const Memory& src, const Queue& queue = {},
                        const Events& depends = {}) {
  return detail::submit(depends, usmem_memory_copy_async, dst.get(), src.get(), src.size(),
                        queue.get());
}

/// The pool of one context, device and kind. It takes large blocks, called slabs, from the driver,
/// and cuts allocations from them.
class Pool {
 public:
  /// Names a pool. The arguments are checked when it is used.
  /// @param queue Gives the pool's context and device.
  /// @param kind Device, shared or host memory.
  explicit Pool(Queue queue, Kind kind = Kind::device)
      : queue_(std::move(queue)), kind_(static_cast<usmem_kind>(kind)) {}

  /// Reads a pool's counters and settings.
  /// @return The description.
  /// @throws Error If usmem_pool_describe() fails.
  usmem_pool_info info() const {
    return detail::call<usmem_pool_info>(usmem_pool_describe, queue_.get(), kind_);
  }

  /// Caps the memory that a pool takes from the driver. An allocation that would pass the cap
  /// fails.
  /// @param limit In bytes, or `USMEM_NO_LIMIT`.
  /// @throws Error If usmem_pool_set_limit() fails.
  void set_limit(size_t limit) const { check(usmem_pool_set_limit(queue_.get(), kind_, limit)); }

  /// Sets how much free memory a pool keeps for reuse.
  /// @param budget In bytes. Free slabs beyond it go back to the driver.
  /// @throws Error If usmem_pool_set_budget() fails.
  void set_budget(size_t budget) const {
    check(usmem_pool_set_budget(queue_.get(), kind_, budget));
  }

  /// Gives every wholly free slab back to the driver.
  /// @return How many bytes went back.
  /// @throws Error If usmem_pool_trim() fails.
  size_t trim() const { return detail::call<size_t>(usmem_pool_trim, queue_.get(), kind_); }

 private:
  Queue queue_;
  usmem_kind kind_;
};

/// @}

}  // namespace usmem

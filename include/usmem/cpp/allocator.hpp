/// @file
/// @defgroup cpp_allocator usmem/cpp/allocator.hpp
/// The pools behind the standard containers. Allocations are aligned to at least 64 bytes. For many
/// small nodes, put a `std::pmr::unsynchronized_pool_resource` in front.
#pragma once

#include <cstdio>
#include <memory_resource>
#include <new>
#include <usmem/cpp/queue.hpp>

namespace usmem {

/// @addtogroup cpp_allocator
/// @{

/// What the standard asks an allocator to throw, with usmem's message.
class BadAlloc : public std::bad_alloc {
 public:
  /// Makes the exception.
  /// @param message The text for what(), which is copied.
  explicit BadAlloc(const char* message) : message_(std::make_shared<std::string>(message)) {}

  /// Says why there was no room.
  /// @return Text that lives as long as the exception.
  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<const std::string> message_;  // copies without throwing, as an exception must
};

/// A memory resource for `std::pmr`. Its `allocate` throws BadAlloc when memory runs out, and Error
/// for any other failure.
class MemoryResource final : public std::pmr::memory_resource {
 public:
  /// Makes a resource.
  /// @param queue Gives the device and the context.
  /// @param kind Containers touch their elements from the host, so give them shared or host memory.
  /// @throws Error If the default queue is used, and there is no device.
  explicit MemoryResource(Queue queue = Queue::get_default(), Kind kind = Kind::shared)
      : queue_(std::move(queue)), kind_(kind) {}

  /// Gives the queue.
  /// @return A reference into this object.
  const Queue& queue() const noexcept { return queue_; }

  /// Gives the kind of memory.
  /// @return The kind.
  Kind kind() const noexcept { return kind_; }

 private:
  void* do_allocate(size_t size, size_t alignment) override {
    void* pointer = nullptr;
    const usmem_status status =
        usmem_malloc(queue_.get(), static_cast<usmem_kind>(kind_), size, alignment, &pointer);
    if (status == USMEM_ERROR_OUT_OF_MEMORY) throw BadAlloc(usmem_last_error());
    check(status);
    return pointer;
  }
  // Destructors call this, so it reports and does not throw.
  void do_deallocate(void* pointer, size_t /*size*/, size_t /*alignment*/) override {
    if (usmem_free(pointer) != USMEM_OK) std::fprintf(stderr, "%s\n", usmem_last_error());
  }
  // Any of them can free any block, but a container that took over another's must not change kind.
  bool do_is_equal(const memory_resource& other) const noexcept override {
    const auto* ours = dynamic_cast<const MemoryResource*>(&other);
    return ours != nullptr && ours->queue_ == queue_ && ours->kind_ == kind_;
  }

  Queue queue_;
  Kind kind_;
};

/// A standard allocator of shared or host memory: `std::vector<float, usmem::Allocator<float>>
/// values(usmem::Allocator<float>{queue})`.
/// @tparam T The container's element type.
template <class T>
class Allocator {
 public:
  /// The element type.
  using value_type = T;

  /// The allocator goes with the elements when a container is moved.
  using propagate_on_container_move_assignment = std::true_type;

  /// The allocator goes with the elements when containers are swapped.
  using propagate_on_container_swap = std::true_type;

  /// Makes an allocator of shared memory on the default device.
  /// @throws Error If there is no device.
  Allocator() = default;

  /// Makes an allocator.
  /// @param queue Gives the device and the context.
  /// @param kind Shared or host memory.
  /// @throws Error `USMEM_ERROR_INVALID_VALUE`: The kind is Kind::device.
  explicit Allocator(Queue queue, Kind kind = Kind::shared) : resource_(std::move(queue), kind) {
    if (kind == Kind::device) {
      throw Error(USMEM_ERROR_INVALID_VALUE,
                  "a container cannot live in device memory; use Kind::shared or Kind::host");
    }
  }

  /// Copies an allocator. There is no move, since a container may go on using an allocator that it
  /// has moved from.
  /// @param other The allocator to copy.
  Allocator(const Allocator& other) = default;

  /// Takes another allocator's queue and kind.
  /// @param other The allocator to copy.
  /// @return This allocator.
  Allocator& operator=(const Allocator& other) = default;

  /// Copies an allocator of another element type.
  /// @param other The allocator to copy.
  template <class U>
  Allocator(const Allocator<U>& other) noexcept : resource_(other.resource()) {}

  /// Allocates room for elements, and constructs none.
  /// @param count How many elements.
  /// @return The first, for the caller to pass to deallocate().
  /// @throws BadAlloc There is no room.
  /// @throws std::bad_array_new_length The size in bytes overflows.
  /// @throws Error For any other failure of usmem_malloc().
  T* allocate(size_t count) {
    if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(resource_.allocate(count * sizeof(T), alignof(T)));
  }

  /// Frees what allocate() gave. It reports any other pointer on standard error.
  /// @param pointer The first element.
  /// @param count What allocate() was given.
  void deallocate(T* pointer, size_t count) noexcept {
    resource_.deallocate(pointer, count * sizeof(T), alignof(T));
  }

  /// Gives the resource that it allocates from.
  /// @return A reference into this object.
  const MemoryResource& resource() const noexcept { return resource_; }

  /// Compares allocators.
  /// @param other Another allocator.
  /// @return Whether both have the same queue and kind.
  template <class U>
  bool operator==(const Allocator<U>& other) const noexcept {
    return resource_.is_equal(other.resource());
  }

 private:
  MemoryResource resource_;
};

/// @}

}  // namespace usmem

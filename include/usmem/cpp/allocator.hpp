// The pools behind the standard containers.
#pragma once

#include <cstdio>
#include <memory_resource>
#include <new>
#include <usmem/cpp/queue.hpp>

namespace usmem {

// What the standard asks an allocator to throw, with usmem's message.
class BadAlloc : public std::bad_alloc {
 public:
  explicit BadAlloc(const char* message) : message_(std::make_shared<std::string>(message)) {}
  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<const std::string> message_;  // copies without throwing, as an exception must
};

// For std::pmr. Containers touch their elements from the host, so give them shared or host memory.
class MemoryResource final : public std::pmr::memory_resource {
 public:
  explicit MemoryResource(Queue queue = Queue::get_default(), Kind kind = Kind::shared)
      : queue_(std::move(queue)), kind_(kind) {}

  const Queue& queue() const noexcept { return queue_; }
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

// std::vector<float, usmem::Allocator<float>> values(usmem::Allocator<float>(queue));
template <class T>
class Allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  Allocator() = default;
  explicit Allocator(Queue queue, Kind kind = Kind::shared) : resource_(std::move(queue), kind) {
    if (kind == Kind::device) {
      throw Error(USMEM_ERROR_INVALID_VALUE,
                  "a container cannot live in device memory; use Kind::shared or Kind::host");
    }
  }
  // No move: a container may go on using an allocator that it has moved from.
  Allocator(const Allocator&) = default;
  Allocator& operator=(const Allocator&) = default;
  template <class U>
  Allocator(const Allocator<U>& other) noexcept : resource_(other.resource()) {}

  T* allocate(size_t count) {
    if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(resource_.allocate(count * sizeof(T), alignof(T)));
  }
  void deallocate(T* pointer, size_t count) noexcept {
    resource_.deallocate(pointer, count * sizeof(T), alignof(T));
  }

  const MemoryResource& resource() const noexcept { return resource_; }
  template <class U>
  bool operator==(const Allocator<U>& other) const noexcept {
    return resource_.is_equal(other.resource());
  }

 private:
  MemoryResource resource_;
};

}  // namespace usmem

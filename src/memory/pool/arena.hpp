// A two-level segregated fit over address ranges: constant time, and no metadata in the memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace usm {

struct Slab;

struct Span {
  Slab* slab;
  uint64_t address;  // a pointer, or an offset into a buffer
  size_t size;
  bool is_free = false;
  Span* before = nullptr;  // its neighbours in the slab
  Span* after = nullptr;
  Span* previous_free = nullptr;
  Span* next_free = nullptr;
};

// Not thread-safe. Every size and address is a multiple of one granule of at least 64 bytes.
class Arena {
 public:
  // With `one_per_slab`, a span that is taken keeps the rest of its slab from being taken too.
  explicit Arena(bool one_per_slab = false) : one_per_slab_(one_per_slab) {}

  // The span that is returned stays the slab's first until remove().
  Span* add(Slab* slab, uint64_t address, size_t size);
  // Takes back a slab that is wholly free.
  void remove(Span* first);

  // Null if nothing fits. `alignment` is a power of two.
  Span* take(size_t size, size_t alignment);
  void give_back(Span* span) noexcept;
  // Shortens a taken span to `size`, and returns the rest, which is taken too.
  static Span* split(Span* span, size_t size);

  size_t largest_free() const;

 private:
  static constexpr int step_bits = 5;
  static constexpr size_t steps = 1 << step_bits;

  static size_t bin_of(size_t size);
  Span* find(size_t size, size_t alignment) const;
  Span* first_from(size_t bin) const;
  void link(Span* span) noexcept;
  void unlink(Span* span) noexcept;

  bool one_per_slab_;
  uint64_t levels_ = 0;
  std::array<uint32_t, 64> steps_in_level_{};
  std::array<Span*, 64 * steps> bins_{};
};

}  // namespace usm

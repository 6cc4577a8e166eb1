// How requests are rounded.
#pragma once

#include <bit>
#include <cstddef>

namespace usm {

// Blocks up to this size are cached by class, and have slabs of their own, so that one of them
// cannot keep a large slab from going back to the driver.
inline constexpr size_t largest_small_block = size_t{256} << 10;
inline constexpr size_t large_block_granule = 4096;

constexpr size_t round_up_to(size_t size, size_t power_of_two) {
  return (size + power_of_two - 1) & ~(power_of_two - 1);
}

struct SizeClass {
  size_t index;
  size_t size;
};

// Steps of 64 bytes up to 1 KiB, then eight to each doubling. `size` is not 0.
constexpr SizeClass size_class_of(size_t size) {
  const size_t shift = std::bit_width((size - 1) | 1023) - 4;
  const size_t step = (size - 1) >> shift;
  return {(shift - 6) * 8 + step, (step + 1) << shift};
}

inline constexpr size_t size_class_count = size_class_of(largest_small_block).index + 1;

}  // namespace usm

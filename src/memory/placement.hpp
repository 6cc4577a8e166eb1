// Whether a view can give an array the place and order that are asked for, and where a copy goes.
#pragma once

#include "memory/array.hpp"

namespace usm {

// What is wanted of an array. Whatever is left out may stay as it is.
struct Placement {
  Ref<Queue> queue;
  usmem_kind kind = USMEM_KIND_UNKNOWN;
  Order order = Order::keep;
  std::optional<bool> copy;
};

// What only a copy can do, such as "turning 'host' memory into 'device'". Empty if a view will do.
std::string reason_to_copy(const Array& array, const Placement& wanted);
// For when it will.
inline Array placed_view(Array array, const Placement& wanted) {
  if (wanted.queue) array.memory.queue = wanted.queue;
  return array;
}

struct Destination {
  Queue& queue;
  usmem_kind kind;
};
Destination destination_of_copy(const Array& array, const Placement& wanted);

}  // namespace usm

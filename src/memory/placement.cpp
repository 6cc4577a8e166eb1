#include "memory/placement.hpp"

#include "device/discovery.hpp"
#include "memory/file.hpp"

namespace usm {
namespace {

bool can_serve(Queue& queue, const Memory& memory) {
  const Allocation& allocation = *memory.allocation;
  return &queue.context() == &allocation.context() &&
         (allocation.kind() != USMEM_KIND_DEVICE ||
          &queue.device().root() == &allocation.device().root());
}

}  // namespace

std::string reason_to_copy(const Array& array, const Placement& wanted) {
  if (is_in_file(array)) return concat("reading an array from ", file_of(array.memory).path());
  if (wanted.queue && !can_serve(*wanted.queue, array.memory)) {
    const bool same_device = &wanted.queue->device() == &array.queue().device();
    return concat("moving an array on ", array.queue().device().label(), " to ",
                  same_device ? "another context" : wanted.queue->device().label());
  }
  if (wanted.kind != USMEM_KIND_UNKNOWN && wanted.kind != array.memory.kind()) {
    return concat("turning '", kind_name(array.memory.kind()), "' memory into '",
                  kind_name(wanted.kind), "'");
  }
  if ((wanted.order == Order::c && !is_c_contiguous(array.layout)) ||
      (wanted.order == Order::fortran && !is_f_contiguous(array.layout))) {
    return concat("putting an array with byte strides ", to_string(array.layout.strides),
                  " in order '", static_cast<char>(wanted.order), "'");
  }
  return {};
}

Destination destination_of_copy(const Array& array, const Placement& wanted) {
  if (is_in_file(array)) {
    return {wanted.queue ? *wanted.queue : default_queue_of(default_device()),
            wanted.kind ? wanted.kind : USMEM_KIND_DEVICE};
  }
  // Ordinary host memory has no place of its own to keep, once any place is asked for.
  const bool uploads = array.memory.allocation->is_pageable() && (wanted.queue || wanted.kind);
  const bool to_default = uploads && wanted.kind != USMEM_KIND_HOST;
  Queue& queue = wanted.queue ? *wanted.queue
                 : to_default ? default_queue_of(default_device())
                              : array.queue();
  const bool keeps_kind = !uploads && queue.device().traits().has_kind[array.memory.kind()];
  const usmem_kind kind = wanted.kind  ? wanted.kind
                          : keeps_kind ? array.memory.kind()
                                       : USMEM_KIND_DEVICE;
  return {queue, kind};
}

}  // namespace usm

#include "memory/array.hpp"

namespace usm {

Array allocate_array(Queue& queue, usmem_kind kind, Layout layout, DType dtype, int64_t alignment) {
  return {allocate(queue, kind, static_cast<size_t>(layout.nbytes()), alignment), 0,
          std::move(layout), dtype};
}

Array view_array(Memory memory, int64_t offset, Layout layout, DType dtype) {
  const Extent extent = checked_extent(layout);
  const auto size = static_cast<int64_t>(memory.nbytes);
  if (offset < 0 || offset > size || extent.begin < -offset || extent.end > size - offset) {
    fail(USMEM_ERROR_INVALID_VALUE, "an array of shape ", to_string(layout.shape),
         " and byte strides ", to_string(layout.strides), " at byte offset ", offset,
         " does not fit in ", size, " bytes of ", kind_name(memory.kind()),
         " memory; check 'shape', 'strides' and 'offset'");
  }
  return {std::move(memory), offset, std::move(layout), dtype};
}

}  // namespace usm

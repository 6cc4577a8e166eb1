#include "layout/indexing.hpp"

#include <algorithm>
#include <bit>

namespace usm {

int spacing_bits_for(int64_t row_span) {
  // Apparent offsets keep the alignment of the widest element.
  return std::max<int>(std::bit_width(static_cast<uint64_t>(row_span)) + 1, 4);
}

void find_rows(const Indexing& indexing, const void* indices, int64_t first, int64_t step,
               std::span<int64_t> offsets) {
  with_index_type(indexing.type, [&]<class Index>(Index) {
    const Index* list = static_cast<const Index*>(indices) + first;
    const int64_t extent = indexing.extent;
    const int64_t pitch = indexing.pitch;
    for (int64_t n = 0; n < std::ssize(offsets); ++n) {
      const uint64_t row = row_named_by(list[n * step], extent);
      offsets[n] = row < static_cast<uint64_t>(extent) ? static_cast<int64_t>(row) * pitch : no_row;
    }
  });
}

void for_each_row(const Indexing& indexing, const void* indices, const Axes& axes,
                  int64_t dst_offset, int64_t src_offset, int asked_axis,
                  FunctionRef<void(const RowPart&)> visit) {
  Axes within = axes;
  int64_t positions = 1;
  for (Axis& axis : within) {
    if (!indexing.crosses_positions(axis)) continue;
    positions *= axis.extent;
    axis = {1, 0, 0};
  }
  for (int64_t number = 0; number < positions; ++number) {
    RowPart part{within, dst_offset, src_offset, 0};
    int64_t rest = number;
    for (int level = static_cast<int>(axes.size()); level-- > 0;) {
      const Axis& axis = axes[level];
      if (!indexing.crosses_positions(axis)) continue;
      const int64_t index = rest % axis.extent;
      rest /= axis.extent;
      part.dst_offset += index * axis.dst_stride;
      part.src_offset += index * axis.src_stride;
      if (level == asked_axis) part.index_along = index;
    }
    int64_t& offset = indexing.is_of_destination() ? part.dst_offset : part.src_offset;
    int64_t row = 0;
    find_rows(indexing, indices, indexing.position_at(offset), 1, {&row, 1});
    if (row == no_row) continue;
    offset = row + indexing.within_row(offset);
    visit(part);
  }
}

int64_t contiguous_in_table(const Indexing& indexing, const Axes& axes, int64_t element) {
  int64_t bytes = element;
  const auto continues_run = [&](const Axis& axis) {
    return axis.extent > 1 && std::abs(axis.*indexing.side) == bytes;
  };
  for (;;) {
    const Axis* next = std::ranges::find_if(axes, continues_run);
    if (next == axes.end()) return bytes;
    bytes *= next->extent;
  }
}

}  // namespace usm

#include "proof/fault_rows.hpp"

#include "copy/device/indexed_launch.hpp"
#include "copy/take.hpp"
#include "proof/fault_kernels.hpp"

namespace usm::testing {
namespace {

template <class Value>
Value argument_as(const char* bytes) {
  Value value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Of the host's pools, the search for leaks empties only this kind's.
usmem_kind usual_kind(const Queue& queue) {
  return queue.device().traits().runs_on_host ? USMEM_KIND_HOST : USMEM_KIND_DEVICE;
}

uint64_t row_in_kernel(std::span<char* const> arguments, int64_t position) {
  const auto rows = argument_as<kernel::RowIndexing>(arguments[4]);
  uint64_t index = 0;
  std::memcpy(&index, arguments[3] + rows.first_index + position * rows.index_bytes,
              rows.index_bytes);
  return index & rows.sign_bit ? index + rows.wrap : index;
}

}  // namespace

void take_and_put_back(const RowPlaces& places, int64_t count, int64_t width) {
  constexpr int64_t extent = 3;
  const Data data = random_data(extent * width, 3);
  Data chosen(count);
  Data expected;
  for (int64_t position = 0; position < count; ++position) {
    chosen[position] = static_cast<uint8_t>(2 - position % extent);
    const auto row = data.begin() + chosen[position] * width;
    expected.insert(expected.end(), row, row + width);
  }
  const Array table = view_array(holding(places.table, places.table_kind, data), 0,
                                 dense_layout({extent, width}, 1), {});
  const Array indices = view_array(holding(places.indices, usual_kind(places.indices), chosen), 0,
                                   dense_layout({count}, 1), {});
  const Array rows =
      allocate_array(places.rows, usual_kind(places.rows), dense_layout({count, width}, 1), {});
  take(rows, table, indices, 0);
  EXPECT_TRUE(same(read(rows.memory), expected));
  fill_bytes(table.memory, 0);
  put(table, indices, rows, 0);
  EXPECT_TRUE(same(read(table.memory), data));
}

testdev::KernelBody moving_rows(size_t element, bool indexes_dst) {
  return [=](const usmem_be_range&, std::span<char* const> arguments) {
    const auto rows = argument_as<kernel::RowIndexing>(arguments[4]);
    for_each_item(
        arguments, offsetof(kernel::GatherParameters, steps), [&](int64_t dst, int64_t src) {
          int64_t& in_table = indexes_dst ? dst : src;
          const int64_t position = (in_table + rows.centre) >> rows.spacing_bits;
          const uint64_t row = row_in_kernel(arguments, position);
          if (row >= rows.extent) return;
          in_table += static_cast<int64_t>(row) * rows.pitch - (position << rows.spacing_bits);
          std::memcpy(arguments[0] + dst, arguments[1] + src, element);
        });
  };
}

void scan_indices(const usmem_be_range& /*range*/, std::span<char* const> arguments) {
  const auto scan = argument_as<kernel::IndexScanParameters>(arguments[2]);
  const uint64_t extent = argument_as<kernel::RowIndexing>(arguments[4]).extent;
  Data is_named(extent);
  for (int64_t position = scan.count; position-- > 0;) {
    const uint64_t row = row_in_kernel(arguments, position);
    if (scan.step == CHECK_INDICES && row >= extent) arguments[0][scan.dst] = 1;
    if (scan.step != KEEP_LAST) continue;
    const int64_t kept = std::exchange(is_named[row], 1) == 0 ? static_cast<int64_t>(row) : no_row;
    std::memcpy(arguments[0] + scan.dst + position * 8, &kept, sizeof kept);
  }
}

}  // namespace usm::testing

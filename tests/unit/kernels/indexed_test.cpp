// Runs the kernels of take and put on every CUDA and OpenCL device that has a compiler.
// One host conversion for each index gives the expected bytes.
#include <cstring>

#include <random>

#include "copy/device/index_scans.hpp"
#include "copy/device/indexed.hpp"
#include "copy/host/host_convert.hpp"
#include "layout/casting.hpp"
#include "unit/kernels/conversion_cases.hpp"
#include "unit/kernels/rig.hpp"

namespace usm::kernel_test {
namespace {

class IndexedKernels : public OnDevices {};

// The low bytes of each, which keep its sign.
Buffer packed_indices(const std::vector<int64_t>& indices, Scalar type) {
  const size_t size = DType{type}.itemsize();
  Buffer bytes(indices.size() * size);
  for (size_t at = 0; at < indices.size(); ++at) std::memcpy(&bytes[at * size], &indices[at], size);
  return bytes;
}

struct RowsCase {
  bool puts;
  Scalar index_type;
  Conversion conversion;
  int64_t width;  // of a row, in elements
  int64_t step;   // between those in the table
  int varying = -1;
};

// The table and the indices end where their allocations do, and the rows run backwards.
bool moves_rows_exactly(Rig& rig, const RowsCase& test) {
  constexpr int64_t extent = 100;
  constexpr int64_t count = 70;
  const Conversion& conversion = test.conversion;
  std::vector<int64_t> indices(count);
  for (int64_t at = 0; at < count; ++at) {
    const bool is_signed = family_of(test.index_type) == Family::signed_integer;
    indices[at] = (at * 37 + 99) % extent - (is_signed && at % 2 ? extent : 0);
  }
  if (test.puts) indices[5] = extent;

  const int64_t table_size = (test.puts ? conversion.to : conversion.from).itemsize();
  const int64_t rows_size = (test.puts ? conversion.from : conversion.to).itemsize();
  const int64_t span = ((test.width - 1) * test.step + 1) * table_size;
  const int64_t row_bytes = test.width * rows_size;
  Buffer table = random_bytes(extent * span, 1);
  Buffer rows = random_bytes(count * row_bytes + 2 * guard, 2);
  // No source is a NaN, whose payload may differ.
  for (uint8_t& byte : test.puts ? rows : table) byte &= 0xbf;
  const Buffer list = packed_indices(indices, test.index_type);
  const Rig::Block table_block(rig, table.size());
  const Rig::Block rows_block(rig, rows.size());
  const Rig::Block list_block(rig, list.size());
  table_block.write(0, table);
  rows_block.write(0, rows);
  list_block.write(0, list);

  const auto axis = [&](int64_t length, int64_t in_table, int64_t in_rows) {
    return test.puts ? Axis{length, in_table, in_rows} : Axis{length, in_rows, in_table};
  };
  const Axis along = axis(test.width, test.step * table_size, rows_size);
  const int64_t first_row = guard + (count - 1) * row_bytes;
  for (int64_t at = 0; at < count; ++at) {
    if (indices[at] == extent) continue;
    uint8_t* in_table = &table[(indices[at] + extent) % extent * span];
    uint8_t* in_rows = &rows[first_row - at * row_bytes];
    host_convert({{along}, test.varying == 1 ? 0 : -1, test.varying == 0 ? at : 0}, conversion,
                 test.puts ? in_table : in_rows, test.puts ? in_rows : in_table);
  }

  const Indexing indexing{test.puts ? &Axis::dst_stride : &Axis::src_stride,
                          test.index_type,
                          extent,
                          span,
                          spacing_bits_for(span),
                          true};
  const IndexedEnd end{indexing, table_block.at(0), {0, extent * span}, nullptr, list_block.at(0)};
  const Address other = rows_block.at(first_row);
  launch_indexed(
      rig.kernels, rig.backend, rig.queue.get(), end,
      {{axis(count, int64_t{1} << indexing.spacing_bits, -row_bytes), along}, table_size},
      conversion.to == conversion.from ? nullptr : &conversion, {test.varying},
      test.puts ? end.table : other, test.puts ? other : end.table);
  return table_block.read(0, table.size()) == table && rows_block.read(0, rows.size()) == rows;
}

TEST_P(IndexedKernels, RowsAreTakenAndPut) {
  using enum Scalar;
  const Conversion words{{uint32}, {uint32}};
  const Conversion bytes{{uint8}, {uint8}};
  const RowsCase cases[] = {
      {false, int64, words, 32, 1},
      {false, int8, words, 64, 1},
      {false, uint16, bytes, 33, 2},
      {false, int32, bytes, 1, 1},
      {true, int16, words, 32, 1},
      {true, uint64, words, 8, 1},
      {false, int32, {{float16}, {uint8}, false, some_coefficients(48)}, 48, 1, 1},
      {false, uint8, {{float16}, {float32}, false, some_coefficients(70)}, 5, 3, 0},
      {true, uint32, {{int16}, {int64}}, 6, 1}};
  on_each_device([&](Rig& rig) {
    for (const RowsCase& test : cases) {
      if (!rig.kernels.can_convert(test.conversion)) continue;
      EXPECT_TRUE(moves_rows_exactly(rig, test)) << "case " << &test - cases;
    }
  });
}

TEST_P(IndexedKernels, IndicesAreCheckedAndTheLastRepeatIsKept) {
  constexpr int64_t count = 1000;
  on_each_device([&](Rig& rig) {
    const Rig::Block flag(rig, 4);
    const Rig::Block kept(rig, count * 8);
    const Rig::Block scratch(rig, IndexScans::scratch_bytes(count));
    const auto scans_of = [&](const Rig::Block& list, Scalar type, int64_t extent) {
      return IndexScans(rig.kernels, rig.backend, rig.queue.get(), list.at(0), type, count, extent);
    };
    for (const auto& [type, extent] : {std::pair<Scalar, int64_t>{Scalar::int8, 100},
                                       {Scalar::int16, 2000},
                                       {Scalar::int64, int64_t{1} << 40}}) {
      std::mt19937_64 random(extent);
      std::vector<int64_t> indices(count);
      for (int64_t& index : indices) index = static_cast<int64_t>(random() % (2 * extent)) - extent;
      indices[0] = indices[500] = -extent;
      const Rig::Block list(rig, count * DType{type}.itemsize());
      for (const int64_t last : {extent, -extent - 1, extent - 1}) {
        indices.back() = last;
        list.write(0, packed_indices(indices, type));
        scans_of(list, type, extent).check(flag.at(0));
        EXPECT_EQ(flag.read(0, 4), (Buffer{last != extent - 1, 0, 0, 0})) << last;
      }
      std::map<int64_t, int64_t> last_positions;
      for (int64_t at = 0; at < count; ++at) last_positions[(indices[at] + extent) % extent] = at;
      std::vector<int64_t> expected(count, no_row);
      for (const auto& [row, position] : last_positions) expected[position] = row;
      scans_of(list, type, extent).keep_last(kept.at(0), scratch.at(0));
      EXPECT_TRUE(kept.read(0, count * 8) == packed_indices(expected, Scalar::int64));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(On, IndexedKernels, ::testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace usm::kernel_test

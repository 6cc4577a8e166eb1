#include "conformance/placement.hpp"
#include "conformance/suite.hpp"

namespace usm::testing {
namespace {

void copy_by_hand(uint8_t* to, const int64_t* to_strides, const uint8_t* from,
                  const int64_t* from_strides, const int64_t* shape, size_t rank, size_t itemsize) {
  if (rank == 0) std::memcpy(to, from, itemsize);
  for (int64_t i = 0; rank != 0 && i < *shape; ++i) {
    copy_by_hand(to + i * *to_strides, to_strides + 1, from + i * *from_strides, from_strides + 1,
                 shape + 1, rank - 1, itemsize);
  }
}

void check_strided_copy(const Place& to, const Place& from, const Dims& shape, Scalar scalar,
                        unsigned seed) {
  SCOPED_TRACE(concat(kind_name(from.kind), " to ", kind_name(to.kind), ", shape ",
                      to_string(shape), ", seed ", seed));
  std::mt19937 random(seed);
  const DType dtype{scalar};
  const GuardedView dst = random_view(shape, dtype.itemsize(), false, random);
  const GuardedView src = random_view(shape, dtype.itemsize(), true, random);
  Data before = random_data(dst.bytes, seed);
  Data source = random_data(src.bytes, seed + 1000);
  Data expected = before;
  copy_by_hand(expected.data() + dst.offset, dst.layout.strides.data(), source.data() + src.offset,
               src.layout.strides.data(), shape.data(), shape.size(), dtype.itemsize());

  const Array into = array_at(to, before, dst, dtype);
  if (seed % 2 == 0) {
    copy(into, array_at(from, source, src, dtype));
  } else {
    copy_async(into, array_at(from, source, src, dtype));
  }
  EXPECT_TRUE(same(read(into.memory), expected));
}

TEST_P(Conformance, BytesMoveBetweenAllKindsAtAnyOffset) {
  for (const usmem_kind from : kinds()) {
    for (const usmem_kind to : kinds()) {
      const bool shared = from == USMEM_KIND_SHARED || to == USMEM_KIND_SHARED;
      for (const size_t size : {size_t{1}, size_t{3}, size_t{4099}, shared ? 0 : large() + 5}) {
        const Data data = random_data(size + 7, size);
        Data expected = random_data(size + 20, size + 1);
        const Memory dst = holding(queue(), to, expected);
        copy_bytes(dst.slice(13, size), holding(queue(), from, data).slice(7, size), size);
        std::copy_n(data.begin() + 7, size, expected.begin() + 13);
        EXPECT_TRUE(same(read(dst), expected)) << kind_name(from) << kind_name(to) << size;
      }
    }
  }
}

TEST_P(Conformance, AFillTouchesExactlyItsBytes) {
  for (const usmem_kind kind : kinds()) {
    for (const size_t size : {0, 1, 2, 3, 5, 1023, 70001}) {
      Data expected = random_data(size + 10, size);
      const Memory memory = holding(queue(), kind, expected);
      fill_bytes(memory.slice(3, size), 0xa7);
      fill_bytes_async(memory.slice(1, size / 2), 0x5c);
      std::fill_n(expected.begin() + 3, size, 0xa7);
      std::fill_n(expected.begin() + 1, size / 2, 0x5c);
      EXPECT_TRUE(same(read(memory), expected)) << kind_name(kind) << ' ' << size;
    }
  }
}

TEST_P(Conformance, OverlapBehavesAsMemmove) {
  for (const usmem_kind kind : kinds()) {
    for (const auto& [to, from] : {std::pair(0, 9), std::pair(9, 0), std::pair(4, 4)}) {
      const size_t size = 290 * kib;
      Data expected = random_data(size + 9, 3);
      const Memory memory = holding(queue(), kind, expected);
      copy_bytes(memory.slice(to, size), memory.slice(from, size), size);
      copy_bytes_async(memory.slice(to, size), memory.slice(from, size), size);
      for (int i = 0; i < 2; ++i) std::memmove(&expected[to], &expected[from], size);
      EXPECT_TRUE(same(read(memory), expected)) << kind_name(kind) << ' ' << to;
    }
  }
}

TEST_P(Conformance, BytesReachEveryOtherDeviceAndContext) {
  std::vector<Ref<Queue>> others{queue_in_new_context()};
  for (Device* other : all_devices()) others.emplace_back(default_queue_of(*other));
  for (const Ref<Queue>& other : others) {
    const Data data =
        random_data(other->device().traits().memory_size > 256 * mib ? large() : 999, 4);
    const Memory result = allocate(*other, USMEM_KIND_DEVICE, data.size());
    copy_bytes(result, holding(queue(), USMEM_KIND_DEVICE, data), data.size());
    EXPECT_TRUE(same(read(result), data)) << other->device().label();
  }
}

TEST_P(Conformance, AnyLayoutMovesInAnyDirection) {
  const Ref<Queue> elsewhere = queue_in_new_context();
  const Place here{&queue(), USMEM_KIND_DEVICE};
  const Place there{elsewhere.get(), USMEM_KIND_DEVICE};
  const Place pageable{nullptr, USMEM_KIND_UNKNOWN};
  const Place other_kind{&queue(), kinds().back()};
  unsigned seed = 0;
  for (const auto& [to, from] :
       {std::pair(here, here), std::pair(here, pageable), std::pair(pageable, here),
        std::pair(there, here), std::pair(here, other_kind), std::pair(other_kind, here)}) {
    check_strided_copy(to, from, {}, Scalar::float32, ++seed);
    check_strided_copy(to, from, {37, 21}, Scalar::float32, ++seed);
    check_strided_copy(to, from, {5, 1, 9, 3}, Scalar::uint8, ++seed);
    if (large() > mib) check_strided_copy(to, from, {3, 211, 190}, Scalar::complex128, ++seed);
  }
}

TEST_P(Conformance, AFillSetsEveryElementOfAView) {
  const int64_t rows = large() > mib ? 700 : 7;
  const Layout layout{{rows, 300}, {1208, 4}, 4};
  Data expected = random_data(rows * 1208, 8);
  const Memory memory = holding(queue(), USMEM_KIND_DEVICE, expected);
  const std::array<uint8_t, 4> value{1, 2, 3, 4};
  fill(view_array(memory, 4, layout, {Scalar::int32}), value.data());
  const Dims still(2);
  copy_by_hand(&expected[4], layout.strides.data(), value.data(), still.data(), layout.shape.data(),
               2, 4);
  EXPECT_TRUE(same(read(memory), expected));
}

TEST_P(Conformance, ByteOrderIsConvertedOnTheWay) {
  const int64_t count = large() > mib ? 80000 : 100;
  Data data = random_data(count * 8, 9);
  const Array foreign =
      view_array(viewing(data), 0, dense_layout({count}, 8), {Scalar::complex64, true});
  const Data found = read(clone(foreign, queue(), USMEM_KIND_DEVICE).memory);
  for (auto part = data.begin(); part != data.end(); part += 4) std::reverse(part, part + 4);
  EXPECT_TRUE(same(found, data));
}

TEST_P(Conformance, ABadCopyChangesNothing) {
  const Data data = random_data(64, 10);
  const Memory dst = holding(queue(), USMEM_KIND_DEVICE, data);
  const Memory src = holding(queue(), USMEM_KIND_DEVICE, Data(128, 0));
  const auto floats = [](const Memory& memory, const Dims& shape, const Dims& strides) {
    return view_array(memory, 0, {shape, strides, 4}, {Scalar::float32});
  };
  Memory frozen = dst;
  frozen.readonly = true;
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "only 64", [&] { copy_bytes(dst, src, 65); }));
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "read-only", [&] { fill_bytes(frozen, 0); }));
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "(5,)",
                         [&] { copy(floats(dst, {4}, {4}), floats(src, {5}, {4})); }));
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_VALUE, "overlaps itself",
                         [&] { copy(floats(dst, {4}, {0}), floats(src, {4}, {4})); }));
  EXPECT_TRUE(fails_with(USMEM_ERROR_INVALID_TYPE, "int32", [&] {
    copy(floats(dst, {4}, {4}), view_array(src, 0, {{4}, {4}, 4}, {Scalar::int32}));
  }));
  EXPECT_TRUE(same(read(dst), data));
}

}  // namespace
}  // namespace usm::testing

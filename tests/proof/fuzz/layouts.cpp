#include "copy/copy.hpp"
#include "device/discovery.hpp"
#include "proof/fuzz/oracle.hpp"
#include "proof/fuzz/target.hpp"

namespace usm::fuzz {
namespace {

Dims any_shape(Input& input) {
  Dims shape(input.rarely() ? input.below(70) : input.below(5));
  for (int64_t& length : shape) length = input.below(4) == 0 ? input.number(9) : 1 + input.below(4);
  return shape;
}

// Axes often continue each other, as real ones do.
Layout any_layout(Input& input, const Dims& shape, int64_t itemsize) {
  Layout layout{shape, Dims(shape.size()), itemsize};
  auto next = static_cast<uint64_t>(itemsize);
  const bool fortran = input.below(2) != 0;
  for (size_t n = 0; n < shape.size(); ++n) {
    const size_t axis = fortran ? n : shape.size() - 1 - n;
    const size_t form = input.below(8);
    layout.strides[axis] =
        form < 2 ? input.signed_number(60) : static_cast<int64_t>(form == 2 ? 0 - next : next);
    next = (form < 2 ? layout.strides[axis] : next) * static_cast<uint64_t>(shape[axis]);
  }
  return layout;
}

void check_predicates(const Layout& layout) {
  const std::vector<int64_t> offsets = element_offsets(layout);
  const bool shares = elements_share_bytes(layout);
  require(overlaps_itself(layout) == shares, "overlaps_itself is exact");
  require(is_dense(layout) == (!shares && extent_of(layout).size() == layout.nbytes()),
          "is_dense is exact");
  require(is_c_contiguous(layout) ==
              (offsets == element_offsets(dense_layout(layout.shape, layout.itemsize))),
          "is_c_contiguous is exact");
  const Layout dense = dense_like(layout, Order::keep);
  require(is_dense(dense) && extent_of(dense).begin == 0, "dense_like is dense");
}

void check_views(Input& input, const Layout& layout) {
  Dims shape = any_shape(input);
  if (!shape.empty() && !input.rarely()) shape[input.below(shape.size())] = -1;
  is_refused([&] {
    const std::optional<Layout> view = reshaped(layout, shape);
    require(view || !is_c_contiguous(layout), "contiguous elements take any shape");
    if (!view || layout.count() > most_listed_elements) return;
    require(element_offsets(*view) == element_offsets(layout), "a reshape keeps each element");
  });
  is_refused([&] {
    const Layout view = reinterpreted(layout, int64_t{1} << input.below(5));
    require(view.nbytes() == layout.nbytes(), "another type has the same bytes");
    require(checked_extent(view).size() == extent_of(layout).size(), "and the same extent");
  });
  Dims axes(layout.rank());
  for (int64_t& axis : axes) axis = input.signed_number(axes.size());
  is_refused([&] {
    require(checked_extent(permuted(layout, axes)).size() == extent_of(layout).size(),
            "a permutation keeps the extent");
  });
}

Array array_within(Input& input, const Memory& memory, const Layout& layout, DType dtype) {
  const int64_t offset = 400 + input.signed_number(200) / 2;
  const std::optional<Extent> extent = true_extent(layout);
  const auto size = static_cast<int64_t>(memory.nbytes);
  const bool fits =
      extent && Wide{offset} + extent->begin >= 0 && Wide{offset} + extent->end <= size;
  require(is_refused([&] { view_array(memory, offset, layout, dtype); }) == !fits,
          "a view is refused if and only if it leaves its memory");
  return view_array(memory, offset, layout, dtype);
}

}  // namespace

void layouts(Input& input) {
  const int64_t itemsize = int64_t{1} << input.below(5);
  Layout layout = any_layout(input, any_shape(input), itemsize);
  if (input.rarely()) layout.strides.resize(input.below(5));
  const std::optional<Extent> expected = true_extent(layout);
  require(is_refused([&] { checked_extent(layout); }) == !expected, "only a bad layout is refused");
  const Extent extent = checked_extent(layout);
  require(expected && extent.begin == expected->begin && extent.end == expected->end,
          "the extent is exact");
  if (layout.count() <= most_listed_elements) check_predicates(layout);
  check_views(input, layout);
}

// Between two views of one allocation, which may overlap, or of two.
void copies(Input& input) {
  constexpr size_t size = 1024;
  std::array<std::array<uint8_t, size>, 2> before{};
  std::array<Memory, 2> memories;
  for (size_t side = 0; side < 2; ++side) {
    for (size_t at = 0; at < size; ++at) before[side][at] = at * (37 + 2 * side) + at / 256;
    Device& device = input.below(2) ? host_device() : select_device("test:0");
    memories[side] = allocate(device.default_queue(), USMEM_KIND_DEVICE, size);
    copy_bytes(memories[side], Bytes(before[side].data()), size);
  }
  const auto scalar = static_cast<Scalar>(input.below(scalar_count));
  const int64_t itemsize = DType{scalar}.itemsize();
  const DType src_type{scalar, itemsize > 1 && input.below(4) == 0};
  const Dims shape = any_shape(input);
  const size_t side = input.below(2);
  const Array dst = array_within(input, memories[0], any_layout(input, shape, itemsize), {scalar});
  const Array src =
      array_within(input, memories[side], any_layout(input, shape, itemsize), src_type);
  if (dst.layout.count() > most_listed_elements) return;

  std::array<uint8_t, size> expected = before[0];
  const bool shares = elements_share_bytes(dst.layout);
  const std::vector<int64_t> to = element_offsets(dst.layout);
  const std::vector<int64_t> from = element_offsets(src.layout);
  const int64_t flip = src_type.swapped ? src_type.swap_unit() - 1 : 0;
  for (size_t element = 0; element < to.size() && !shares; ++element) {
    for (int64_t byte = 0; byte < itemsize; ++byte) {
      expected[dst.offset + to[element] + byte] =
          before[side][src.offset + from[element] + (byte ^ flip)];
    }
  }
  require(is_refused([&] { copy(dst, src); }) == shares, "only a bad destination is refused");
  std::array<uint8_t, size> found{};
  copy_bytes(Bytes(found.data()), memories[0], size);
  require(found == expected, "a copy moves each element, and nothing else");
}

}  // namespace usm::fuzz

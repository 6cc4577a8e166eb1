#include "copy/cast_options.hpp"
#include "copy/copy.hpp"
#include "device/discovery.hpp"
#include "proof/fuzz/oracle.hpp"
#include "proof/fuzz/target.hpp"
#include "support/exact_conversion.hpp"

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

// Two allocations of known bytes, each on the built-in CPU or on the test device.
struct Operands {
  static constexpr size_t size = 1024;
  using Contents = std::array<uint8_t, size>;

  explicit Operands(Input& input) {
    for (size_t side = 0; side < 2; ++side) {
      for (size_t at = 0; at < size; ++at) before[side][at] = at * (37 + 2 * side) + at / 256;
      Device& device = input.below(2) ? host_device() : select_device("test:0");
      memories[side] = allocate(default_queue_of(device), USMEM_KIND_DEVICE, size);
      copy_bytes(memories[side], Bytes(before[side].data()), size);
    }
  }
  Contents first_now() const {
    Contents found{};
    copy_bytes(Bytes(found.data()), memories[0], size);
    return found;
  }

  std::array<Contents, 2> before{};
  std::array<Memory, 2> memories;
};

DType any_dtype(Input& input) {
  DType dtype{static_cast<Scalar>(input.below(scalar_count))};
  dtype.swapped = dtype.itemsize() > 1 && input.below(4) == 3;
  return dtype;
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
  const Operands operands(input);
  const auto& [before, memories] = operands;
  const auto scalar = static_cast<Scalar>(input.below(scalar_count));
  const int64_t itemsize = DType{scalar}.itemsize();
  const DType src_type{scalar, itemsize > 1 && input.below(4) == 0};
  const Dims shape = any_shape(input);
  const size_t side = input.below(2);
  const Array dst = array_within(input, memories[0], any_layout(input, shape, itemsize), {scalar});
  const Array src =
      array_within(input, memories[side], any_layout(input, shape, itemsize), src_type);
  if (dst.layout.count() > most_listed_elements) return;

  Operands::Contents expected = before[0];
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
  require(operands.first_now() == expected, "a copy moves each element, and nothing else");
}

// As above, between any two types, with coefficients along any axis.
void conversions(Input& input) {
  const Operands operands(input);
  const auto& [before, memories] = operands;
  Conversion conversion{any_dtype(input), any_dtype(input), input.below(2) != 0};
  const auto [to_type, from_type] = std::pair(conversion.to, conversion.from);
  const Dims shape = any_shape(input);
  const size_t side = input.below(2);
  const Array dst =
      array_within(input, memories[0], any_layout(input, shape, to_type.itemsize()), to_type);
  const bool is_in_place =
      side == 0 && to_type.itemsize() == from_type.itemsize() && input.below(2);
  const Array src = is_in_place
                        ? Array{dst.memory, dst.offset, dst.layout, from_type}
                        : array_within(input, memories[side],
                                       any_layout(input, shape, from_type.itemsize()), from_type);
  if (dst.layout.count() == 0 || dst.layout.count() > most_listed_elements) return;

  CastOptions options{Casting::unsafe, conversion.saturate};
  Dims scale_shape(shape.size(), 1);
  const size_t axis = input.below(shape.size() + 1);
  if (axis < shape.size()) scale_shape[axis] = shape[axis];
  const Layout scale_layout = dense_layout(scale_shape, sizeof(double));
  std::vector<double> scales(scale_layout.count());
  for (size_t index = 0; index < scales.size(); ++index) {
    scales[index] = 0.75 * static_cast<double>(index) - 1.25;
  }
  const Array scale{view_host(scales.data(), scale_layout.nbytes(), true, {}),
                    0,
                    scale_layout,
                    {Scalar::float64}};
  if (input.below(2) != 0) {
    options.scale = &scale;
    conversion.coefficients =
        std::make_shared<Coefficients>(Coefficients{scales, std::vector(scales.size(), -0.0)});
  }
  const auto is_complex = [](DType dtype) { return dtype.swap_unit() != dtype.itemsize(); };
  const bool is_bad = elements_share_bytes(dst.layout) ||
                      (options.scale ? is_complex(to_type) || is_complex(from_type)
                                     : is_complex(from_type) && !is_complex(to_type) &&
                                           to_type.scalar != Scalar::boolean);
  const bool waits = input.below(2) != 0;
  require(is_refused([&] {
            waits ? convert(dst, src, options) : convert_async(dst, src, options).wait();
          }) == is_bad,
          "only a bad conversion is refused");

  Operands::Contents found = operands.first_now();
  const std::vector<int64_t> to = element_offsets(dst.layout);
  const std::vector<int64_t> from = element_offsets(src.layout);
  const std::vector<int64_t> taken =
      element_offsets({shape, broadcast_strides(scale_layout, shape), sizeof(double)});
  for (size_t element = 0; element < to.size() && !is_bad; ++element) {
    std::array<uint8_t, 16> expected{};
    testing::convert_exactly(conversion, taken[element] / sizeof(double), expected.data(),
                             &before[side][src.offset + from[element]]);
    const int64_t at = dst.offset + to[element];
    require(testing::same_value(to_type, expected.data(), &found[at]), "each value is exact");
    std::copy_n(&before[0][at], to_type.itemsize(), &found[at]);
  }
  require(found == before[0], "a conversion writes its elements, and nothing else");
}

}  // namespace usm::fuzz

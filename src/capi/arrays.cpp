// Arrays, their views and their copies.
#include "capi/barrier.hpp"
#include "capi/conversion.hpp"
#include "copy/copy.hpp"
#include "memory/raw.hpp"

using namespace usm;
using namespace usm::capi;

namespace {

static_assert(USMEM_FLOAT8_E8M0FNU + 1 == scalar_count &&
              USMEM_BFLOAT16 == static_cast<int>(Scalar::bfloat16));

std::optional<DType> dtype_from_code(usmem_dtype code) {
  const int32_t scalar = code & ~USMEM_SWAPPED;
  if (scalar < 0 || scalar >= scalar_count) return std::nullopt;
  DType dtype{static_cast<Scalar>(scalar)};
  dtype.swapped = code != scalar && dtype.itemsize() > 1;
  return dtype;
}

DType checked_dtype(usmem_dtype code) {
  if (const std::optional<DType> dtype = dtype_from_code(code)) return *dtype;
  fail(USMEM_ERROR_INVALID_VALUE, "'dtype' is ", code,
       ", which is not an element type; use a constant such as USMEM_FLOAT32");
}

// In plain arrays, so that naming a type cannot fail and the text outlives every destructor.
const char* name_of_dtype(DType dtype) {
  constexpr std::string_view prefix = "byte-swapped ";
  static const auto names = [&] {
    std::array<std::array<char, 48>, scalar_count> made{};
    for (int scalar = 0; scalar < scalar_count; ++scalar) {
      char* rest = made[scalar].data() + prefix.copy(made[scalar].data(), prefix.size());
      scalar_name(static_cast<Scalar>(scalar)).copy(rest, made[scalar].size() - prefix.size() - 1);
    }
    return made;
  }();
  return names[static_cast<size_t>(dtype.scalar)].data() + (dtype.swapped ? 0 : prefix.size());
}

Order checked_order(usmem_order order, bool may_keep) {
  if (order != USMEM_ORDER_C && order != USMEM_ORDER_F &&
      !(may_keep && order == USMEM_ORDER_KEEP)) {
    fail(USMEM_ERROR_INVALID_VALUE, "'order' is ", order, "; use USMEM_ORDER_C",
         may_keep ? ", USMEM_ORDER_KEEP" : "", " or USMEM_ORDER_F");
  }
  return static_cast<Order>(order);
}

Dims dims_of(const int64_t* values, size_t ndim, const char* name) {
  if (ndim > max_rank) {
    fail(USMEM_ERROR_INVALID_VALUE, "'ndim' is ", ndim, "; an array has at most ", max_rank,
         " axes");
  }
  return Dims(list_of(values, ndim, name));
}

Layout layout_of(DType dtype, size_t ndim, const int64_t* shape, const int64_t* strides) {
  const Dims extents = dims_of(shape, ndim, "shape");
  if (strides == nullptr) return dense_layout(extents, dtype.itemsize());
  return {extents, dims_of(strides, ndim, "strides"), dtype.itemsize()};
}

// Gives the caller the array that `make` returns.
template <class Make>
usmem_status new_array(usmem_array* out, Make make, const char* function = __builtin_FUNCTION()) {
  return barrier(
      [&] {
        usmem_array& result = need(out, "out");
        result = wrap(make());
      },
      function);
}

Array with_layout(const Array& array, Layout layout) {
  return {array.memory, array.offset, std::move(layout), array.dtype};
}

Array sliced(Array array, size_t axis, int64_t start, int64_t length, int64_t step) {
  const AxisSlice slice = slice_axis(array.layout, axis, start, length, step);
  array.offset += slice.offset;
  array.layout.shape[axis] = length;
  array.layout.strides[axis] = slice.stride;
  return array;
}

}  // namespace

const char* usmem_dtype_name(usmem_dtype dtype) {
  const std::optional<DType> known = dtype_from_code(dtype);
  return known ? name_of_dtype(*known) : "not a usmem dtype";
}

usmem_status usmem_array_allocate(usmem_queue queue, usmem_kind kind, usmem_dtype dtype,
                                  size_t ndim, const int64_t* shape, usmem_order order,
                                  usmem_array* out) {
  return new_array(out, [&] {
    const DType type = checked_dtype(dtype);
    const Layout layout =
        dense_layout(dims_of(shape, ndim, "shape"), type.itemsize(), checked_order(order, false));
    return allocate_array(get(queue), checked_kind(kind), layout, type);
  });
}

usmem_status usmem_array_view(const usmem_memory* memory, int64_t offset, usmem_dtype dtype,
                              size_t ndim, const int64_t* shape, const int64_t* strides,
                              usmem_array* out) {
  return new_array(out, [&] {
    const DType type = checked_dtype(dtype);
    return view_array(get(memory), offset, layout_of(type, ndim, shape, strides), type);
  });
}

usmem_status usmem_array_wrap(usmem_queue queue, void* data, usmem_dtype dtype, size_t ndim,
                              const int64_t* shape, const int64_t* strides, int32_t readonly,
                              usmem_release_fn release, void* owner, usmem_array* out) {
  Owner held(owner, release);
  return new_array(out, [&] {
    const DType type = checked_dtype(dtype);
    const Layout layout = layout_of(type, ndim, shape, strides);
    const Extent extent = checked_extent(layout);
    if (extent.size() != 0) need(static_cast<char*>(data), "data");
    auto* lowest = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(data) + extent.begin);
    Memory memory = view_of(queue, lowest, extent.size(), readonly != 0, std::move(held));
    return view_array(std::move(memory), -extent.begin, layout, type);
  });
}

usmem_status usmem_array_from_file(int descriptor, int64_t offset, usmem_dtype dtype, size_t ndim,
                                   const int64_t* shape, const int64_t* strides, usmem_array* out) {
  return new_array(out, [&] {
    const DType type = checked_dtype(dtype);
    const Layout layout = layout_of(type, ndim, shape, strides);
    // A duplicate for each of a checkpoint's regions would pass the process's limit.
    auto file = make_ref<OpenFile>(descriptor, concat("the file of descriptor ", descriptor),
                                   OpenFile::Hold::borrow);
    return file_region(*make_ref<FileAllocation>(std::move(file)), offset, layout, type);
  });
}

void usmem_array_retain(usmem_array array) { retain(array); }
void usmem_array_release(usmem_array array) { release(array); }

usmem_status usmem_array_describe(usmem_array array, usmem_array_info* out) {
  return barrier([&] {
    const Array& held = get_to_view(array);
    const Layout& layout = held.layout;
    need(out, "out") = {
        .dtype = static_cast<int32_t>(held.dtype.scalar) | (held.dtype.swapped ? USMEM_SWAPPED : 0),
        .itemsize = layout.itemsize,
        .ndim = layout.rank(),
        .shape = layout.shape.data(),
        .strides = layout.strides.data(),
        .size = layout.count(),
        .offset = held.offset,
        .memory = is_in_file(held) ? nullptr : reinterpret_cast<const usmem_memory*>(&held.memory),
        .c_contiguous = is_c_contiguous(layout),
        .f_contiguous = is_f_contiguous(layout)};
  });
}

usmem_status usmem_array_pointer(usmem_array array, usmem_queue consumer, void** out) {
  return barrier([&] {
    void*& result = need(out, "out");
    const Array& held = get(array);
    if (held.layout.count() != 0) required_pointer(held.memory);
    hand_over(held.memory, consumer);
    result = held.address().pointer;
  });
}

usmem_status usmem_array_permute(usmem_array array, size_t ndim, const int64_t* axes,
                                 usmem_array* out) {
  return new_array(out, [&] {
    return with_layout(get_to_view(array),
                       permuted(get_to_view(array).layout, dims_of(axes, ndim, "axes")));
  });
}

usmem_status usmem_array_reshape(usmem_array array, size_t ndim, const int64_t* shape,
                                 usmem_array* out) {
  return new_array(out, [&] {
    const Array& held = get_to_view(array);
    const Dims extents = dims_of(shape, ndim, "shape");
    const std::optional<Layout> layout = reshaped(held.layout, extents);
    if (!layout) {
      fail(USMEM_ERROR_INVALID_VALUE, "strides ", to_string(held.layout.strides),
           " have no view of shape ", to_string(extents), "; clone the array in C order first");
    }
    return with_layout(held, *layout);
  });
}

usmem_status usmem_array_slice(usmem_array array, size_t axis, int64_t start, int64_t length,
                               int64_t step, usmem_array* out) {
  return new_array(out, [&] { return sliced(get_to_view(array), axis, start, length, step); });
}

usmem_status usmem_array_reinterpret(usmem_array array, usmem_dtype dtype, usmem_array* out) {
  return new_array(out, [&] {
    const Array& held = get_to_view(array);
    const DType type = checked_dtype(dtype);
    try {
      return Array{held.memory, held.offset, reinterpreted(held.layout, type.itemsize()), type};
    } catch (const Error& error) {
      fail(error.status(), "from ", name_of_dtype(held.dtype), " to ", name_of_dtype(type), ": ",
           error.what());
    }
  });
}

usmem_status usmem_array_copy(usmem_array dst, usmem_array src, usmem_queue queue) {
  return barrier([&] { copy(get_destination(dst), get_source(src, "src"), unwrap(queue)); });
}

usmem_status usmem_array_copy_async(usmem_array dst, usmem_array src, usmem_queue queue,
                                    const usmem_event* depends, size_t count, usmem_event* event) {
  return barrier([&] {
    put(event, copy_async(get_destination(dst), get_source(src, "src"), unwrap(queue),
                          events_of(depends, count)));
  });
}

usmem_status usmem_array_clone(usmem_array array, usmem_queue queue, usmem_kind kind,
                               usmem_order order, usmem_array* out) {
  return new_array(out, [&] {
    const Array& held = get_source(array);
    return clone(held, queue_for_result(queue, held), checked_kind(kind),
                 checked_order(order, true));
  });
}

usmem_status usmem_array_convert(usmem_array dst, usmem_array src,
                                 const usmem_conversion* conversion, usmem_queue queue) {
  return barrier([&] {
    const Array& to = get_destination(dst);
    convert(to, get_source(src, "src"), GivenConversion(conversion, to.layout).options(),
            unwrap(queue));
  });
}

usmem_status usmem_array_convert_async(usmem_array dst, usmem_array src,
                                       const usmem_conversion* conversion, usmem_queue queue,
                                       const usmem_event* depends, size_t count,
                                       usmem_event* event) {
  return barrier([&] {
    const Array& to = get_destination(dst);
    put(event,
        convert_async(to, get_source(src, "src"), GivenConversion(conversion, to.layout).options(),
                      unwrap(queue), events_of(depends, count)));
  });
}

usmem_status usmem_array_astype(usmem_array array, usmem_dtype dtype,
                                const usmem_conversion* conversion, usmem_queue queue,
                                usmem_kind kind, usmem_order order, usmem_array* out) {
  return new_array(out, [&] {
    const Array& held = get_source(array);
    return clone_as(held, checked_dtype(dtype), GivenConversion(conversion, held.layout).options(),
                    queue_for_result(queue, held), checked_kind(kind), checked_order(order, true));
  });
}

usmem_status usmem_array_fill(usmem_array array, const void* element, size_t size) {
  return barrier([&] {
    const Array& held = get(array);
    if (size != static_cast<size_t>(held.layout.itemsize)) {
      fail(USMEM_ERROR_INVALID_TYPE, "the value has ", size, " bytes, but a ",
           scalar_name(held.dtype.scalar), " has ", held.layout.itemsize);
    }
    fill(held, &need(static_cast<const char*>(element), "element"));
  });
}

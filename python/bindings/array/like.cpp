// empty_like, zeros_like and full_like.
#include "array/arguments.hpp"
#include "array/results.hpp"
#include "array/sources.hpp"
#include "copy/cast_options.hpp"
#include "interop/torch_tensor.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

struct LikeArguments {
  nb::handle dtype, order, shape, queue, usm_type, library;
};

// Another shape of the same rank keeps the order of the axes, as in NumPy.
Layout pattern_of_shape(const Layout& like, const Dims& shape, Order order) {
  if (shape.size() == like.rank()) {
    return dense_along(shape, like.itemsize, axes_in_order(like, order));
  }
  return dense_layout(shape, like.itemsize,
                      order == Order::keep ? Order::c : settled_order(like, order));
}

template <class Fill>
nb::object make_like(nb::handle model, const LikeArguments& given, const Fill& fill) {
  const Order order = order_from(given.order, "KCFA");
  const Library library = library_from(given.library);
  const Ref<Queue> queue = optional_queue_from(given.queue);
  const std::optional<Array> view =
      try_source(is_torch_tensor(model) ? without_gradient(model) : nb::borrow(model));
  const Array like = view ? *view : convert(model);
  ResultMaker maker =
      ResultMaker::beside(&like, queue.get(), optional_usm_type_from(given.usm_type), library);
  const bool keeps_byte_order = library == Library::usmem || library == Library::numpy;
  const DType dtype = optional_dtype_from(given.dtype)
                          .value_or(keeps_byte_order ? like.dtype : DType{like.dtype.scalar});
  maker.check_type(dtype);
  const Layout layout =
      given.shape.is_none()
          ? maker.layout_like(like.layout, dtype, order)
          : maker.layout_like(
                pattern_of_shape(like.layout, dims_from(given.shape, "'shape'"), order), dtype,
                Order::keep);
  Array array = allocate_array(maker.queue(), maker.kind(), layout, dtype);
  fill(array);
  return maker.wrap(std::move(array));
}

template <bool Zeroed>
nb::object make_unset_or_zeroed(nb::handle model, nb::handle dtype, nb::handle order,
                                nb::handle shape, nb::handle queue, nb::handle usm_type,
                                nb::handle library) {
  return make_like(model, {dtype, order, shape, queue, usm_type, library}, [](const Array& array) {
    if (Zeroed && array.memory.nbytes > 0) fill_bytes(array.memory, 0);
  });
}

// NumPy casts the value to the array's type, whatever that loses.
nb::object make_full_like(nb::handle model, nb::handle value, nb::handle dtype, nb::handle order,
                          nb::handle shape, nb::handle queue, nb::handle usm_type,
                          nb::handle library) {
  return make_like(model, {dtype, order, shape, queue, usm_type, library}, [&](const Array& array) {
    const std::optional<Array> view = try_source(value);
    usm::convert(array, view ? *view : values_for(value, array.dtype, Casting::unsafe),
                 {Casting::unsafe});
  });
}

}  // namespace

void bind_array_like(nb::module_& module) {
  const auto define = [&module](const char* name, auto function, const auto&... leading) {
    add_function(module, name, function, "x"_a.none(), leading..., "dtype"_a = nb::none(),
                 "order"_a.none() = "K", nb::kw_only(), "shape"_a = nb::none(),
                 "queue"_a = nb::none(), "usm_type"_a = nb::none(), "library"_a = nb::none());
  };
  define("empty_like", make_unset_or_zeroed<false>);
  define("zeros_like", make_unset_or_zeroed<true>);
  define("full_like", make_full_like, "fill_value"_a.none());
}

}  // namespace usm::py

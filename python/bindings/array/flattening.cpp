// An array's elements in one of NumPy's four orders: ravel, tobytes and asnumpy.
#include "array/arguments.hpp"
#include "array/sources.hpp"
#include "memory/import.hpp"
#include "support/definitions.hpp"
#include "support/interpreter.hpp"

namespace usm::py {
namespace {

// A view whose C order is that order of the array.
Array walked_in(const Array& array, const Dims& axes) {
  return {array.memory, array.offset, permuted(array.layout, axes), array.dtype};
}

nb::object ravel_array(PyArray& self, nb::handle order) {
  const Array& array = self.array;
  Array flat = walked_in(array, axes_in_order(array.layout, order_from(order, "CFAK")));
  if (!is_c_contiguous(flat.layout)) flat = clone(flat, flat.queue(), flat.memory.kind(), Order::c);
  flat.layout = dense_layout({flat.layout.count()}, flat.layout.itemsize);
  return to_python(std::move(flat));
}

nb::object array_to_bytes(PyArray& self, nb::handle order_argument) {
  const Order order = order_from(order_argument, "CFAK");
  const Array walked = walked_in(
      self.array, axes_in_order(self.array.layout, order == Order::keep ? Order::c : order));
  const int64_t nbytes = walked.layout.nbytes();
  nb::object bytes = checked(PyBytes_FromStringAndSize(nullptr, nbytes));
  if (nbytes == 0) return bytes;
  char* data = bytes_data(bytes.ptr());
  advise_huge_pages(data, nbytes);
  copy({view_host(data, nbytes, false, owner_of(bytes)), 0, dense_like(walked.layout, Order::c),
        walked.dtype},
       walked);
  return bytes;
}

nb::object in_numpy_order(const Array& array, Order order) {
  if (order == Order::c) return to_numpy(array);
  const Dims axes = axes_in_order(array.layout, order);
  Dims back(axes.size());
  for (size_t place = 0; place < axes.size(); ++place) back[axes[place]] = place;
  return to_numpy(walked_in(array, axes)).attr("transpose")(to_tuple(back));
}

nb::object object_as_numpy(nb::handle object, nb::handle order_argument) {
  const Order order = order_argument.is_none() ? Order::c : order_from(order_argument, "CFAK");
  if (const Array* array = as_array(object)) return in_numpy_order(*array, order);
  const std::optional<Array> view = try_source(object);
  return in_numpy_order(view ? *view : convert(object), order);
}

}  // namespace

void bind_array_flattening(nb::module_& module) {
  add_method(array_class(), "ravel", ravel_array, "order"_a.none() = "C");
  add_method(array_class(), "tobytes", array_to_bytes, "order"_a.none() = "C");
  add_function(module, "asnumpy", object_as_numpy, "x"_a.none(), "order"_a = nb::none());
}

}  // namespace usm::py

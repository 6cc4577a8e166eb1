// Other views of an array, copies of it, and its values as Python objects.
#include <numeric>

#include "array/arguments.hpp"
#include "array/cast_arguments.hpp"
#include "array/viewing.hpp"
#include "copy/copy.hpp"
#include "interop/graph_capture.hpp"
#include "runtime/handles.hpp"

namespace usm::py {
namespace {

nb::object with_layout(const Array& array, const Layout& layout) {
  return to_python(Array{array.memory, array.offset, layout, array.dtype});
}

// f(2, 3) and f((2, 3)) mean the same.
Dims spread_dims_from(const nb::args& args, const char* what) {
  return dims_from(args.size() == 1 ? nb::handle(args[0]) : nb::handle(args), what);
}

Dims identity_axes(const Array& array) {
  Dims axes(array.layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

nb::object reversed_axes(PyArray& self) {
  Dims axes = identity_axes(self.array);
  std::reverse(axes.begin(), axes.end());
  return with_layout(self.array, permuted(self.array.layout, axes));
}

nb::object swapped_last_axes(PyArray& self) {
  Dims axes = identity_axes(self.array);
  if (axes.size() < 2) {
    fail(USMEM_ERROR_INVALID_VALUE, "mT needs at least two axes, and this array has shape ",
         to_string(self.array.layout.shape));
  }
  std::swap(axes[axes.size() - 2], axes.back());
  return with_layout(self.array, permuted(self.array.layout, axes));
}

nb::object transpose_array(PyArray& self, const nb::args& spread, nb::handle axes) {
  if (!axes.is_none() && !spread.empty()) {
    fail(USMEM_ERROR_INVALID_TYPE, "transpose() got 'axes' both by position and by name");
  }
  if (axes.is_none() && (spread.empty() || (spread.size() == 1 && spread[0].is_none()))) {
    return reversed_axes(self);
  }
  const Dims order =
      axes.is_none() ? spread_dims_from(spread, "'axes'") : dims_from(axes, "'axes'");
  return with_layout(self.array, permuted(self.array.layout, order));
}

nb::object reshape_array(PyArray& self, const nb::args& spread, nb::handle order_argument,
                         nb::handle copy_argument) {
  if (spread.empty()) fail(USMEM_ERROR_INVALID_TYPE, "reshape() needs a shape");
  const Array& array = self.array;
  const Dims shape = spread_dims_from(spread, "'shape'");
  const Order order = settled_order(array.layout, order_from(order_argument, "CFA"));
  const std::optional<bool> must_copy = copy_flag_from(copy_argument);
  const auto layout = reshaped(array.layout, shape, order);
  if (layout && must_copy != true) return with_layout(array, *layout);
  if (must_copy == false) {
    refuse_copy(concat("reshaping an array of shape ", to_string(array.layout.shape),
                       " and byte strides ", to_string(array.layout.strides), " to ",
                       to_string(shape)));
  }
  const FollowsCapture follows_capture;
  const Array dense = placed(array, {.order = order, .copy = true});
  return with_layout(dense, reshaped(dense.layout, shape, order).value());
}

nb::object view_as(PyArray& self, nb::handle type) {
  const Array& array = self.array;
  const DType dtype = type.is_none() ? array.dtype : dtype_from(type);
  return to_python(
      Array{array.memory, array.offset, reinterpreted(array.layout, dtype.itemsize()), dtype});
}

void fill_array(PyArray& self, nb::handle value) {
  const Array* given = as_array(value);
  const NdArray* ndarray = as_ndarray(value);
  if ((given && given->layout.rank() > 0) || (ndarray && ndarray->rank > 0) ||
      PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    fail(USMEM_ERROR_INVALID_VALUE, "fill() takes one value, not ", short_repr(value),
         "; to broadcast several, write x[...] = values");
  }
  const FollowsCapture follows_capture;
  assign(self.array, value);
}

nb::object array_to_device(PyArray& self, nb::handle target, nb::handle stream) {
  if (target.is_none()) {
    fail(USMEM_ERROR_INVALID_TYPE, "to_device() needs a device, a filter string or a queue");
  }
  Ref<Queue> queue = queue_from(target);
  if (Ref<Queue> chosen = optional_queue_from(stream)) {
    if (&chosen->device() != &queue->device()) {
      fail(USMEM_ERROR_INVALID_VALUE, "'stream' is a queue of ", chosen->device().label(),
           ", but the target is ", queue->device().label());
    }
    queue = std::move(chosen);
  }
  if (queue == self.array.memory.queue) return nb::borrow(&self.ob_base);
  return to_python(placed(self.array, {.queue = queue}));
}

nb::object array_as_type(PyArray& self, nb::handle type, nb::handle order, nb::handle queue,
                         nb::handle usm_type, nb::handle scale, nb::handle bias,
                         nb::handle saturate) {
  if (type.is_none()) fail(USMEM_ERROR_INVALID_TYPE, "astype() needs a 'dtype', not None");
  const DType dtype = dtype_from(type);
  const CastArguments cast({}, scale, bias, saturate);
  Placement wanted;
  wanted.order = order_from(order, "KCFA");
  wanted.queue = optional_queue_from(queue);
  if (wanted.queue) wanted.kind = USMEM_KIND_DEVICE;
  if (!usm_type.is_none()) wanted.kind = usm_type_from(usm_type);
  const FollowsCapture follows_capture(!wanted.queue || wanted.queue->is_default());
  return to_python(placed_as(self.array, dtype, cast.options(), wanted));
}

nb::object only_element(PyArray& self) {
  if (self.array.layout.count() != 1) {
    fail(USMEM_ERROR_INVALID_VALUE, "an array of shape ", to_string(self.array.layout.shape),
         " has no single value; index it, or use usmem.asnumpy(x)");
  }
  return to_numpy_numbers(self.array).attr("item")();
}

nb::object array_as_index(PyArray& self) {
  const Scalar scalar = self.array.dtype.scalar;
  if (self.array.layout.rank() != 0 || scalar == Scalar::boolean || scalar > Scalar::uint64) {
    fail(USMEM_ERROR_INVALID_TYPE, "only a 0-d array of integers can be an index");
  }
  return only_element(self);
}

// Whether the user would expect a comparison with this to look at elements.
bool holds_elements(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
         PyObject_CheckBuffer(object.ptr()) || converts_itself(object);
}

// `Operator` is Py_EQ or Py_NE.
template <int Operator>
nb::object compare_array(PyArray& self, nb::handle other) {
  const Array* ours = as_array(other);
  const bool is_list = PyList_Check(other.ptr()) || PyTuple_Check(other.ptr());
  // Indexing gives 0-d arrays, and `x[0] == 1` must not be False for want of a comparison.
  if (self.array.layout.rank() == 0 && !is_list) {
    return checked(PyObject_RichCompare(only_element(self).ptr(), other.ptr(), Operator));
  }
  if (PyLong_Check(other.ptr()) || PyFloat_Check(other.ptr()) || PyComplex_Check(other.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot compare an array of shape ",
         to_string(self.array.layout.shape), " with a number; compare usmem.asnumpy(x)");
  }
  if (other.is(&self.ob_base) || !holds_elements(other) || (ours && ours->layout.rank() == 0)) {
    return nb::borrow(Py_NotImplemented);
  }
  // NumPy, for one, compares the elements itself.
  if (const richcmpfunc theirs =
          ours ? nullptr : USM_TYPE_SLOT(Py_TYPE(other.ptr()), tp_richcompare)) {
    nb::object answer = checked(theirs(other.ptr(), &self.ob_base, Operator));
    if (!answer.is(Py_NotImplemented)) return answer;
  }
  if (PyErr_WarnEx(PyExc_UserWarning,
                   "== and != on a usmem array compare the objects, not their elements; compare "
                   "usmem.asnumpy(x), or write `is`",
                   1) != 0) {
    nb::raise_python_error();
  }
  return nb::bool_(Operator == Py_NE);
}

nb::str describe_array(PyArray& self) {
  const Array& x = self.array;
  return make_str(concat("<usmem.Array of shape ", to_string(x.layout.shape), ", ",
                         dtype_text(x.dtype), ", in ", x.memory.readonly ? "read-only " : "",
                         kind_name(x.memory.kind()), " memory on ", x.queue().device().label(),
                         ">"));
}

// Printing a large array would fetch all of it.
nb::str print_array(PyArray& self) {
  constexpr int64_t most_printed = 1000;
  if (self.array.layout.count() > most_printed) return describe_array(self);
  return nb::str(to_numpy_numbers(self.array));
}

nb::object format_array(PyArray& self, const nb::str& specification) {
  if (nb::len(specification) == 0) return nb::str(nb::handle(&self.ob_base));
  if (self.array.layout.rank() != 0) {
    fail(USMEM_ERROR_INVALID_TYPE, "cannot format an array of shape ",
         to_string(self.array.layout.shape), " as a number; format one of its elements");
  }
  return checked(PyObject_Format(only_element(self).ptr(), specification.ptr()));
}

void bind_array_values(nb::handle type) {
  add_method(type, "item", only_element);
  add_method(type, "tolist",
             [](PyArray& self) { return to_numpy_numbers(self.array).attr("tolist")(); });
  add_method(type, "__index__", array_as_index);
  for (const auto& [name, number_class] :
       {std::pair{"__bool__", &PyBool_Type}, std::pair{"__int__", &PyLong_Type},
        std::pair{"__float__", &PyFloat_Type}, std::pair{"__complex__", &PyComplex_Type}}) {
    const nb::handle make(reinterpret_cast<PyObject*>(number_class));
    add_method(type, name, [make](PyArray& self) { return make(only_element(self)); });
  }
  add_method(type, "__eq__", compare_array<Py_EQ>, "other"_a.none());
  add_method(type, "__ne__", compare_array<Py_NE>, "other"_a.none());
  add_method(type, "__repr__", describe_array);
  add_method(type, "__format__", format_array);
  add_method(type, "__str__", print_array);
}

}  // namespace

void bind_array_methods() {
  const nb::handle type = array_class();
  add_property(type, "T", reversed_axes);
  add_property(type, "mT", swapped_last_axes);
  add_method(type, "transpose", transpose_array, "spread"_a, "axes"_a = nb::none());
  add_method(type, "reshape", reshape_array, "shape"_a, "order"_a.none() = "C",
             "copy"_a = nb::none());
  add_method(type, "view", view_as, "dtype"_a = nb::none());
  add_method(type, "fill", fill_array, "value"_a.none());
  add_method(
      type, "copy",
      [](PyArray& self, nb::handle order) {
        // Not within the braces: if it threw there, g++ 12 would destroy members not yet made.
        const Order wanted = order_from(order, "CFAK");
        const FollowsCapture follows_capture;
        return to_python(placed(self.array, {.order = wanted, .copy = true}));
      },
      "order"_a.none() = "C");
  add_method(type, "astype", array_as_type, "dtype"_a.none(), nb::kw_only(), "order"_a.none() = "K",
             "queue"_a = nb::none(), "usm_type"_a = nb::none(), "scale"_a = nb::none(),
             "bias"_a = nb::none(), "saturate"_a.none() = false);
  add_method(type, "to_device", array_to_device, "target"_a.none(), nb::kw_only(),
             "stream"_a = nb::none());
  bind_array_values(type);
}

}  // namespace usm::py

#include "array/index.hpp"

#include <algorithm>

#include "array/arguments.hpp"
#include "array/rows.hpp"
#include "interop/graph_capture.hpp"

namespace usm::py {
namespace {

int64_t position_from(nb::handle item, size_t axis, int64_t extent) {
  // NumPy reads a Boolean as a mask, and an array of one integer as a list.
  const Array* array = as_array(item);
  // NumPy's Booleans have __index__ before release 2.3.
  PyTypeObject* type = Py_TYPE(item.ptr());
  const bool is_boolean =
      type != &PyLong_Type && (type == &PyBool_Type || class_is_named(type, "numpy.bool") ||
                               class_is_named(type, "numpy.bool_"));
  const bool is_integer =
      !is_boolean && PyIndex_Check(item.ptr()) && (array == nullptr || array->layout.rank() == 0);
  const Py_ssize_t given = is_integer ? PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError) : -1;
  if (given == -1 && PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError)) {
    nb::raise_python_error();
  }
  if (!is_integer || PyErr_Occurred()) {
    PyErr_Clear();
    raise(PyExc_IndexError, "cannot index with ", class_name(item),
          ": only integers, slices, None and ... give a view, and one array of integers a copy; "
          "for more, share the array with NumPy, PyTorch or CuPy");
  }
  if (given < -extent || given >= extent) {
    raise(PyExc_IndexError, "index ", given, " is out of bounds for axis ", axis, " with size ",
          extent);
  }
  return given < 0 ? given + extent : given;
}

// How many axes the ellipsis stands for, or how many follow the index if it has none.
size_t count_unnamed_axes(std::span<PyObject* const> items, size_t rank) {
  size_t named = 0;
  size_t ellipses = 0;
  for (const PyObject* item : items) {
    if (item == Py_Ellipsis) {
      ++ellipses;
    } else if (item != Py_None) {
      ++named;
    }
  }
  if (ellipses > 1) raise(PyExc_IndexError, "an index can have only one ellipsis (...)");
  if (named > rank) {
    raise(PyExc_IndexError, "too many indices: the array has ", rank, " axes, but ", named,
          " were indexed");
  }
  return rank - named;
}

Array indexed(const Array& array, PyObject* key) {
  const auto items = items_of_key(key);
  const Layout& from = array.layout;
  const size_t unnamed = count_unnamed_axes(items, from.rank());
  Array view{array.memory, array.offset, {{}, {}, from.itemsize}, array.dtype};
  const auto add_axis = [&view](int64_t extent, int64_t stride) {
    view.layout.shape.push_back(extent);
    view.layout.strides.push_back(stride);
  };
  size_t axis = 0;
  const auto keep_axes = [&](size_t end) {
    for (; axis < end; ++axis) add_axis(from.shape[axis], from.strides[axis]);
  };
  for (PyObject* item : items) {
    if (item == Py_None) {
      add_axis(1, 0);
      continue;
    }
    if (item == Py_Ellipsis) {
      keep_axes(axis + unnamed);
      continue;
    }
    if (PySlice_Check(item)) {
      Py_ssize_t start = 0;
      Py_ssize_t stop = 0;
      Py_ssize_t step = 0;
      if (PySlice_Unpack(item, &start, &stop, &step) != 0) nb::raise_python_error();
      const int64_t extent = PySlice_AdjustIndices(from.shape[axis], &start, &stop, step);
      const AxisSlice slice = slice_axis(from, axis, start, extent, step);
      add_axis(extent, slice.stride);
      view.offset += slice.offset;
    } else {
      view.offset +=
          slice_axis(from, axis, position_from(item, axis, from.shape[axis]), 1, 1).offset;
    }
    ++axis;
  }
  keep_axes(from.rank());
  if (view.layout.rank() > max_rank) {
    raise(PyExc_IndexError, "the index gives ", view.layout.rank(), " axes; at most ", max_rank,
          " are allowed");
  }
  return view;
}

// Even an empty result of try_choose_rows() would cost a view a quarter more.
bool is_surely_basic(PyObject* key) {
  return std::ranges::all_of(items_of_key(key), is_basic_item);
}

}  // namespace

Array basic_index(const Array& array, PyObject* key) { return indexed(array, key); }

PyObject* array_subscript(PyObject* self, PyObject* key) noexcept {
  return guarded<PyObject*>(nullptr, [=] {
    const Array& array = *as_array(self);
    if (!is_surely_basic(key)) {
      if (const auto rows = try_choose_rows(array, key)) return read_rows(*rows).release().ptr();
    }
    return to_python(indexed(array, key)).release().ptr();
  });
}

int array_assign_subscript(PyObject* self, PyObject* key, PyObject* value) noexcept {
  return guarded(-1, [=] {
    if (value == nullptr) fail(USMEM_ERROR_INVALID_VALUE, "cannot delete elements of an array");
    const FollowsCapture follows_capture;
    const Array& array = *as_array(self);
    if (!is_surely_basic(key)) {
      if (const auto rows = try_choose_rows(array, key)) {
        assign_rows(*rows, value);
        return 0;
      }
    }
    assign(indexed(array, key), value);
    return 0;
  });
}

}  // namespace usm::py

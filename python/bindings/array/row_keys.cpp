#include "array/row_keys.hpp"

#include <algorithm>
#include <numeric>

#include "array/index.hpp"
#include "array/ndarray.hpp"
#include "array/sources.hpp"
#include "array/viewing.hpp"
#include "copy/take.hpp"

namespace usm::py {
namespace {

bool is_index_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

// NumPy makes floats or objects of integers that share no type, such as -1 and 2**63.
std::optional<Array> try_mixed_integers(nb::handle indices) {
  const nb::object items = numpy().attr("asarray")(indices, "dtype"_a = "object");
  for (const nb::handle item : items.attr("ravel")()) {
    if (!PyLong_Check(item.ptr()) && !(is_numpy_scalar(item) && PyIndex_Check(item.ptr()))) {
      return std::nullopt;
    }
    const nb::object number = checked(PyNumber_Index(item.ptr()));
    if (number < nb::int_(INT64_MIN) || number > nb::int_(INT64_MAX)) {
      raise(PyExc_IndexError, "index ", short_repr(number), " is out of bounds for any array");
    }
  }
  return convert(items.attr("astype")("int64"));
}

// An array with no axes is an integer, and gives a view.
std::optional<Array> try_index_array(nb::handle item) {
  if (is_basic_item(item.ptr()) || is_numpy_scalar(item) || PyBytes_Check(item.ptr())) return {};
  try {
    std::optional<Array> indices = is_index_sequence(item) ? indices_from(item) : try_source(item);
    if (!indices && converts_itself(item)) indices = convert(item);
    if (!indices || indices->layout.rank() == 0) return std::nullopt;
    check_index_type(indices->dtype);
    return indices;
  } catch (const Error& error) {
    if (error.status() != USMEM_ERROR_INVALID_TYPE) throw;
    raise(PyExc_IndexError, "cannot index with this ", class_name(item), ": ", error.what());
  }
}

bool makes_axes(PyObject* item) { return PySlice_Check(item) || item == Py_None; }
bool is_separator(PyObject* item) { return makes_axes(item) || item == Py_Ellipsis; }

// NumPy counts integers as index arrays too. If anything stands between two of those, their axes
// come first.
bool puts_rows_first(std::span<PyObject* const> items) {
  const auto first = std::ranges::find_if_not(items, is_separator);
  const auto gap = std::find_if(first, items.end(), is_separator);
  return !std::all_of(gap, items.end(), is_separator);
}

ChosenRows rows_of_view(const Array& array, std::span<PyObject* const> items, size_t place,
                        Array indices) {
  nb::list basic;
  for (PyObject* item : items) basic.append(nb::handle(item));
  basic[place] = checked(PySlice_New(nullptr, nullptr, nullptr));
  Array table = basic_index(array, nb::tuple(basic).ptr());
  const auto before = items.first(place);
  const int64_t axis = std::ranges::count(before, Py_Ellipsis) == 0
                           ? std::ranges::count_if(before, makes_axes)
                           : std::ssize(table.layout.shape) - 1 -
                                 std::ranges::count_if(items.subspan(place + 1), makes_axes);
  if (!puts_rows_first(items)) return {std::move(table), std::move(indices), axis};
  Dims order(table.layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  table.layout = permuted(table.layout, order);
  return {std::move(table), std::move(indices), 0};
}

}  // namespace

Array indices_from(nb::handle object) {
  if (PyBytes_Check(object.ptr())) {
    fail(USMEM_ERROR_INVALID_TYPE, "indices must be integers, not bytes; view them as an array");
  }
  if (!is_index_sequence(object) && !PyLong_Check(object.ptr())) {
    std::optional<Array> view = try_source(object);
    if (view) return std::move(*view);
    if (!converts_itself(object) && !PySequence_Check(object.ptr())) {
      fail(USMEM_ERROR_INVALID_TYPE,
           "indices must be an integer, or an array or list of them, not ", class_name(object));
    }
    return convert(object);
  }
  try {
    Array indices = convert(object);
    if (family_of(indices.dtype.scalar) != Family::floating) return indices;
    return try_mixed_integers(object).value_or(indices);
  } catch (const Error&) {
    if (auto indices = try_mixed_integers(object)) return std::move(*indices);
    throw;
  }
}

std::optional<ChosenRows> try_choose_rows(const Array& array, PyObject* key) {
  const auto items = items_of_key(key);
  std::optional<Array> found;
  size_t place = 0;
  for (size_t index = 0; index < items.size(); ++index) {
    if (is_basic_item(items[index])) continue;
    std::optional<Array> indices = try_index_array(items[index]);
    if (!indices) continue;
    if (found) {
      raise(PyExc_IndexError,
            "cannot index with more than one array; take() along one axis at a time, or share the "
            "array with NumPy, PyTorch or CuPy");
    }
    found = std::move(indices);
    place = index;
  }
  if (!found) return std::nullopt;
  if (items.size() == 1 && array.layout.rank() > 0) return ChosenRows{array, std::move(*found), 0};
  return rows_of_view(array, items, place, std::move(*found));
}

}  // namespace usm::py

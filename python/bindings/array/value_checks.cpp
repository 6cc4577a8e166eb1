#include "array/value_checks.hpp"

#include <algorithm>

#include "array/ndarray.hpp"
#include "array/viewing.hpp"
#include "base/function_ref.hpp"
#include "interop/arrow_import.hpp"
#include "interop/torch_tensor.hpp"

namespace usm::py {
namespace {

struct {
  PyObject* mask;
  PyObject* filled;
  PyObject* length;
} value_names;

bool is_python_number(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyComplex_CheckExact(object);
}

// The usual list, which is then passed over in a small part of the time that NumPy takes.
bool is_list_of_python_numbers(nb::handle value) {
  PyObject* object = value.ptr();
  if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) return false;
  const nb::ft_object_guard guard(value);
  return std::ranges::all_of(items_of(object), is_python_number);
}

// Whether NumPy would take the value item by item.
bool is_read_by_item(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) return true;
  return PySequence_Check(object) && !PyUnicode_Check(object) && !PyRange_Check(object) &&
         !PyObject_CheckBuffer(object) && class_has(value, value_names.length) &&
         !converts_itself(value) && !has_host_interface(value);
}

// Visits the value, or what its nested sequences hold, leaving out Python's numbers.
void for_each_part(nb::handle value, FunctionRef<void(nb::handle)> visit, size_t depth = 0) {
  if (is_python_number(value.ptr()) || is_list_of_python_numbers(value)) return;
  if (!is_read_by_item(value)) return visit(value);
  if (depth == max_rank) {
    fail(USMEM_ERROR_INVALID_VALUE, "cannot make an array of sequences that nest more than ",
         max_rank, " deep; check that no list holds itself");
  }
  if (PyErr_CheckSignals() != 0) nb::raise_python_error();
  for (const nb::handle item : value) for_each_part(item, visit, depth + 1);
}

void refuse_missing_in_frame(nb::handle frame) {
  const nb::object frames = nb::module_::import_("usmem._frames");
  if (!is_true(frames.attr("has_missing_values")(frame))) {
    // isna() overlooks the nulls within an Arrow dictionary.
    for (const nb::handle column : frames.attr("arrow_columns")(frame)) refuse_arrow_nulls(column);
    return;
  }
  fail(USMEM_ERROR_EXCHANGE, "cannot take a ", class_name(frame),
       " with nulls, because missing values would become numbers; fill them with fillna(value), "
       "or drop them with dropna()");
}

// By its members, so as to know the masked arrays that do not derive from NumPy's.
bool has_mask(nb::handle object) {
  return class_has(object, value_names.mask) && class_has(object, value_names.filled);
}

}  // namespace

void refuse_masked(nb::handle object) {
  if (has_mask(object)) {
    fail(USMEM_ERROR_INVALID_TYPE,
         "cannot take a masked array, because its mask would be lost; pass x.filled(value), or "
         "x.data");
  }
}

void refuse_masked_elements(nb::handle object) {
  if (has_mask(object) && is_true(numpy().attr("count_nonzero")(object.attr("mask")))) {
    refuse_masked(object);
  }
}

void refuse_missing_values(nb::handle value) {
  for_each_part(value, [value](nb::handle part) {
    if (as_exact_ndarray(part) || is_numpy_scalar(part) || as_array(part)) return;
    refuse_masked_elements(part);
    if (is_torch_tensor(part)) {
      checked_tensor_storage(part);
    } else if (is_pandas_like(part)) {
      refuse_missing_in_frame(part);
    } else if (!has_host_interface(part) && (has_arrow_chunks(part) || has_arrow_array(part))) {
      refuse_arrow_nulls(part);
    } else if (!part.is(value)) {
      // In a list, NumPy drops the mask of an interface, or of the array that __array__ gives.
      refuse_interface_mask(part);
      if (converts_itself(part)) refuse_masked_elements(numpy().attr("asanyarray")(part));
    }
  });
}

void refuse_numbers_outside(nb::handle value, Scalar integer_type) {
  if (family_of(integer_type) != Family::signed_integer) return;
  const int64_t unused_bits = 64 - 8 * DType{integer_type}.itemsize();
  const int64_t most = INT64_MAX >> unused_bits;
  const int64_t least = INT64_MIN >> unused_bits;
  for_each_part(value, [&](nb::handle part) {
    if (!is_numpy_scalar(part)) return;
    const nb::object whole = checked(PyNumber_Long(part.ptr()));
    if (whole < nb::int_(least) || whole > nb::int_(most)) {
      raise(PyExc_OverflowError, "cannot store ", short_repr(part), " as ",
            scalar_name(integer_type), ", which holds ", least, " to ", short_repr(nb::int_(most)),
            "; use a wider type, or cast the value first");
    }
  });
}

void refuse_nan(const Array& values, Scalar integer_type) {
  if (!is_true(numpy().attr("isnan")(to_numpy_numbers(values)).attr("any")())) return;
  fail(USMEM_ERROR_INVALID_VALUE, "cannot store NaN as ", scalar_name(integer_type),
       "; fill in the missing values, or use a float type");
}

void bind_value_checks() { value_names = {intern("mask"), intern("filled"), intern("__len__")}; }

}  // namespace usm::py
